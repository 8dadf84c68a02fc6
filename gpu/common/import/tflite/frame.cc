#include "gpu/common/import/tflite/frame.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite/tensors.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

namespace ingot::tflite {
namespace {

using lower::Lowering;
using lower::Value;

// Whether the floats computed from node `first` on are all copies of earlier ones.
bool OnlyMoves(const Builder& builder, ValueId first) {
  const std::vector<ingot::Node>& nodes = builder.graph().nodes;
  return std::all_of(nodes.begin() + first, nodes.end(), [](const ingot::Node& node) {
    const auto* pool = node.As<op::Pool>();
    return !IsFloat(node.type.scalar) || node.Is<op::View>() || node.Is<op::Reshape>() ||
           node.Is<op::Concat>() || node.Is<op::Gather>() ||
           (pool && pool->kind == op::Pool::Kind::kMax);
  });
}

// One run through a subgraph.
class Frame {
 public:
  // Both forms of a tensor. The one that nothing reads is dropped from the graph in the end, so
  // between quantized operators there are only floats, rounded to the tensor's steps.
  struct Slot {
    Value raw;
    Value real;
  };

  Frame(const File* file, Lowering* graph, const schema::Subgraph* subgraph, int depth)
      : file_(*file), graph_(*graph), subgraph_(*subgraph), depth_(depth) {}

  const schema::Tensor& tensor(int64_t index) const { return *subgraph_.tensors()->Get(index); }
  ScalarType TypeOf(int64_t index) { return OrDefault(ScalarTypeOf(tensor(index))); }
  Scales ScalesAt(int64_t index) { return OrDefault(ScalesOf(tensor(index))); }

  Quantization PortQuantization(int64_t index) {
    const Scales scales = ScalesAt(index);
    if (scales.scales.size() != 1) return {};
    return {.scale = scales.scales[0], .zero_point = static_cast<int32_t>(scales.zero_points[0])};
  }

  // With `on_steps`, a real value is known to need no rounding.
  void Define(int64_t index, Value value, bool on_steps = false) {
    const ScalarType type = TypeOf(index);
    const Scales scales = ScalesAt(index);
    const schema::Quantization* stored = tensor(index).quantization();
    if (const auto* blocks = stored ? stored->scheme_as_BlockwiseScheme() : nullptr) {
      slots_.insert_or_assign(index, Slot{.raw = value, .real = Dequantize(value, *blocks)});
    } else if (scales.scales.empty()) {
      graph_.Require(IsFloat(type) || !IsFloat(value.scalar()), "a quantized result has no scale");
      const Value raw = value.Cast(type);
      slots_.insert_or_assign(index, Slot{.raw = raw, .real = IsFloat(type) ? value.Float() : raw});
    } else if (IsFloat(value.scalar())) {
      Slot slot = Quantize(value, type, scales);
      if (on_steps) slot.real = value;
      slots_.insert_or_assign(index, slot);
    } else {
      slots_.insert_or_assign(index,
                              Slot{.raw = value.Cast(type), .real = Dequantize(value, scales)});
    }
  }

  Slot Get(int64_t index) {
    if (!slots_.contains(index)) Define(index, Load(index));
    return slots_.at(index);
  }

  void Guess(int64_t index);
  void Run(const std::vector<const schema::Operator*>& operators);
  std::vector<Value> Call(int index, const std::vector<Value>& arguments);

 private:
  template <typename T>
  T OrDefault(absl::StatusOr<T> result) {
    if (result.ok()) return *std::move(result);
    graph_.Fail(result.status());
    return {};
  }

  // Lays out scales or zero points so that they broadcast to `x`.
  template <typename T>
  Value PerChannel(const std::vector<T>& numbers, Value x, int axis) {
    if (std::equal(numbers.begin() + 1, numbers.end(), numbers.begin())) {
      return graph_.Filled(ValueType(), static_cast<double>(numbers[0]));
    }
    const Value list =
        graph_.Constant(Tensor::OfFloats({static_cast<int64_t>(numbers.size())},
                                         std::vector<float>(numbers.begin(), numbers.end())));
    // Some converters give a bias the axis of its weights.
    const int along = x.rank() == 1 ? 0 : x.Axis(axis);
    graph_.RequireEqual(list.count(), x.size(along), "the scales do not match their tensor");
    return list.Along(along, x.rank());
  }

