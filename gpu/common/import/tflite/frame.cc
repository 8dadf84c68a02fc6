#include "gpu/common/import/tflite/frame.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/random.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/import/tflite/file.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite/tensors.h"
#include "gpu/common/import/tflite/variables.h"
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
using Code = schema::Builtin;

constexpr char kWrongCount[] = "the number of outputs is wrong";

Quantization PortQuantization(const schema::Tensor& tensor) {
  const Scales scales = ScalesOf(tensor).value_or(Scales());
  if (scales.scales.size() != 1) return {};
  return {.scale = scales.scales[0], .zero_point = static_cast<int32_t>(scales.zero_points[0])};
}

// A recurrent layer's state is kept as floats.
Quantization PortQuantization(const Variable& variable) {
  return variable.like && !variable.is_recurrent ? PortQuantization(*variable.like)
                                                 : Quantization();
}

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
    std::optional<Value> imaginary;  // Of a complex tensor, whose real part is the other two.
  };

  Frame(Context* context, Lowering* graph, const schema::Subgraph* subgraph, int depth)
      : context_(*context),
        file_(context->file),
        graph_(*graph),
        subgraph_(*subgraph),
        depth_(depth) {}

  const schema::Tensor& tensor(int64_t index) const { return *subgraph_.tensors()->Get(index); }
  Context& context() const { return context_; }
  const schema::Subgraph& subgraph() const { return subgraph_; }

  ScalarType TypeOf(int64_t index) {
    return IsHandle(index) ? ScalarType::kInt32 : OrDefault(ScalarTypeOf(tensor(index)));
  }
  Scales ScalesAt(int64_t index) {
    return IsHandle(index) ? Scales() : OrDefault(ScalesOf(tensor(index)));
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
  void Run(const std::vector<Placed>& operators);
  std::vector<Value> Call(int index, const std::vector<Value>& arguments,
                          const std::vector<int64_t>* wanted = nullptr);

 private:
  bool IsHandle(int64_t index) const {
    return tensor(index).type() == schema::ElementType::RESOURCE;
  }
  bool IsComplex(int64_t index) const {
    return index != kAbsent && tensor(index).type() == schema::ElementType::COMPLEX64;
  }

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

  std::vector<Value> Apply(const schema::Operator& stored, bool to_imaginary_parts = false);
  void LowerComplex(const schema::Operator& stored);
  void Lower(const schema::Operator& stored);

  Context& context_;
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
  ScalarType OutputType(int output) const override {
    return frame_.TypeOf(stored().outputs()->Get(output));
  }
  Value Imaginary(int index) const override {
    const auto part =
        Has(index) ? frame_.Get(stored().inputs()->Get(index)).imaginary : std::nullopt;
    return part ? *part : Invalid("the input is not complex");
  }

  Context& context() const override { return frame_.context(); }
  const schema::Subgraph& subgraph() const override { return frame_.subgraph(); }
  std::vector<Value> Call(int subgraph, const std::vector<Value>& arguments,
                          const std::vector<int64_t>* wanted) const override {
    return frame_.Call(subgraph, arguments, wanted);
  }
  Value Load(const schema::Subgraph& subgraph, int64_t tensor) const override {
    return Frame(&context(), &graph(), &subgraph, 0).Get(tensor).real;
  }

  std::optional<Value> KeptState(int index) const override {
    const auto found = context().held.find(VariableAt(index));
    return found == context().held.end() ? std::nullopt : std::optional(found->second);
  }
  void KeepState(int index, Value state) const override {
    if (KeptState(index)) context().held.insert_or_assign(VariableAt(index), state);
  }

 private:
  int VariableAt(int index) const {
    return Has(index) ? context().variables.NumberOf(frame_.tensor(stored().inputs()->Get(index)))
                      : kAbsent;
  }

  Frame& frame_;
};

std::vector<Value> Frame::Apply(const schema::Operator& stored, bool to_imaginary_parts) {
  std::vector<std::optional<Value>> inputs;
  for (int64_t index : ToVector(stored.inputs())) {
    inputs.push_back(index == kAbsent ? std::nullopt : std::optional(Get(index).real));
    if (to_imaginary_parts && IsComplex(index)) inputs.back() = Get(index).imaginary;
  }
  FrameNode node({&graph_, std::move(inputs)}, &stored, this);
  return file_.kinds[stored.code()].supported->lower(node).values;
}

