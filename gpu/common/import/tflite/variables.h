#ifndef INGOT_GPU_COMMON_IMPORT_TFLITE_VARIABLES_H_
#define INGOT_GPU_COMMON_IMPORT_TFLITE_VARIABLES_H_

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "gpu/common/import/tflite/file.h"
#include "gpu/common/import/tflite/schema_generated.h"

namespace ingot::tflite {

// A resource variable, or a tensor in which a fused recurrent layer keeps its state.
struct Variable {
  // The hidden ports that hold it before and after a run. They are the same in every function, and
  // no other port has their names.
  std::string input;
  std::string output;
  const schema::Tensor* like = nullptr;  // One that it is read into or assigned from, if any.
  bool is_recurrent = false;
  bool changes = false;  // Whether any function may write it, once it has its start.
};

// The variables of a file, by number, and which operators act on them.
class Variables {
 public:
  using ByOperator = absl::flat_hash_map<const schema::Operator*, std::set<int>>;

  explicit Variables(const File& file);

  const Variable& operator[](int number) const { return list_[number]; }
  bool empty() const { return list_.empty(); }

  // Of a VAR_HANDLE, and of a tensor. kAbsent for a tensor that is no variable.
  int NumberOf(const schema::Operator& handle) const;
  int NumberOf(const schema::Tensor& tensor) const;

  std::set<int> UsedBy(const std::vector<Placed>& operators) const;
  // Whether they may write it. A handle that comes from another subgraph may be any variable's.
  struct Writes {
    std::set<int> known;
    bool any = false;

    bool Has(int number) const { return any || known.contains(number); }
  };
  Writes WrittenBy(const std::vector<Placed>& operators) const;

 private:
  using Key = std::pair<absl::string_view, absl::string_view>;  // A container and a name.

  static Key KeyOf(const schema::Operator& handle);
  void Scan(const File& file, const schema::Subgraph& subgraph);
  int Add(Variable variable);

  std::vector<Variable> list_;
  std::map<Key, int> by_key_;
  absl::flat_hash_map<const schema::Tensor*, int> by_tensor_;
  ByOperator uses_;
  ByOperator writes_;  // kAbsent where the handle is not known.
};

}  // namespace ingot::tflite

#endif  // INGOT_GPU_COMMON_IMPORT_TFLITE_VARIABLES_H_
