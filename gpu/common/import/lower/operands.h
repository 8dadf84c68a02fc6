#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_OPERANDS_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_OPERANDS_H_

#include <initializer_list>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/expression.h"

namespace ingot::lower {

// The values of an operator's outputs, in order.
struct Results {
  // NOLINTBEGIN(google-explicit-constructor)
  Results(Value value) : values{value} {}
  Results(std::vector<Value> values) : values(std::move(values)) {}
  // NOLINTEND(google-explicit-constructor)
  Results(std::initializer_list<Value> values) : values(values) {}

  std::vector<Value> values;
};

// The inputs of one operator of a model, in any format.
class Operands {
 public:
  Operands(Lowering* graph, std::vector<std::optional<Value>> inputs)
      : graph_(graph), inputs_(std::move(inputs)) {}

  Lowering& graph() const { return *graph_; }
  int input_count() const { return static_cast<int>(inputs_.size()); }

  bool Has(int index) const { return index < input_count() && inputs_[index].has_value(); }
  std::optional<Value> Optional(int index) const {
    return Has(index) ? inputs_[index] : std::nullopt;
  }
  // Fails for an input that is absent.
  Value operator[](int index) const {
    return Has(index) ? *inputs_[index]
                      : graph_->Invalid(absl::StrCat("input ", index, " is missing"));
  }
  // Those from `first` on.
  std::vector<Value> Inputs(int first = 0) const {
    std::vector<Value> values;
    for (int i = first; i < input_count(); ++i) values.push_back((*this)[i]);
    return values;
  }

  Value Invalid(absl::string_view problem) const { return graph_->Invalid(problem); }
  Value Refuse(absl::string_view feature) const { return graph_->Refuse(feature); }
  bool Require(bool condition, absl::string_view problem) const {
    return graph_->Require(condition, problem);
  }
  // What to return once a requirement has failed.
  Value Failed() const { return Invalid("the operator is malformed"); }

 private:
  Lowering* graph_;
  std::vector<std::optional<Value>> inputs_;
};

// Table entries for operators with no settings. `kFunction` is a MapOp or a function of values.

template <auto kFunction, typename Node>
Results Unary(Node& node) {
  if constexpr (std::is_same_v<decltype(kFunction), MapOp>) {
    return Map(kFunction, node[0]);
  } else {
    return kFunction(node[0]);
  }
}

template <auto kFunction, typename Node>
Results Binary(Node& node) {
  if constexpr (std::is_same_v<decltype(kFunction), MapOp>) {
    return Map(kFunction, node[0], node[1]);
  } else {
    return kFunction(node[0], node[1]);
  }
}

template <MapOp kOp, typename Node>
Results Variadic(Node& node) {
  Value result = node[0];
  for (Value next : node.Inputs(1)) result = Map(kOp, result, next);
  return result;
}

template <typename Node>
Results Identity(Node& node) {
  return node[0];
}

template <typename Node>
Results Where(Node& node) {
  return Select(node[0], node[1], node[2]);
}

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_OPERANDS_H_
