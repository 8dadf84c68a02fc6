#ifndef INGOT_GPU_COMMON_COMPILER_CONSTANT_POOL_H_
#define INGOT_GPU_COMMON_COMPILER_CONSTANT_POOL_H_

#include <map>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/task/kernel.h"

namespace ingot::compiler {

// The packed constants of one graph. Equal bytes are held once, whichever nodes they came from.
class ConstantPool {
 public:
  // Equal results have the same address.
  absl::StatusOr<SharedBytes> Get(const Graph& graph, const Contents& contents);

 private:
  std::multimap<ValueId, std::pair<TensorLayout, SharedBytes>> by_value_;
  std::map<std::string, SharedBytes> by_hash_;
};

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_CONSTANT_POOL_H_