  Value Dequantize(Value raw, const Scales& scales) {
    const std::vector<int64_t>& zeros = scales.zero_points;
    const bool symmetric = std::count(zeros.begin(), zeros.end(), 0) == zeros.size();
    const Value steps = symmetric ? raw.Float() : raw.Float() - PerChannel(zeros, raw, scales.axis);
    return steps * PerChannel(scales.scales, raw, scales.axis);
  }

  Value Dequantize(Value raw, const schema::BlockwiseScheme& blocks) {
    const bool has_zeros = blocks.zero_points() != kAbsent;
    if (!graph_.Require(!IsFloat(raw.scalar()) && blocks.block_size() > 0 &&
                            Find(subgraph_.tensors(), blocks.scales()) &&
                            (!has_zeros || Find(subgraph_.tensors(), blocks.zero_points())),
                        "a tensor's blockwise quantization is damaged")) {
      return raw;
    }
    const Value scales = Load(blocks.scales());
    const auto zeros = has_zeros ? std::optional(Load(blocks.zero_points())) : std::nullopt;
    return lower::DequantizeBlocks(raw, scales, zeros, -1, blocks.block_size());
  }

  Slot Quantize(Value real, ScalarType type, const Scales& scales) {
    const auto [low, high] = lower::LimitsOf(type);
    const Value scale = PerChannel(scales.scales, real, scales.axis);
    const Value zero = PerChannel(scales.zero_points, real, scales.axis);
    const Value steps = Clamp(Round(real * (1 / scale)), low - zero, high - zero);
    return {.raw = (steps + zero).Cast(type), .real = steps * scale};
  }

  Value Load(int64_t index) {
    if (tensor(index).sparsity()) {
      const TensorType dense = {.scalar = TypeOf(index), .shape = ToVector(tensor(index).shape())};
      if (CheckShape(dense.shape).ok()) graph_.ReserveTable(dense.bytes());
    }
    if (!graph_.ok()) return graph_.Filled(ValueType(), 0);
    TypeOf(index);  // Its error names the tensor already.
    const absl::StatusOr<std::optional<Tensor>> constant = ReadConstant(file_.bytes, tensor(index));
    if (const absl::Status& error = constant.status(); !error.ok()) {
      return graph_.Fail({error.code(), absl::StrCat("tensor \"", NameOf(tensor(index)),
                                                     "\": ", error.message())});
    }
    if (*constant) return graph_.Constant(**constant);
    if (tensor(index).is_variable()) {
      return graph_.Filled({ScalarType::kFloat32, ToVector(tensor(index).shape())}, 0);
    }
    return graph_.Invalid(absl::StrCat("tensor \"", NameOf(tensor(index)), "\" has no value"));
  }

  void Lower(const schema::Operator& stored);

  const File& file_;
  Lowering& graph_;
  const schema::Subgraph& subgraph_;
  const int depth_;
  absl::flat_hash_map<int64_t, Slot> slots_;
};

class FrameNode final : public Node {
 public:
  FrameNode(lower::Operands operands, const schema::Operator* stored, Frame* frame)
      : Node(std::move(operands), stored), frame_(*frame) {}

  Value Raw(int index) const override {
    return Has(index) ? frame_.Get(stored().inputs()->Get(index)).raw : (*this)[index];
  }
  ScalarType OutputType() const override { return frame_.TypeOf(stored().outputs()->Get(0)); }
  std::vector<Value> Call(int subgraph, const std::vector<Value>& arguments) const override {
    return frame_.Call(subgraph, arguments);
  }

