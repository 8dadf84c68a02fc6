#include "gpu/common/import/tflite/importer.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "flatbuffers/flatbuffers.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/import/tflite/file.h"
#include "gpu/common/import/tflite/frame.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite/tensors.h"
#include "gpu/common/import/tflite/variables.h"
#include "gpu/common/ir/graph.h"

namespace ingot::tflite {
namespace {

std::array<absl::Span<const Operator>, 7> Tables() {
  return {MathOperators(),    MovementOperators(), LayerOperators(),    RecurrentOperators(),
          ControlOperators(), SignalOperators(),   DetectionOperators()};
}

std::string KindOf(schema::Builtin code, absl::string_view custom_name) {
  if (code == schema::Builtin::CUSTOM) return std::string(custom_name);
  const std::string name = schema::EnumNameBuiltin(code);
  return name.empty() ? absl::StrCat("built-in ", static_cast<int>(code)) : name;
}

Kind Resolve(const schema::OperatorCode& stored) {
  const auto code = std::max(stored.builtin(), static_cast<schema::Builtin>(stored.old_builtin()));
  Kind kind{.code = code, .name = KindOf(code, flatbuffers::GetString(stored.custom_name()))};
  for (absl::Span<const Operator> table : Tables()) {
    for (const Operator& row : table) {
      if (row.code == code && KindOf(code, row.custom_name) == kind.name) kind.supported = &row;
    }
  }
  return kind;
}

class Model final : public SourceModel {
 public:
  explicit Model(File file) : file_(std::move(file)), variables_(file_) { ChooseFunction(0); }

  std::vector<std::string> ListFunctions() const override {
    std::vector<std::string> keys;
    for (const Function& function : file_.functions) {
      if (function.signature) keys.push_back(flatbuffers::GetString(function.signature->key()));
    }
    return keys;
  }

  void ChooseFunction(int position) override {
    selection_.function = file_.functions[position];
    const schema::Subgraph& subgraph = *selection_.function.subgraph;
    selection_.operators = OperatorsOf(subgraph);
    selection_.outputs.resize(flatbuffers::VectorLength(subgraph.outputs()));
    std::iota(selection_.outputs.begin(), selection_.outputs.end(), 0);
    selection_.initializers.clear();
    if (UsedVariables().empty()) return;
    // Functions share their variables, so each gives them the starts that any does.
    std::set<int> seen;
    for (const Function& function : file_.functions) {
      for (const Placed& placed : OperatorsOf(*function.subgraph)) {
        const auto* options = placed.op->options_as_CallOnceOptions();
        if (file_.CodeOf(*placed.op) == schema::Builtin::CALL_ONCE && options &&
            seen.insert(options->subgraph()).second) {
          selection_.initializers.push_back(placed);
        }
      }
    }
  }

  bool HasRecurrentVariables() const override {
    return std::ranges::any_of(UsedVariables(),
                               [&](int number) { return variables_[number].is_recurrent; });
  }

  void KeepVariables() override { selection_.keeps_variables = true; }

  DeclaredPorts Ports() const override { return selection_.function.Ports(); }

  void KeepOutputs(const std::vector<bool>& kept) override {
    std::erase_if(selection_.outputs, [&](int position) { return !kept[position]; });
    std::set<int64_t> needed;
    for (int position : selection_.outputs)
      needed.insert(selection_.function.subgraph->outputs()->Get(position));
    for (auto placed = selection_.operators.rbegin(); placed != selection_.operators.rend();
         ++placed) {
      const auto is_needed = [&](int64_t output) { return needed.contains(output); };
      if (std::ranges::any_of(ToVector(placed->op->outputs()), is_needed) || Assigns(*placed)) {
        for (int64_t input : ToVector(placed->op->inputs())) needed.insert(input);
      } else {
        placed->op = nullptr;
      }
    }
    std::erase_if(selection_.operators, [](const Placed& placed) { return placed.op == nullptr; });
  }

  void FindUnsupported(Refusal& refusal) const override {
    for (const std::vector<Placed>& reached :
         {file_.Reached(selection_.initializers, true), file_.Reached(selection_.operators)}) {
      for (const auto& [subgraph, op] : reached) {
        if (!file_.kinds[op->code()].supported)
          refusal.AddUnsupported(file_.OriginOf(*subgraph, *op));
      }
    }
  }

  absl::StatusOr<Graph> Lower(const std::vector<Feed>& feeds, Refusal known) const override {
    return LowerModel(file_, variables_, selection_, feeds, std::move(known), flow);
  }

  absl::StatusOr<std::vector<std::string>> ExternalFiles() const override {
    return std::vector<std::string>();
  }

 private:
  std::set<int> UsedVariables() const {
    return variables_.UsedBy(file_.Reached(selection_.operators));
  }

  // Later runs may need what it does, whichever outputs are kept.
  bool Assigns(const Placed& placed) const {
    return !variables_.empty() &&
           std::ranges::any_of(file_.Reached({placed}), [&](const Placed& inner) {
             return file_.CodeOf(*inner.op) == schema::Builtin::ASSIGN_VARIABLE;
           });
  }

  const File file_;
  const Variables variables_;
  Selection selection_;
};

}  // namespace

bool Recognizes(const SharedBytes& file) {
  return file.size() >= 8 && schema::ModelBufferHasIdentifier(file.data());
}

absl::StatusOr<std::unique_ptr<SourceModel>> Open(const SharedBytes& bytes) {
  ASSIGN_OR_RETURN(File file, ReadFile(bytes, Resolve));
  return std::make_unique<Model>(std::move(file));
}

std::vector<OperatorSummary> ListOperators() {
  std::vector<OperatorSummary> list;
  for (absl::Span<const Operator> table : Tables()) {
    for (const Operator& row : table)
      list.push_back({.name = KindOf(row.code, row.custom_name), .limits = row.limits});
  }
  return list;
}

}  // namespace ingot::tflite
