#ifndef INGOT_GPU_COMMON_COMPILER_CONSTANT_POOL_H_
#define INGOT_GPU_COMMON_COMPILER_CONSTANT_POOL_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/schedule/placement.h"
#include "gpu/common/task/kernel.h"
#include "serialization/plan.h"

namespace ingot::compiler {

// The packed constants of a model, and where they lie. Equal bytes are held once, whichever nodes,
// blocks, classes of sizes or functions they came from. A constant never moves, as the code of a
// chain holds its offset.
class ConstantPool {
 public:
  // Call it before the constants of another graph.
  void BeginGraph() { by_value_.clear(); }

  // Equal results have the same address.
  absl::StatusOr<SharedBytes> Get(const Graph& graph, const Contents& contents);

  // Where a result of Get lies in the buffers, each of which holds `capacity` bytes or one
  // constant.
  Place PlaceInBuffer(const SharedBytes& data, int64_t bytes, int64_t alignment, int64_t capacity);
  const plan::Memory& buffer(int number) const { return buffers_[number]; }

  // Brings the variant's copies of the buffers up to date. Variants then agree piece for piece.
  void Complete(plan::Variant& variant) const;

 private:
  std::multimap<ValueId, std::pair<TensorLayout, SharedBytes>> by_value_;
  std::map<std::string, SharedBytes> by_hash_;
  std::map<std::pair<const uint8_t*, size_t>, Place> places_;
  std::vector<plan::Memory> buffers_;
};

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_CONSTANT_POOL_H_