 private:
  Frame& frame_;
};

void Frame::Lower(const schema::Operator& stored) {
  graph_.BeginOperator(file_.OriginOf(subgraph_, stored), BytesOfLists(stored));
  if (!graph_.Require(file_.kinds[stored.code()].supported != nullptr, "the operator is unknown")) {
    return;
  }
  const std::vector<int64_t> outputs = ToVector(stored.outputs());
  std::vector<std::optional<Value>> inputs;
  const Scales scales = ScalesAt(outputs[0]);
  bool same_scales = std::all_of(outputs.begin(), outputs.end(),
                                 [&](int64_t output) { return ScalesAt(output) == scales; });
  for (int64_t index : ToVector(stored.inputs())) {
    inputs.push_back(index == kAbsent ? std::nullopt : std::optional(Get(index).real));
    if (inputs.back() && IsFloat(inputs.back()->scalar())) same_scales &= ScalesAt(index) == scales;
  }
  const ValueId first = graph_.builder().size();
  FrameNode node({&graph_, std::move(inputs)}, &stored, this);
  const std::vector<Value> results = file_.kinds[stored.code()].supported->lower(node).values;
  if (!graph_.Require(results.size() == outputs.size(), "the number of outputs is wrong")) return;
  const bool on_steps = same_scales && OnlyMoves(graph_.builder(), first);
  for (size_t i = 0; i < outputs.size(); ++i) Define(outputs[i], results[i], on_steps);
}

// The file's shape is right unless an input has another than its own.
void Frame::Guess(int64_t index) {
  const Shape shape = ToVector(tensor(index).shape());
  graph_.CountStep(static_cast<int64_t>(shape.size() * sizeof(int64_t)));
  const Value raw =
      graph_.Guess(ValueType(ScalarTypeOf(tensor(index)).value_or(ScalarType::kFloat32), shape));
  const absl::StatusOr<Scales> scales = ScalesOf(tensor(index));
  const bool is_real = IsFloat(raw.scalar()) || (scales.ok() && !scales->scales.empty());
  slots_.insert_or_assign(index, Slot{.raw = raw, .real = is_real ? raw.Float() : raw});
}

void Frame::Run(const std::vector<const schema::Operator*>& operators) {
  for (const schema::Operator* stored : operators) {
    if (!graph_.ok()) return;
    Lower(*stored);
    if (!graph_.Recover()) continue;
    for (int64_t output : ToVector(stored->outputs())) Guess(output);
  }
}

std::vector<Value> Frame::Call(int index, const std::vector<Value>& arguments) {
  const schema::Subgraph* callee = Find(file_.model().subgraphs(), index);
  if (!graph_.Require(callee && ToVector(callee->inputs()).size() == arguments.size(),
                      "a subgraph is missing or takes other inputs")) {
    return {};
  }
  if (depth_ >= kNestingLimit.most) return {graph_.Fail(kNestingLimit.Passed())};
  graph_.CountStep(BytesOfLists(*callee));
  const int caller = graph_.builder().origin();
  Frame frame(&file_, &graph_, callee, depth_ + 1);
  for (int i = 0; i < arguments.size(); ++i) frame.Define(callee->inputs()->Get(i), arguments[i]);
  frame.Run(ToVector(callee->operators()));
  graph_.builder().ResumeOrigin(caller);
  std::vector<Value> results;
  for (int64_t output : ToVector(callee->outputs())) results.push_back(frame.Get(output).real);
  return results;
}

}  // namespace

std::string PortName(const schema::Tensor& tensor, absl::string_view role, size_t position) {
  return NameOf(tensor).empty() ? absl::StrCat(role, "_", position) : NameOf(tensor);
}

absl::StatusOr<Graph> LowerModel(const File& file, const std::vector<Feed>& feeds, Refusal known) {
  Lowering graph(std::move(known), SymbolsOf(feeds));
  Frame frame(&file, &graph, &file.main(), 0);
  for (int i = 0; i < feeds.size(); ++i) {
    const int index = file.main().inputs()->Get(i);
    if (!ScalarTypeOf(frame.tensor(index)).ok()) {  // `known` has that too.
      frame.Guess(index);
      continue;
    }
    graph.BeginOperator({.kind = "input", .name = feeds[i].name});
    frame.Define(index, graph.Input(feeds[i], frame.PortQuantization(index)));
    graph.Recover();
  }
  frame.Run(file.operators);
  for (int position : file.outputs) {
    const int index = file.main().outputs()->Get(position);
    const std::string name = PortName(frame.tensor(index), "output", position);
    graph.BeginOperator({.kind = "output", .name = name});
    graph.builder().Output(name, frame.Get(index).raw.id(), frame.PortQuantization(index));
    graph.Recover();
  }
  return std::move(graph).Finish();
}

}  // namespace ingot::tflite
