#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_SIZE_READER_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_SIZE_READER_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gpu/common/import/lower/folder.h"
#include "gpu/common/import/lower/size_arithmetic.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/size.h"

namespace ingot::lower {

// Turns small integer values that only a run knows into sizes, with statements that read them into
// symbols. It reads as little as it can: of a shape with one such size, the others stay as they
// are.
class SizeReader {
 public:
  // What the symbols are for.
  struct Bounds {
    int64_t min = 0;
    std::optional<int64_t> max;  // Without it, the arithmetic that gives a value must bound it.
    // Whether a number beyond them means the same as the nearer one. Otherwise it breaks the rule.
    bool clamps = false;
    std::string rule;
  };

  SizeReader(Builder* builder, Folder* folder) : builder_(*builder), folder_(*folder) {}

  // Nothing for a value that is large or of floats, or that needs a read that has no bounds.
  std::optional<Sizes> SizesOf(ValueId value, const std::optional<Bounds>& bounds);

  // What a branch or a loop has read is not known after it.
  int count() const { return static_cast<int>(reads_.size()); }
  void KeepFirst(int count) { reads_.resize(count); }

 private:
  // Elements that are not asked for may be outside the bounds.
  enum class Leave { kNothing, kScalars, kAnything };

  struct Read {
    ValueId value = 0;
    SizeElements elements;
    std::optional<int64_t> clamped_at;
  };

  std::optional<SizeElements> Find(ValueId value, Leave leave, int depth);
  std::optional<SizeElements> Known(ValueId value, Leave leave) const;
  std::optional<SizeElements> FromInputs(ValueId value, Leave leave, int depth);
  std::optional<SizeElements> ReadAll(ValueId value);

  Builder& builder_;
  Folder& folder_;
  std::vector<Read> reads_;
  // These two last for one call.
  std::optional<Bounds> bounds_;
  std::set<ValueId> unknown_;
};

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_SIZE_READER_H_
