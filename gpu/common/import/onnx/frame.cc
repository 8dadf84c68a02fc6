#include "gpu/common/import/onnx/frame.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/import/onnx/proto.h"
#include "gpu/common/import/onnx/tensors.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/value_type.h"

namespace ingot::onnx {
namespace {

using lower::Lowering;
using lower::Value;

int64_t BytesOfName(absl::string_view name) { return kBytesPerListEntry + std::ssize(name); }

int64_t BytesToLower(const NodeProto& node) {
  int64_t bytes = 0;
  for (absl::string_view name : node.inputs) bytes += BytesOfName(name);
  for (absl::string_view name : node.outputs) bytes += BytesOfName(name);
  for (const AttributeProto& attribute : node.attributes) {
    const size_t entries =
        attribute.ints.size() + attribute.floats.size() + attribute.strings.size();
    bytes += BytesOfName(attribute.name) + static_cast<int64_t>(entries * sizeof(int64_t));
  }
  return bytes;
}

int64_t BytesToEnter(const GraphProto& graph) {
  int64_t bytes = 0;
  for (const TensorProto& tensor : graph.initializers) bytes += BytesOfName(tensor.name);
  for (const ValueInfoProto& info : graph.inputs) bytes += BytesOfName(info.name);
  for (const ValueInfoProto& info : graph.outputs) bytes += BytesOfName(info.name);
  return bytes;
}

// What all the frames of one import share.
struct Context {
  const Definitions& definitions;
  TensorReader reader;
  Lowering graph;
  absl::flat_hash_map<const TensorProto*, Value> constants;
  absl::flat_hash_set<ValueId> four_bit_constants;
  absl::flat_hash_map<ValueId, Sequence> sequences;  // By token.
};

// One run through a graph, a subgraph or a function.
class Frame final : public Scope {
 public:
  // What a subgraph shares with the graph around it.
  struct Setting {
    int64_t opset = 0;
    Attributes arguments;  // Of the function being run.
    int depth = 0;
  };

  Frame(Context* context, const GraphProto* body, Setting setting, Frame* outer = nullptr)
      : context_(*context),
        graph_(context->graph),
        body_(*body),
        setting_(std::move(setting)),
        outer_(outer) {
    for (const TensorProto& tensor : body->initializers) initializers_[tensor.name] = &tensor;
    if (body->has_sparse_initializers) graph_.Refuse("a sparse initializer");
    if (setting_.depth > kNestingLimit.most) graph_.Fail(kNestingLimit.Passed());
    graph_.CountStep(BytesToEnter(*body) + kBytesPerListEntry * std::ssize(setting_.arguments));
  }

  void Define(absl::string_view name, std::optional<Value> value) {
    if (value && IsFloat(value->scalar())) value = value->Float();
    values_.insert_or_assign(name, value);
  }

  // Gives the graph's outputs.
  std::vector<Value> Run() {
    const int caller = graph_.builder().origin();
    for (const NodeProto& node : body_.nodes) {
      if (graph_.ok()) Lower(node);
    }
    graph_.builder().ResumeOrigin(caller);
    std::vector<Value> outputs;
    for (const ValueInfoProto& output : body_.outputs) {
      const std::optional<Value> value = Find(output.name);
      outputs.push_back(value ? *value : graph_.Invalid("an output has no value"));
    }
    return outputs;
  }

  int64_t opset() const override { return setting_.opset; }

  Value Load(const TensorProto& tensor) override {
    // Every turn of a loop, and every call of a function, shares the weights.
    if (context_.constants.contains(&tensor)) return context_.constants.at(&tensor);
    const Value value = graph_.Constant(context_.reader.Read(tensor));
    if (!graph_.ok()) return value;
    context_.constants.emplace(&tensor, value);
    if (IsFourBits(tensor.data_type)) context_.four_bit_constants.insert(value.id());
    return value;
  }

  bool HasFourBits(Value value) const override {
    return context_.four_bit_constants.contains(value.id());
  }

  std::vector<Value> Call(const GraphProto& body, const std::vector<Value>& arguments) override {
    if (!graph_.Require(arguments.size() == body.inputs.size(), "a subgraph takes other inputs"))
      return {};
    Frame frame(
        &context_, &body,
        {.opset = setting_.opset, .arguments = setting_.arguments, .depth = setting_.depth + 1},
        this);
    for (size_t i = 0; i < arguments.size(); ++i) frame.Define(body.inputs[i].name, arguments[i]);
    return frame.Run();
  }

  Value MakeSequence(Sequence sequence) override {
    // Every version of a growing sequence is kept.
    graph_.CountStep(static_cast<int64_t>(sequence.elements.size() * sizeof(Value)));
    const Value token = graph_.Integers({});
    context_.sequences.emplace(token.id(), std::move(sequence));
    return token;
  }

  bool IsSequence(Value value) const override { return context_.sequences.contains(value.id()); }

  Sequence SequenceOf(Value token) override {
    if (!graph_.Require(context_.sequences.contains(token.id()), "an input is not a sequence"))
      return {};
    return context_.sequences.at(token.id());
  }

 private:
  // Nothing for an optional input that is absent.
  std::optional<Value> Find(absl::string_view name) {
    if (name.empty()) return std::nullopt;
    if (!values_.contains(name)) {
      if (initializers_.contains(name)) {
        const Value value = Load(*initializers_[name]);
        const Value widened = IsFloat(value.scalar()) ? value.Float() : value;
        // The failure may be one branch's alone.
        if (!graph_.ok()) return widened;
        Define(name, widened);
      } else if (outer_) {
        return outer_->Find(name);
      } else {
        return graph_.Invalid(absl::StrCat("tensor \"", name, "\" has no value"));
      }
    }
    return values_.at(name);
  }

