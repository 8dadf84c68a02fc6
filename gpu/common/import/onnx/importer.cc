#include "gpu/common/import/onnx/importer.h"

#include <array>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/onnx/frame.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/import/onnx/node_order.h"
#include "gpu/common/import/onnx/proto.h"
#include "gpu/common/import/onnx/tensors.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/graph.h"

namespace ingot::onnx {
namespace {

std::array<absl::Span<const Operator>, 8> Tables() {
  return {MathOperators(),   ReductionOperators(), AttentionOperators(), MovementOperators(),
          WindowOperators(), SamplingOperators(),  QuantizedOperators(), SequenceOperators()};
}

void CollectGraphs(const GraphProto& graph, std::vector<const GraphProto*>& graphs) {
  graphs.push_back(&graph);
  for (const NodeProto& node : graph.nodes) {
    for (const AttributeProto& attribute : node.attributes) {
      for (const GraphProto& inner : attribute.graphs) CollectGraphs(inner, graphs);
    }
  }
}

class Model final : public SourceModel {
 public:
  Model(ModelFile file, ModelProto proto) : file_(std::move(file)), proto_(std::move(proto)) {
    for (absl::Span<const Operator> table : Tables()) {
      for (const Operator& row : table) definitions_.operators[row.name] = &row;
    }
    CollectGraphs(proto_.graph, graphs_);
    for (const FunctionProto& function : proto_.functions) {
      definitions_.functions[KindOf(function.domain, function.name, function.overload)] = &function;
      CollectGraphs(function.body, graphs_);
    }
  }

  absl::Status CheckOperators() const {
    UnsupportedOperators unsupported;
    for (const GraphProto* graph : graphs_) {
      for (const NodeProto& node : graph->nodes) {
        Origin origin = OriginOf(node);
        if (!definitions_.operators.contains(origin.kind) &&
            !definitions_.functions.contains(origin.kind)) {
          unsupported.Add(std::move(origin));
        }
      }
    }
    return unsupported.status();
  }

  absl::StatusOr<std::vector<DeclaredInput>> Inputs() const override {
    absl::flat_hash_set<absl::string_view> initialized;
    for (const TensorProto& tensor : proto_.graph.initializers) initialized.insert(tensor.name);
    std::vector<DeclaredInput> inputs;
    for (const ValueInfoProto& info : proto_.graph.inputs) {
      if (initialized.contains(info.name)) continue;
      const absl::StatusOr<ScalarType> scalar = ScalarTypeOf(info.data_type);
      if (!scalar.ok() || !info.shape) {
        return absl::UnimplementedError(absl::StrCat(
            "input \"", info.name,
            "\": ", scalar.ok() ? "an unknown rank is not supported" : scalar.status().message()));
      }
      DeclaredInput& input = inputs.emplace_back(DeclaredInput{std::string(info.name), *scalar});
      for (const ValueInfoProto::Dim& dim : *info.shape) {
        const std::string symbol(dim.symbol.empty() ? "?" : dim.symbol);
        input.dimensions.push_back(dim.value < 0 ? Dimension{0, symbol} : Dimension{dim.value});
      }
    }
    return inputs;
  }

  absl::StatusOr<Graph> Lower(const std::vector<Shape>& shapes) const override {
    ASSIGN_OR_RETURN(const std::vector<DeclaredInput> inputs, Inputs());
    return LowerModel(file_, proto_, definitions_, inputs, shapes);
  }

  absl::StatusOr<std::vector<std::string>> ExternalFiles() const override {
    std::vector<const std::vector<TensorProto>*> lists;
    for (const GraphProto* graph : graphs_) {
      lists.push_back(&graph->initializers);
      for (const NodeProto& node : graph->nodes) {
        for (const AttributeProto& attribute : node.attributes) lists.push_back(&attribute.tensors);
      }
    }
    const TensorReader reader(file_);
    std::set<std::string> paths;
    for (const std::vector<TensorProto>* list : lists) {
      for (const TensorProto& tensor : *list) {
        if (!tensor.is_external) continue;
        ASSIGN_OR_RETURN(std::string path, reader.ExternalPath(tensor));
        paths.insert(std::move(path));
      }
    }
    return std::vector<std::string>(paths.begin(), paths.end());
  }

 private:
  const ModelFile file_;
  const ModelProto proto_;
  Definitions definitions_;
  std::vector<const GraphProto*> graphs_;  // The main one, subgraphs and functions.
};

}  // namespace

// Writers put the fields in order, and the first is a small number: the version of the format.
bool Recognizes(const SharedBytes& file) {
  constexpr uint8_t kVersionField = 0x08;
  return file.size() >= 2 && file.data()[0] == kVersionField && file.data()[1] < 0x80;
}

absl::StatusOr<std::unique_ptr<SourceModel>> Open(const ModelFile& file) {
  ASSIGN_OR_RETURN(ModelProto proto, ParseModel(file.bytes.span()));
  const int64_t opset = proto.opset;
  if (proto.graph.outputs.empty()) {
    return absl::InvalidArgumentError(
        "the ONNX model has no graph or no outputs; it may be cut short");
  }
  SortNodes(proto);
  auto model = std::make_unique<Model>(file, std::move(proto));
  RETURN_IF_ERROR(model->CheckOperators());
  if (opset > kNewestOpset) {
    return absl::UnimplementedError(absl::StrCat("operator set ", opset,
                                                 " is not supported; export the model for set ",
                                                 kNewestOpset, " or older"));
  }
  return model;
}

std::vector<OperatorSummary> ListOperators() {
  std::vector<OperatorSummary> list;
  for (absl::Span<const Operator> table : Tables()) {
    for (const Operator& row : table) list.push_back({row.name, row.limits});
  }
  return list;
}

}  // namespace ingot::onnx
