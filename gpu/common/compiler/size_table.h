#ifndef INGOT_GPU_COMMON_COMPILER_SIZE_TABLE_H_
#define INGOT_GPU_COMMON_COMPILER_SIZE_TABLE_H_

#include <cstdint>
#include <map>
#include <tuple>

#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/size.h"
#include "serialization/plan.h"

namespace ingot::compiler {

// Writes sizes into a variant's table of expressions, each once. It refers to the variant.
class SizeTable {
 public:
  explicit SizeTable(plan::Variant& variant);

  // Gives the variant the graph's symbols, conditions and sample.
  void Declare(const Graph& graph);

  // plan::kFixed for a fixed one.
  int32_t EntryOf(const Size& size) { return size.is_fixed() ? plan::kFixed : Add(size); }
  int32_t Add(const Size& size);
  int32_t Add(const plan::Expression& expression);
  plan::Condition Add(const Condition& condition);

  // At the variant's first sample.
  int64_t Typical(const Size& size) const {
    return size.is_fixed() ? size.value() : size.At(variant_.samples[0]);
  }

 private:
  plan::Variant& variant_;
  std::map<std::tuple<plan::Expression::Kind, int64_t, int64_t>, int32_t> entries_;
};

void SetWork(const Size& flops, const Size& bytes_moved, SizeTable& sizes,
             plan::Dispatch& dispatch);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_SIZE_TABLE_H_