void Frame::LowerComplex(const schema::Operator& stored) {
  const Code code = file_.CodeOf(stored);
  const std::vector<int64_t> outputs = ToVector(stored.outputs());
  const auto is_among = [code](std::initializer_list<Code> codes) {
    return std::ranges::count(codes, code) > 0;
  };
  const bool gives_complex = !outputs.empty() && IsComplex(outputs[0]);
  const bool moves =
      is_among({Code::BROADCAST_TO, Code::CONCATENATION, Code::EXPAND_DIMS, Code::GATHER,
                Code::GATHER_ND, Code::PACK, Code::PAD, Code::RESHAPE, Code::REVERSE_V2,
                Code::SLICE, Code::SPLIT, Code::SPLIT_V, Code::SQUEEZE, Code::STRIDED_SLICE,
                Code::TILE, Code::TRANSPOSE, Code::UNPACK});
  if (gives_complex
          ? !moves && code != Code::RFFT2D
          : !is_among({Code::COMPLEX_ABS, Code::IMAG, Code::RANK, Code::REAL, Code::SHAPE})) {
    graph_.Refuse("the type complex64");
    return;
  }
  std::vector<Value> parts = Apply(stored);
  if (moves) {
    for (Value part : Apply(stored, true)) parts.push_back(part);
  }
  const size_t count = outputs.size();
  if (!graph_.Require(parts.size() == count * (gives_complex ? 2 : 1), kWrongCount)) return;
  for (size_t i = 0; i < count; ++i) {
    if (gives_complex) {
      slots_.insert_or_assign(
          outputs[i], Slot{.raw = parts[i], .real = parts[i], .imaginary = parts[count + i]});
    } else {
      Define(outputs[i], parts[i]);
    }
  }
}

void Frame::Lower(const schema::Operator& stored) {
  graph_.BeginOperator(file_.OriginOf(subgraph_, stored), BytesOfLists(stored));
  if (!graph_.Require(file_.kinds[stored.code()].supported != nullptr, "the operator is unknown")) {
    return;
  }
  const std::vector<int64_t> outputs = ToVector(stored.outputs());
  const std::vector<int64_t> inputs = ToVector(stored.inputs());
  const auto is_complex = [&](int64_t index) { return IsComplex(index); };
  if (std::ranges::any_of(inputs, is_complex) || std::ranges::any_of(outputs, is_complex))
    return LowerComplex(stored);
  const Scales scales = outputs.empty() ? Scales() : ScalesAt(outputs[0]);
  bool same_scales =
      std::ranges::all_of(outputs, [&](int64_t output) { return ScalesAt(output) == scales; });
  for (int64_t index : inputs) {
    if (index != kAbsent && IsFloat(Get(index).real.scalar()))
      same_scales &= ScalesAt(index) == scales;
  }
  const ValueId first = graph_.builder().size();
  const std::vector<Value> results = Apply(stored);
  if (!graph_.Require(results.size() == outputs.size(), kWrongCount)) return;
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
  slots_.insert_or_assign(index,
                          Slot{.raw = raw,
                               .real = is_real ? raw.Float() : raw,
                               .imaginary = IsComplex(index) ? std::optional(raw) : std::nullopt});
}

void Frame::Run(const std::vector<Placed>& operators) {
  for (const auto& [subgraph, stored] : operators) {
    if (!graph_.ok()) return;
    Lower(*stored);
    if (!graph_.Recover()) continue;
    for (int64_t output : ToVector(stored->outputs())) Guess(output);
  }
}

std::vector<Value> Frame::Call(int index, const std::vector<Value>& arguments,
                               const std::vector<int64_t>* wanted) {
  const schema::Subgraph* callee = Find(file_.model().subgraphs(), index);
  if (!graph_.Require(callee && ToVector(callee->inputs()).size() == arguments.size(),
                      "a subgraph is missing or takes other inputs")) {
    return {};
  }
  if (depth_ >= kNestingLimit.most) return {graph_.Fail(kNestingLimit.Passed())};
  graph_.CountStep(BytesOfLists(*callee));
  const int caller = graph_.builder().origin();
  Frame frame(&context_, &graph_, callee, depth_ + 1);
  for (int i = 0; i < arguments.size(); ++i) frame.Define(callee->inputs()->Get(i), arguments[i]);
  frame.Run(OperatorsOf(*callee));
  graph_.builder().ResumeOrigin(caller);
  std::vector<Value> results;
  for (int64_t output : wanted ? *wanted : ToVector(callee->outputs()))
    results.push_back(frame.Get(output).real);
  return results;
}

