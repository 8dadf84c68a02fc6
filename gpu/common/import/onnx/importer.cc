#include "gpu/common/import/onnx/importer.h"

#include <cstddef>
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
#include "gpu/common/import/lower/random.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/onnx/frame.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/import/onnx/node_order.h"
#include "gpu/common/import/onnx/proto.h"
#include "gpu/common/import/onnx/tensors.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/graph.h"

namespace ingot::onnx {
namespace {

std::vector<absl::Span<const Operator>> Tables() {
  return {MathOperators(),    ReductionOperators(), AttentionOperators(), MovementOperators(),
          WindowOperators(),  SamplingOperators(),  PointOperators(),     FourierOperators(),
          RandomOperators(),  QuantizedOperators(), RecurrentOperators(), SequenceOperators(),
          ControlOperators(), DecoderOperators(),   ClassicalOperators()};
}

DeclaredPort PortOf(const ValueInfoProto& info) {
  DeclaredPort port = {.name = std::string(info.name), .has_rank = info.shape.has_value()};
  if (const absl::StatusOr<ScalarType> scalar = ScalarTypeOf(info.data_type); scalar.ok()) {
    port.scalar = *scalar;
  } else {
    port.unsupported_type = TypeName(info.data_type);
  }
  port.is_float64 = info.data_type == kFloat64;
  if (!info.shape) return port;
  for (const ValueInfoProto::Dim& dim : *info.shape) {
    const std::string symbol(dim.symbol.empty() ? "?" : dim.symbol);
    port.dimensions.push_back(dim.value < 0 ? Dimension{.size = 0, .symbol = symbol}
                                            : Dimension{.size = dim.value});
  }
  return port;
}

class Model final : public SourceModel {
 public:
  Model(ModelFile file, ModelProto proto) : file_(std::move(file)), proto_(std::move(proto)) {
    for (absl::Span<const Operator> table : Tables()) {
      for (const Operator& row : table) definitions_.operators[row.name] = &row;
    }
    for (const FunctionProto& function : proto_.functions) {
      definitions_.functions[KindOf(function.domain, function.name, function.overload)] = &function;
    }
  }

  DeclaredPorts Ports() const override {
    absl::flat_hash_set<absl::string_view> initialized;
    for (const TensorProto& tensor : proto_.graph.initializers) initialized.insert(tensor.name);
    DeclaredPorts ports;
    for (const ValueInfoProto& info : proto_.graph.inputs) {
      if (!initialized.contains(info.name)) ports.inputs.push_back(PortOf(info));
    }
    for (const ValueInfoProto& info : proto_.graph.outputs) {
      ports.outputs.push_back(PortOf(info));
      // An output need not declare its type.
      if (info.data_type == 0) ports.outputs.back().unsupported_type = "unknown type";
    }
    return ports;
  }

  void KeepOutputs(const std::vector<bool>& kept) override {
    std::vector<ValueInfoProto> all = std::exchange(proto_.graph.outputs, {});
    for (size_t i = 0; i < all.size(); ++i) {
      if (kept[i]) proto_.graph.outputs.push_back(std::move(all[i]));
    }
    DropUnneededNodes(proto_.graph);
  }

  void FindUnsupported(Refusal& refusal) const override {
    if (proto_.opset > kNewestOpset) {
      refusal.Add(
          {}, absl::UnimplementedError(absl::StrCat("operator set ", proto_.opset,
                                                    " is not supported; export the model for set ",
                                                    kNewestOpset, " or older")));
    }
    for (const GraphProto* graph : Graphs()) {
      for (const NodeProto& node : graph->nodes) {
        const Origin origin = OriginOf(node);
        if (!definitions_.operators.contains(origin.kind) &&
            !definitions_.functions.contains(origin.kind)) {
          refusal.AddUnsupported(origin);
        }
      }
    }
  }

  absl::StatusOr<Graph> Lower(const std::vector<Feed>& feeds, Refusal known) const override {
    if (!Draws()) return LowerModel(file_, proto_, definitions_, feeds, std::move(known), flow);
    std::vector<Feed> with_counter = feeds;
    with_counter.push_back(lower::RunCounter());
    ASSIGN_OR_RETURN(Graph graph,
                     LowerModel(file_, proto_, definitions_, with_counter, std::move(known), flow));
    RETURN_IF_ERROR(lower::CountRuns(graph));
    return graph;
  }

  absl::StatusOr<std::vector<std::string>> ExternalFiles() const override {
    std::vector<const std::vector<TensorProto>*> lists;
    for (const GraphProto* graph : Graphs()) {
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
  bool Draws() const {
    for (const GraphProto* graph : Graphs()) {
      for (const NodeProto& node : graph->nodes) {
        for (const Operator& row : RandomOperators()) {
          if (node.op_type == row.name && IsStandardDomain(node.domain)) return true;
        }
      }
    }
    return false;
  }

  // The main one, and the subgraphs and functions that it leads to.
  std::vector<const GraphProto*> Graphs() const {
    std::vector<const GraphProto*> graphs = {&proto_.graph};
    absl::flat_hash_set<const FunctionProto*> called;
    for (size_t i = 0; i < graphs.size(); ++i) {
      for (const NodeProto& node : graphs[i]->nodes) {
        for (const AttributeProto& attribute : node.attributes) {
          for (const GraphProto& inner : attribute.graphs) graphs.push_back(&inner);
        }
        const auto found =
            definitions_.functions.find(KindOf(node.domain, node.op_type, node.overload));
        if (found == definitions_.functions.end() || !called.insert(found->second).second) continue;
        graphs.push_back(&found->second->body);
        for (const AttributeProto& fallback : found->second->defaults) {
          for (const GraphProto& inner : fallback.graphs) graphs.push_back(&inner);
        }
      }
    }
    return graphs;
  }

  const ModelFile file_;
  ModelProto proto_;
  Definitions definitions_;
};

}  // namespace

// Writers put the fields in order, and the first is a small number: the version of the format.
bool Recognizes(const SharedBytes& file) {
  constexpr uint8_t kVersionField = 0x08;
  return file.size() >= 2 && file.data()[0] == kVersionField && file.data()[1] < 0x80;
}

absl::StatusOr<std::unique_ptr<SourceModel>> Open(const ModelFile& file) {
  ASSIGN_OR_RETURN(ModelProto proto, ParseModel(file.bytes.span()));
  if (proto.graph.outputs.empty()) {
    return absl::InvalidArgumentError(
        "the ONNX model has no graph or no outputs; it may be cut short");
  }
  SortNodes(proto);
  return std::make_unique<Model>(file, std::move(proto));
}

std::vector<OperatorSummary> ListOperators() {
  std::vector<OperatorSummary> list;
  for (absl::Span<const Operator> table : Tables()) {
    for (const Operator& row : table) list.push_back({.name = row.name, .limits = row.limits});
  }
  return list;
}

}  // namespace ingot::onnx
