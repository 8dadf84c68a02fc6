#include "gpu/common/compiler/constant_pool.h"

#include <utility>

#include "gpu/common/base/hash.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/compiler/packing.h"

namespace ingot::compiler {

absl::StatusOr<SharedBytes> ConstantPool::Get(const Graph& graph, const Contents& contents) {
  const auto [first, end] = by_value_.equal_range(contents.tensor);
  for (auto known = first; known != end && contents.tensor != Contents::kNoTensor; ++known) {
    if (known->second.first == contents.layout) return known->second.second;
  }
  ASSIGN_OR_RETURN(const SharedBytes packed, Pack(graph, contents));
  const SharedBytes& held = by_hash_.emplace(HashOf(packed.span()).Hex(), packed).first->second;
  by_value_.emplace(contents.tensor, std::pair(contents.layout, held));
  return held;
}

}  // namespace ingot::compiler
