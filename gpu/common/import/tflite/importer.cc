#include "gpu/common/import/tflite/importer.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <memory>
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
#include "gpu/common/import/source_model.h"
#include "gpu/common/import/tflite/frame.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite/tensors.h"
#include "gpu/common/ir/graph.h"

namespace ingot::tflite {
namespace {

std::array<absl::Span<const Operator>, 3> Tables() {
  return {MathOperators(), MovementOperators(), LayerOperators()};
}

std::string KindOf(schema::Builtin code, absl::string_view custom_name) {
  if (code == schema::Builtin::CUSTOM) return std::string(custom_name);
  const std::string name = schema::EnumNameBuiltin(code);
  return name.empty() ? absl::StrCat("built-in ", static_cast<int>(code)) : name;
}

Kind Resolve(const schema::OperatorCode& stored) {
  const auto code = std::max(stored.builtin(), static_cast<schema::Builtin>(stored.old_builtin()));
  Kind kind{KindOf(code, flatbuffers::GetString(stored.custom_name()))};
  for (absl::Span<const Operator> table : Tables()) {
    for (const Operator& row : table) {
      if (row.code == code && KindOf(code, row.custom_name) == kind.name) kind.supported = &row;
    }
  }
  return kind;
}

absl::Status CheckSubgraph(const File& file, const schema::Subgraph& subgraph, Budget& operators,
                           UnsupportedOperators& unsupported) {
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
    Origin origin = has_output ? file.OriginOf(subgraph, *op) : Origin{kind.name};
    RETURN_IF_ERROR(count(std::ssize(origin.kind) + std::ssize(origin.name)));
    unsupported.Add(std::move(origin));
  }
  return absl::OkStatus();
}

class Model final : public SourceModel {
 public:
  explicit Model(File file) : file_(std::move(file)) {}

  absl::StatusOr<std::vector<DeclaredInput>> Inputs() const override {
    std::vector<DeclaredInput> inputs;
    for (int64_t index : ToVector(file_.main().inputs())) {
      const schema::Tensor& tensor = *file_.main().tensors()->Get(index);
      ASSIGN_OR_RETURN(const ScalarType scalar, ScalarTypeOf(tensor));
      DeclaredInput& input =
          inputs.emplace_back(DeclaredInput{PortName(tensor, "input", inputs.size()), scalar});
      const Shape shape = ToVector(tensor.shape());
      const Shape open_shape = ToVector(tensor.open_shape());
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        const bool open = shape[axis] < 0 || (axis < open_shape.size() && open_shape[axis] < 0);
        input.dimensions.push_back({std::max<int64_t>(shape[axis], 0), open ? "?" : ""});
      }
    }
    return inputs;
  }

  absl::StatusOr<Graph> Lower(const std::vector<Shape>& shapes) const override {
    return LowerModel(file_, shapes);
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
  File file{bytes};
  if (!schema::VerifyModelBuffer(verifier) || !Find(file.model().subgraphs(), 0)) {
    return absl::InvalidArgumentError("the TFLite model is damaged or cut short");
  }
  for (const schema::OperatorCode* code : ToVector(file.model().codes())) {
    file.kinds.push_back(Resolve(*code));
  }
  Budget operators(kOperatorLimit);
  UnsupportedOperators unsupported;
  for (const schema::Subgraph* subgraph : ToVector(file.model().subgraphs())) {
    RETURN_IF_ERROR(CheckSubgraph(file, *subgraph, operators, unsupported));
  }
  RETURN_IF_ERROR(unsupported.status());
  return std::make_unique<Model>(std::move(file));
}

std::vector<OperatorSummary> ListOperators() {
  std::vector<OperatorSummary> list;
  for (absl::Span<const Operator> table : Tables()) {
    for (const Operator& row : table)
      list.push_back({KindOf(row.code, row.custom_name), row.limits});
  }
  return list;
}

}  // namespace ingot::tflite
