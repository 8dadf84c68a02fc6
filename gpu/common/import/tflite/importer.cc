#include "gpu/common/import/tflite/importer.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <memory>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "flatbuffers/flatbuffers.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/import/tflite/frame.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite/tensors.h"
#include "gpu/common/ir/graph.h"

namespace ingot::tflite {
namespace {

std::array<absl::Span<const Operator>, 4> Tables() {
  return {MathOperators(), MovementOperators(), LayerOperators(), RecurrentOperators()};
}

std::string KindOf(schema::Builtin code, absl::string_view custom_name) {
  if (code == schema::Builtin::CUSTOM) return std::string(custom_name);
  const std::string name = schema::EnumNameBuiltin(code);
  return name.empty() ? absl::StrCat("built-in ", static_cast<int>(code)) : name;
}

Kind Resolve(const schema::OperatorCode& stored) {
  const auto code = std::max(stored.builtin(), static_cast<schema::Builtin>(stored.old_builtin()));
  Kind kind{.name = KindOf(code, flatbuffers::GetString(stored.custom_name()))};
  for (absl::Span<const Operator> table : Tables()) {
    for (const Operator& row : table) {
      if (row.code == code && KindOf(code, row.custom_name) == kind.name) kind.supported = &row;
    }
  }
  return kind;
}

absl::Status CheckSubgraph(const File& file, const schema::Subgraph& subgraph, Budget& operators) {
  // Any number of tables can share one long list or name.
  const auto count = [&](int64_t bytes) { return operators.Spend(bytes / kBytesPerOperator); };
  const auto exist = [&](const flatbuffers::Vector<int32_t>* list, bool optional) {
    const std::vector<int64_t> indices = ToVector(list);
    return std::all_of(indices.begin(), indices.end(), [&](int64_t index) {
      return Find(subgraph.tensors(), index) || (optional && index == kAbsent);
    });
  };
  const absl::Status damaged = absl::InvalidArgumentError(
      "the TFLite model is damaged: it names a tensor or an operator code that does not exist");
  RETURN_IF_ERROR(count(BytesOfLists(subgraph)));
  if (!exist(subgraph.inputs(), false) || !exist(subgraph.outputs(), false)) return damaged;
  for (const auto* ports : {subgraph.inputs(), subgraph.outputs()}) {
    for (int64_t index : ToVector(ports)) {
      const schema::Tensor& tensor = *subgraph.tensors()->Get(index);
      RETURN_IF_ERROR(
          count(std::ssize(NameOf(tensor)) +
                kBytesPerListEntry *
                    static_cast<int64_t>(flatbuffers::VectorLength(tensor.shape()) +
                                         flatbuffers::VectorLength(tensor.open_shape()))));
    }
  }
  for (const schema::Operator* op : ToVector(subgraph.operators())) {
    RETURN_IF_ERROR(count(kBytesPerOperator + BytesOfLists(*op)));
    if (op->code() >= file.kinds.size() || !exist(op->inputs(), true) ||
        !exist(op->outputs(), false)) {
      return damaged;
    }
    const bool has_output = op->outputs() && op->outputs()->size() > 0;
    const Kind& kind = file.kinds[op->code()];
    if (kind.supported && !has_output) return damaged;
    if (kind.supported) continue;
    const Origin origin = file.OriginOf(subgraph, *op);
    RETURN_IF_ERROR(count(std::ssize(origin.kind) + std::ssize(origin.name)));
  }
  return absl::OkStatus();
}

std::vector<DeclaredPort> PortsOf(const File& file, const flatbuffers::Vector<int32_t>* indices,
                                  absl::string_view role) {
  std::vector<DeclaredPort> ports;
  for (int64_t index : ToVector(indices)) {
    const schema::Tensor& tensor = *file.main().tensors()->Get(index);
    DeclaredPort port = {.name = PortName(tensor, role, ports.size())};
    if (const absl::StatusOr<ScalarType> scalar = ScalarTypeOf(tensor); scalar.ok()) {
      port.scalar = *scalar;
    } else {
      port.unsupported_type = TypeName(tensor);
    }
    const Shape shape = ToVector(tensor.shape());
    const Shape open_shape = ToVector(tensor.open_shape());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const bool open = shape[axis] < 0 || (axis < open_shape.size() && open_shape[axis] < 0);
      port.dimensions.push_back(
          {.size = std::max<int64_t>(shape[axis], 0), .symbol = open ? "?" : ""});
    }
    ports.push_back(std::move(port));
  }
  return ports;
}

// The subgraphs that an operator may run.
std::vector<int> CalleesOf(const File& file, const schema::Operator& op) {
  const Operator* supported = file.kinds[op.code()].supported;
  if (supported == nullptr) return {};
  if (supported->code == schema::Builtin::IF) {
    const auto* options = op.options_as_IfOptions();
    if (options) return {options->then_subgraph(), options->else_subgraph()};
  } else if (supported->code == schema::Builtin::WHILE) {
    const auto* options = op.options_as_WhileOptions();
    if (options) return {options->condition_subgraph(), options->body_subgraph()};
  } else if (const auto* options = op.later_options_as_CompositeOptions()) {
    return {options->subgraph()};
  }
  return {};
}

class Model final : public SourceModel {
 public:
  explicit Model(File file) : file_(std::move(file)) {}