// Gives each variable that the function uses its value before the run: a hidden input, or its start
// if nothing changes it. Gives those inputs, by number.
std::map<int, Value> OpenVariables(Lowering& graph, Frame& frame, const Selection& selection,
                                   const std::set<int>& used, std::vector<StatePair>& states) {
  Context& context = frame.context();
  for (const auto& [subgraph, op] : selection.initializers) {
    graph.BeginOperator(context.file.OriginOf(*subgraph, *op));
    frame.Call(op->options_as_CallOnceOptions()->subgraph(), {});
    graph.Recover();
  }
  const std::map<int, Value> starts = std::exchange(context.held, {});
  std::map<int, Value> inputs;
  for (int number : used) {
    const Variable& variable = context.variables[number];
    graph.BeginOperator({.kind = "variable", .name = variable.input});
    StatePair pair = {.input = variable.input, .output = variable.output};
    ValueType type;
    if (const auto start = starts.find(number); start != starts.end()) {
      if (!start->second.IsConstant()) graph.Refuse("a start that is not constant");
      graph.Recover();
      context.held.emplace(number, start->second);
      if (!variable.changes || !start->second.IsConstant()) continue;
      absl::StatusOr<Tensor> folded = graph.folder().Fold(start->second.id());
      if (folded.ok()) {
        pair.start = *std::move(folded);
      } else {
        graph.Fail(folded.status());
      }
      type = start->second.type();
    } else if (variable.is_recurrent ? selection.keeps_variables
                                     : variable.like && variable.changes) {
      const ScalarType scalar = ScalarTypeOf(*variable.like).value_or(ScalarType::kFloat32);
      type = ValueType(variable.is_recurrent ? ScalarType::kFloat32 : scalar,
                       ToVector(variable.like->shape()));
    } else {
      continue;
    }
    const Value input =
        graph.Input({.name = variable.input, .type = type}, PortQuantization(variable));
    inputs.emplace(number, input);
    context.held.insert_or_assign(number, input);
    states.push_back(std::move(pair));
  }
  return inputs;
}

void CloseVariables(Lowering& graph, const Context& context, const std::map<int, Value>& inputs) {
  for (const auto& [number, before] : inputs) {
    const Variable& variable = context.variables[number];
    const Value after = context.held.at(number);
    graph.BeginOperator({.kind = "variable", .name = variable.input});
    if (after.type() != before.type() &&
        (after.shape().is_fixed() || after.rank() != before.rank() ||
         after.scalar() != before.scalar())) {
      graph.Refuse(absl::StrCat("changing a variable from ", NameOf(before.scalar()), " ",
                                ShapeText(before.shape()), " to ", NameOf(after.scalar()), " ",
                                ShapeText(after.shape())));
    }
    graph.RequireEqual(after.shape(), before.shape(), "a variable must keep its shape");
    graph.builder().Output(variable.output, after.Reshape(before.shape()).id(),
                           PortQuantization(variable));
    graph.Recover();
  }
}

}  // namespace

absl::StatusOr<Graph> LowerModel(const File& file, const Variables& variables,
                                 const Selection& selection, const std::vector<Feed>& feeds,
                                 Refusal known, FlowOptions flow) {
  const schema::Subgraph& subgraph = *selection.function.subgraph;
  const DeclaredPorts ports = selection.function.Ports();
  Lowering graph(std::move(known), SymbolsOf(feeds), flow);
  Context context = {.file = file, .variables = variables};
  Frame frame(&context, &graph, &subgraph, 0);
  std::vector<std::string> input_aliases;
  for (int i = 0; i < feeds.size(); ++i) {
    const int index = subgraph.inputs()->Get(i);
    if (!ScalarTypeOf(frame.tensor(index)).ok()) {  // `known` has that too.
      frame.Guess(index);
      continue;
    }
    graph.BeginOperator({.kind = "input", .name = feeds[i].name});
    frame.Define(index, graph.Input(feeds[i], PortQuantization(frame.tensor(index))));
    if (!feeds[i].value) input_aliases.push_back(ports.inputs[i].alias);
    graph.Recover();
  }
  const std::vector<Placed> reached = file.Reached(selection.operators);
  std::vector<StatePair> states;
  const std::map<int, Value> kept =
      OpenVariables(graph, frame, selection, variables.UsedBy(reached), states);
  const bool draws = std::ranges::any_of(reached, [&](const Placed& placed) {
    const Code code = file.CodeOf(*placed.op);
    return code == Code::MULTINOMIAL || code == Code::RANDOM_STANDARD_NORMAL ||
           code == Code::RANDOM_UNIFORM;
  });
  if (draws) graph.Input(lower::RunCounter());

  frame.Run(selection.operators);
  for (int position : selection.outputs) {
    const int index = subgraph.outputs()->Get(position);
    const std::string& name = ports.outputs[position].name;
    graph.BeginOperator({.kind = "output", .name = name});
    if (const auto type = ScalarTypeOf(frame.tensor(index)); !type.ok()) graph.Fail(type.status());
    graph.builder().Output(name, frame.Get(index).raw.id(), PortQuantization(frame.tensor(index)));
    graph.Recover();
  }
  CloseVariables(graph, context, kept);

  ASSIGN_OR_RETURN(Graph lowered, std::move(graph).Finish());
  for (size_t i = 0; i < input_aliases.size(); ++i) lowered.inputs[i].alias = input_aliases[i];
  for (size_t i = 0; i < selection.outputs.size(); ++i)
    lowered.outputs[i].alias = ports.outputs[selection.outputs[i]].alias;
  lowered.states = std::move(states);
  if (draws) RETURN_IF_ERROR(lower::CountRuns(lowered));
  return lowered;
}

}  // namespace ingot::tflite