  Attributes AttributesOf(const NodeProto& node) const {
    Attributes attributes;
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.reference.empty()) {
        attributes[attribute.name] = &attribute;
      } else if (setting_.arguments.contains(attribute.reference)) {
        attributes[attribute.name] = setting_.arguments.at(attribute.reference);
      }
    }
    return attributes;
  }

  std::vector<Value> Inline(const FunctionProto& function, const lower::Operands& inputs,
                            Attributes arguments) {
    for (const AttributeProto& fallback : function.defaults)
      arguments.emplace(fallback.name, &fallback);
    const int64_t version = function.opset > 0 ? function.opset : opset();
    Frame frame(&context_, &function.body,
                {.opset = version, .arguments = std::move(arguments), .depth = setting_.depth + 1});
    for (int i = 0; i < function.body.inputs.size(); ++i) {
      frame.Define(function.body.inputs[i].name, inputs.Optional(i));
    }
    return frame.Run();
  }

  std::vector<Value> Apply(const Operator& op, const NodeProto& proto, lower::Operands inputs) {
    const absl::string_view name = op.name;
    const bool takes_sequences =
        absl::StrContains(name, "Sequence") || name == "Identity" || name == "Loop";
    for (int i = 0; i < inputs.input_count() && !takes_sequences; ++i) {
      if (inputs.Has(i) && context_.sequences.contains(inputs[i].id()))
        graph_.Refuse("a sequence here");
    }
    // The list of operator sets comes last in a file, so a cut can remove just that.
    if (IsStandardDomain(proto.domain) && opset() <= 0) {
      graph_.Invalid("the model names no operator set; it may be cut short");
    }
    Node node(std::move(inputs), &proto, AttributesOf(proto), this);
    std::vector<Value> results = op.lower(node).values;
    node.RefuseUnread();
    return results;
  }

  void Lower(const NodeProto& node) {
    const Origin origin = OriginOf(node);
    graph_.BeginOperator(origin, BytesToLower(node));
    std::vector<std::optional<Value>> values;
    for (absl::string_view name : node.inputs) values.push_back(Find(name));
    const lower::Operands inputs(&graph_, std::move(values));
    const Definitions& definitions = context_.definitions;
    std::vector<Value> results;
    if (definitions.operators.contains(origin.kind)) {
      results = Apply(*definitions.operators.at(origin.kind), node, inputs);
    } else if (definitions.functions.contains(origin.kind)) {
      results = Inline(*definitions.functions.at(origin.kind), inputs, AttributesOf(node));
    } else {
      graph_.Invalid("the operator is unknown");
    }
    for (size_t i = results.size(); i < node.outputs.size(); ++i) {
      if (!node.outputs[i].empty()) graph_.Refuse(absl::StrCat("output ", i));
    }
    if (graph_.Recover()) {
      // Most operators give a result like their first input.
      results.assign(node.outputs.size(),
                     graph_.Guess(inputs.Has(0) ? inputs[0].type() : ValueType()));
    }
    for (size_t i = 0; i < std::min(node.outputs.size(), results.size()); ++i) {
      if (!node.outputs[i].empty()) Define(node.outputs[i], results[i]);
    }
  }

  Context& context_;
  Lowering& graph_;
  const GraphProto& body_;
  const Setting setting_;
  Frame* const outer_;
  absl::flat_hash_map<absl::string_view, const TensorProto*> initializers_;
  absl::flat_hash_map<absl::string_view, std::optional<Value>> values_;
};

void AddOutput(Context& context, const ValueInfoProto& info, Value value) {
  Lowering& graph = context.graph;
  graph.BeginOperator({.kind = "output", .name = std::string(info.name)});
  if (context.sequences.contains(value.id())) graph.Refuse("a sequence");
  const absl::StatusOr<ScalarType> declared =
      info.data_type == 0 ? value.scalar() : ScalarTypeOf(info.data_type);
  if (!declared.ok()) {
    graph.Fail(declared.status());
  } else if (graph.Require(
                 *declared == value.scalar() || (IsFloat(*declared) && IsFloat(value.scalar())),
                 "the result does not have the declared type")) {
    graph.builder().Output(std::string(info.name), value.Cast(*declared).id());
  }
}

}  // namespace

std::string KindOf(absl::string_view domain, absl::string_view name, absl::string_view overload) {
  return absl::StrCat(IsStandardDomain(domain) ? "" : absl::StrCat(domain, "."), name,
                      overload.empty() ? "" : ":", overload);
}

Origin OriginOf(const NodeProto& node) {
  return {.kind = KindOf(node.domain, node.op_type, node.overload),
          .name = std::string(node.Label())};
}

absl::StatusOr<Graph> LowerModel(const ModelFile& file, const ModelProto& model,
                                 const Definitions& definitions, const std::vector<Feed>& feeds,
                                 Refusal known, FlowOptions flow) {
  Context context{.definitions = definitions,
                  .reader = TensorReader(file),
                  .graph = Lowering(std::move(known), SymbolsOf(feeds), flow)};
  Lowering& graph = context.graph;
  Frame frame(&context, &model.graph, {.opset = model.opset});
  graph.Recover();
  for (const Feed& feed : feeds) {
    graph.BeginOperator({.kind = "input", .name = feed.name});
    frame.Define(feed.name, graph.Input(feed));
  }
  graph.builder().ResumeOrigin(0);
  const std::vector<Value> outputs = frame.Run();
  graph.Recover();
  for (size_t i = 0; i < outputs.size(); ++i) {
    AddOutput(context, model.graph.outputs[i], outputs[i]);
    graph.Recover();
  }
  return std::move(graph).Finish();
}

}  // namespace ingot::onnx