  DeclaredPorts Ports() const override {
    return {.inputs = PortsOf(file_, file_.main().inputs(), "input"),
            .outputs = PortsOf(file_, file_.main().outputs(), "output")};
  }

  void KeepOutputs(const std::vector<bool>& kept) override {
    std::erase_if(file_.outputs, [&](int position) { return !kept[position]; });
    std::set<int64_t> needed;
    for (int position : file_.outputs) needed.insert(file_.main().outputs()->Get(position));
    for (auto op = file_.operators.rbegin(); op != file_.operators.rend(); ++op) {
      const std::vector<int64_t> outputs = ToVector((*op)->outputs());
      if (std::any_of(outputs.begin(), outputs.end(),
                      [&](int64_t output) { return needed.contains(output); })) {
        for (int64_t input : ToVector((*op)->inputs())) needed.insert(input);
      } else {
        *op = nullptr;
      }
    }
    std::erase(file_.operators, nullptr);
  }

  void FindUnsupported(Refusal& refusal) const override {
    std::vector<int> reached = {0};
    std::set<int> seen = {0};
    for (size_t i = 0; i < reached.size(); ++i) {
      const schema::Subgraph* subgraph = Find(file_.model().subgraphs(), reached[i]);
      if (subgraph == nullptr) continue;  // Lowering reports that.
      for (const schema::Operator* op :
           i == 0 ? file_.operators : ToVector(subgraph->operators())) {
        if (file_.kinds[op->code()].supported == nullptr) {
          refusal.AddUnsupported(file_.OriginOf(*subgraph, *op));
        }
        for (int callee : CalleesOf(file_, *op)) {
          if (seen.insert(callee).second) reached.push_back(callee);
        }
      }
    }
  }

  absl::StatusOr<Graph> Lower(const std::vector<Feed>& feeds, Refusal known) const override {
    return LowerModel(file_, feeds, std::move(known));
  }

  absl::StatusOr<std::vector<std::string>> ExternalFiles() const override {
    return std::vector<std::string>();
  }

 private:
  File file_;
};

}  // namespace

bool Recognizes(const SharedBytes& file) {
  return file.size() >= 8 && schema::ModelBufferHasIdentifier(file.data());
}

absl::StatusOr<std::unique_ptr<SourceModel>> Open(const SharedBytes& bytes) {
  // A larger file keeps its weights after the FlatBuffer.
  const size_t size = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(bytes.data(), size, /*max_depth=*/16, /*max_tables=*/1 << 24);
  File file{.bytes = bytes};
  if (!schema::VerifyModelBuffer(verifier) || !Find(file.model().subgraphs(), 0)) {
    return absl::InvalidArgumentError("the TFLite model is damaged or cut short");
  }
  for (const schema::OperatorCode* code : ToVector(file.model().codes())) {
    file.kinds.push_back(Resolve(*code));
  }
  Budget operators(kOperatorLimit);
  for (const schema::Subgraph* subgraph : ToVector(file.model().subgraphs())) {
    RETURN_IF_ERROR(CheckSubgraph(file, *subgraph, operators));
  }
  file.operators = ToVector(file.main().operators());
  file.outputs.resize(flatbuffers::VectorLength(file.main().outputs()));
  std::iota(file.outputs.begin(), file.outputs.end(), 0);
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
