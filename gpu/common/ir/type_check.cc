#include "gpu/common/ir/type_check.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"

namespace ingot {
namespace {

using Inputs = absl::Span<const ValueType>;
using Result = absl::StatusOr<ValueType>;

absl::Status Require(bool condition, absl::string_view problem) {
  return condition ? absl::OkStatus() : absl::InvalidArgumentError(problem);
}

bool IsIndex(int64_t index, int64_t size) { return index >= 0 && index < size; }
bool IsBounded(const Size& value) {
  return value.min() >= -kMaxElements && value.max() <= kMaxElements;
}
bool IsPositive(int64_t value) { return value > 0 && value <= kMaxElements; }
bool IsInteger(ScalarType type) { return !IsFloat(type) && type != ScalarType::kBool; }

absl::Status CheckCount(Inputs inputs, size_t count) {
  return Require(inputs.size() == count, "the number of inputs is wrong");
}

// For the primitives that compute on `count` inputs of one rank, along ascending axes.
absl::Status CheckAlong(Inputs inputs, size_t count, const std::vector<int>& axes) {
  RETURN_IF_ERROR(CheckCount(inputs, count));
  for (const ValueType& input : inputs) {
    RETURN_IF_ERROR(Require(input.scalar != ScalarType::kFloat16, "float16 needs a cast"));
    RETURN_IF_ERROR(Require(input.rank() == inputs[0].rank(), "the ranks differ"));
  }
  int previous = -1;
  for (int axis : axes) {
    RETURN_IF_ERROR(Require(IsIndex(axis, inputs[0].rank()), "an axis is out of range"));
    RETURN_IF_ERROR(Require(axis > previous, "the axes repeat or do not ascend"));
    previous = axis;
  }
  return absl::OkStatus();
}

Result SameFloats(Inputs inputs, const std::vector<int>& axes) {
  RETURN_IF_ERROR(CheckAlong(inputs, 1, axes));
  RETURN_IF_ERROR(Require(inputs[0].scalar == ScalarType::kFloat32, "the input must be float32"));
  return inputs[0];
}

absl::Status CheckFactors(Inputs inputs) {
  const ScalarType type = inputs[0].scalar;
  if (inputs.size() == 2 && type == ScalarType::kUint8 && inputs[1].scalar == ScalarType::kInt8)
    return absl::OkStatus();
  for (const ValueType& input : inputs) {
    RETURN_IF_ERROR(Require(input.scalar == type, "the types differ"));
  }
  return Require(type == ScalarType::kFloat32 || type == ScalarType::kInt32,
                 "the type must be float32 or int32");
}

absl::Status RequireAtMost(const Size& a, const Size& b, absl::string_view problem,
                           Conditions& conditions) {
  return Require(conditions.RequireAtMost(a, b, problem), problem);
}

// For inputs whose sizes a Builder has made alike.
absl::StatusOr<Sizes> Broadcast(const Sizes& a, const Sizes& b) {
  Conditions conditions;
  absl::StatusOr<Sizes> shape = BroadcastShapes(a, b, conditions);
  RETURN_IF_ERROR(Require(conditions.all().empty(), "the shapes do not broadcast"));
  return shape;
}

// Something can be read along the axis, in every run in which the result has elements.
absl::Status RequireReadable(const Size& axis, const Sizes& result, Conditions& conditions) {
  if (axis.is_fixed() || axis.min() > 0) return absl::OkStatus();
  return RequireAtMost(Size::Min(ElementCount(result), 1), axis,
                       "it reads from a tensor with no elements", conditions);
}

Sizes WithSize(Sizes shape, int axis, const Size& size) {
  shape[axis] = size;
  return shape;
}

bool Accepts(MapOp op, ScalarType type) {
  if ((op >= MapOp::kFloor && op <= MapOp::kIsNan) || op == MapOp::kAtan2) return IsFloat(type);
  if (op >= MapOp::kAnd && op <= MapOp::kXor) return !IsFloat(type);
  if (op == MapOp::kShiftLeft || op == MapOp::kShiftRight) return IsInteger(type);
  return true;
}

absl::Status CheckTerm(const Term& term, absl::Span<const Term> earlier, Inputs inputs) {
  RETURN_IF_ERROR(Require(term.arguments.size() == ArityOf(term.op), "an argument is missing"));
  std::vector<ScalarType> types;
  for (int argument : term.arguments) {
    RETURN_IF_ERROR(Require(IsIndex(argument, earlier.size()), "an argument is no earlier term"));
    types.push_back(earlier[argument].type);
  }
  if (term.op == MapOp::kOperand) {
    return Require(IsIndex(term.operand, inputs.size()) && inputs[term.operand].scalar == term.type,
                   "an operand matches no input");
  }
  if (term.op == MapOp::kLiteral || term.op == MapOp::kCast) return absl::OkStatus();
  if (term.op == MapOp::kSelect) {
    RETURN_IF_ERROR(Require(types[0] == ScalarType::kBool, "the condition must be a bool"));
    types.erase(types.begin());
  }
  RETURN_IF_ERROR(Require(types.front() == types.back(), "the types differ"));
  RETURN_IF_ERROR(Require(Accepts(term.op, types[0]), "the operation does not take this type"));
  return Require(term.type == (GivesBool(term.op) ? ScalarType::kBool : types[0]),
                 "a term has the wrong type");
}

absl::StatusOr<Size> WindowCount(const op::Window& window, const Size& size, bool transposed,
                                 Conditions& conditions) {
  RETURN_IF_ERROR(Require(IsPositive(window.size) && IsPositive(window.stride) &&
                              IsPositive(window.dilation) && IsPositive(window.span()),
                          "a window's size, stride or dilation is out of range"));
  RETURN_IF_ERROR(Require(IsBounded(window.pad_before) && IsBounded(window.pad_after) &&
                              (transposed || std::min(window.pad_before, window.pad_after) >= 0),
                          "the padding is out of range"));
  const int64_t padding = window.pad_before + window.pad_after;
  if (!size.is_fixed())
    RETURN_IF_ERROR(RequireAtMost(1, size, "a window has no input", conditions));
  if (transposed) return (size - 1) * window.stride + window.span() - padding;
  RETURN_IF_ERROR(RequireAtMost(window.span() - padding, size, "a window is larger than the input",
                                conditions));
  return (size + padding - window.span()) / window.stride + 1;
}

Result InferConvolution(const op::Conv& conv, Inputs inputs, bool transposed,
                        Conditions& conditions) {
  RETURN_IF_ERROR(CheckAlong(inputs.first(inputs.size() == 3 ? 2 : inputs.size()), 2, {0, 1}));
  RETURN_IF_ERROR(CheckFactors(inputs));
  ValueType result = {ComputedType(inputs[0].scalar), inputs[0].shape};
  RETURN_IF_ERROR(Require(inputs[1].shape.is_fixed(), "the size of the weights varies"));
  const Shape weights = inputs[1].shape.value();
  const int channels = conv.channel_axis;
  RETURN_IF_ERROR(Require(channels == 1 || channels == result.rank() - 1,
                          "channels must be on axis 1 or the last"));
  RETURN_IF_ERROR(Require(IsPositive(conv.groups) && weights[0] % conv.groups == 0 &&
                              weights[channels] * conv.groups == result.shape[channels],
                          "the weights do not match the channels and groups"));
  RETURN_IF_ERROR(Require(inputs.size() == 2 || inputs[2].shape == Sizes{weights[0]},
                          "the bias does not match the channels"));
  const std::vector<int> axes = op::WindowedAxes(result.rank(), channels);
  RETURN_IF_ERROR(Require(conv.windows.size() == axes.size(), "the windows do not match the rank"));
  result.shape[channels] = weights[0];
  for (int i = 0; i < axes.size(); ++i) {
    Size& size = result.shape[axes[i]];
    RETURN_IF_ERROR(
        Require(conv.windows[i].size == weights[axes[i]], "a window does not match the weights"));
    ASSIGN_OR_RETURN(size, WindowCount(conv.windows[i], size, transposed, conditions));
  }
  return result;
}

Result Infer(const op::Input& input, Inputs inputs, Conditions& /*conditions*/) {
  RETURN_IF_ERROR(CheckCount(inputs, 0));
  return input.type;
}

Result Infer(const op::Constant& constant, Inputs inputs, Conditions& /*conditions*/) {
  RETURN_IF_ERROR(CheckCount(inputs, 0));
  const Tensor& tensor = constant.tensor;
  RETURN_IF_ERROR(CheckShape(tensor.shape()));
  RETURN_IF_ERROR(Require(tensor.is_deferred() || tensor.bytes().size() == tensor.type().bytes(),
                          "the data does not match the shape"));
  return tensor.type();
}

Result Infer(const op::Quantized& weights, Inputs inputs, Conditions& /*conditions*/) {
  RETURN_IF_ERROR(CheckCount(inputs, 0));
  const Shape& shape = weights.codes.shape();
  RETURN_IF_ERROR(Require(
      weights.codes.type().scalar == ScalarType::kUint8 && (weights.bits == 4 || weights.bits == 8),
      "the codes must be uint8, of four or eight bits"));
  RETURN_IF_ERROR(Require(weights.block.size() == shape.size() &&
                              std::all_of(weights.block.begin(), weights.block.end(), IsPositive),
                          "the block does not match the codes"));
  const TensorType table = {.scalar = ScalarType::kFloat32,
                            .shape = op::BlockCounts(shape, weights.block)};
  RETURN_IF_ERROR(Require(weights.zeros.type() == table && weights.scales.type() == table,
                          "the zeros and scales do not match the blocks"));
  return ValueType{weights.scalar, shape};
}

Result Infer(const op::Range& range, Inputs inputs, Conditions& /*conditions*/) {
  RETURN_IF_ERROR(CheckCount(inputs, 0));
  RETURN_IF_ERROR(Require(IsBounded(range.start) && IsBounded(range.step) &&
                              IsBounded(range.start + (range.count - 1) * range.step),
                          "a range exceeds the device's 32-bit integers"));
  return ValueType(ScalarType::kInt32, {range.count});
}

Result Infer(const op::Map& map, Inputs inputs, Conditions& /*conditions*/) {
  const absl::Span<const Term> terms = map.expression;
  RETURN_IF_ERROR(Require(!terms.empty(), "the expression is empty"));
  for (size_t i = 0; i < terms.size(); ++i) {
    RETURN_IF_ERROR(CheckTerm(terms[i], terms.first(i), inputs));
  }
  ValueType result(terms.back().type, {});
  for (const ValueType& input : inputs) {
    RETURN_IF_ERROR(Require(input.rank() == inputs[0].rank(), "the ranks differ"));
    ASSIGN_OR_RETURN(result.shape, Broadcast(result.shape, input.shape));
  }
  return result;
}

Result Infer(const op::View& view, Inputs inputs, Conditions& conditions) {
  RETURN_IF_ERROR(CheckCount(inputs, 1));
  RETURN_IF_ERROR(Require(view.start.size() == inputs[0].rank() &&
                              std::all_of(view.start.begin(), view.start.end(), IsBounded),
                          "the start is out of range"));
  ValueType result(inputs[0].scalar, {});
  for (const op::View::Axis& axis : view.axes) {
    RETURN_IF_ERROR(
        Require(axis.source == op::View::kNoSource || IsIndex(axis.source, inputs[0].rank()),
                "an axis is out of range"));
    RETURN_IF_ERROR(Require(IsBounded(axis.size) && IsBounded(axis.step) &&
                                IsBounded(axis.step * std::max<int64_t>(axis.size.max() - 1, 0)),
                            "a size or step is out of range"));
    result.shape.push_back(axis.size);
  }
  if (view.border == op::Border::kFill) return result;
  RETURN_IF_ERROR(CheckShape(result.shape));
  for (const Size& size : inputs[0].shape)
    RETURN_IF_ERROR(RequireReadable(size, result.shape, conditions));
  return result;
}

Result Infer(const op::Reshape& reshape, Inputs inputs, Conditions& conditions) {
  RETURN_IF_ERROR(CheckCount(inputs, 1));
  RETURN_IF_ERROR(CheckShape(reshape.shape));
  if (!conditions.RequireEqual(ElementCount(inputs[0].shape), ElementCount(reshape.shape),
                               "the elements do not fill the new shape")) {
    return absl::InvalidArgumentError(
        absl::StrCat("the elements do not fill the shape ", ShapeText(reshape.shape)));
  }
  return ValueType{inputs[0].scalar, reshape.shape};
}

Result Infer(const op::Concat& concat, Inputs inputs, Conditions& /*conditions*/) {
  RETURN_IF_ERROR(Require(!inputs.empty(), "there are no inputs"));
  ValueType result = inputs[0];
  const int axis = concat.axis;
  RETURN_IF_ERROR(Require(IsIndex(axis, result.rank()), "the axis is out of range"));
  for (const ValueType& input : inputs.subspan(1)) {
    RETURN_IF_ERROR(Require(input.scalar == result.scalar, "the types differ"));
    RETURN_IF_ERROR(Require(input.rank() == result.rank() &&
                                WithSize(input.shape, axis, result.shape[axis]) == result.shape,
                            "the shapes differ on another axis"));
    result.shape[axis] += input.shape[axis];
  }
  return result;
}

Result Infer(const op::Gather& gather, Inputs inputs, Conditions& conditions) {
  RETURN_IF_ERROR(CheckAlong(inputs, 2, {gather.axis}));
  RETURN_IF_ERROR(Require(IsInteger(inputs[1].scalar), "the indices must be integers"));
  ASSIGN_OR_RETURN(Sizes shape,
                   Broadcast(WithSize(inputs[0].shape, gather.axis, 1), inputs[1].shape));
  RETURN_IF_ERROR(RequireReadable(inputs[0].shape[gather.axis], shape, conditions));
  return ValueType{inputs[0].scalar, shape};
}

Result Infer(const op::Scatter& scatter, Inputs inputs, Conditions& /*conditions*/) {
  RETURN_IF_ERROR(CheckAlong(inputs, 3, {scatter.axis}));
  const ValueType& updates = inputs[2];
  RETURN_IF_ERROR(Require(IsInteger(inputs[1].scalar), "the indices must be integers"));
  RETURN_IF_ERROR(Require(updates.scalar == inputs[0].scalar, "the types differ"));
  ASSIGN_OR_RETURN(Sizes shape, Broadcast(inputs[1].shape, updates.shape));
  RETURN_IF_ERROR(Require(shape == updates.shape && WithSize(shape, scatter.axis, 1) ==
                                                        WithSize(inputs[0].shape, scatter.axis, 1),
                          "the updates do not match the data and indices"));
  return inputs[0];
}

Result Infer(const op::Reduce& reduce, Inputs inputs, Conditions& /*conditions*/) {
  RETURN_IF_ERROR(CheckAlong(inputs, 1, reduce.axes));
  ValueType result = inputs[0];
  for (int axis : reduce.axes) result.shape[axis] = 1;
  return result;
}

Result Infer(const op::Scan& scan, Inputs inputs, Conditions& /*conditions*/) {
  RETURN_IF_ERROR(CheckAlong(inputs, 1, {scan.axis}));
  return inputs[0];
}

Result Infer(const op::TopK& top, Inputs inputs, Conditions& conditions) {
  RETURN_IF_ERROR(CheckAlong(inputs, 1, {top.axis}));
  RETURN_IF_ERROR(RequireAtMost(0, top.count, "the count is out of range", conditions));
  RETURN_IF_ERROR(
      RequireAtMost(top.count, inputs[0].shape[top.axis], "the count is out of range", conditions));
  return ValueType{ScalarType::kInt32, WithSize(inputs[0].shape, top.axis, top.count)};
}

Result Infer(const op::Suppress& suppress, Inputs inputs, Conditions& /*conditions*/) {
  RETURN_IF_ERROR(CheckCount(inputs, 4));
  const Sizes& scores = inputs[1].shape;
  RETURN_IF_ERROR(
      Require(scores.size() == 3 && inputs[1].scalar == ScalarType::kFloat32 &&
                  inputs[0] == ValueType(ScalarType::kFloat32, {scores[0], scores[2], 4}),
              "the boxes do not match the scores"));
  RETURN_IF_ERROR(Require(inputs[2] == ValueType(ScalarType::kInt32, {1}) &&
                              inputs[3] == ValueType(ScalarType::kFloat32, {3}),
                          "the settings are malformed"));
  return ValueType{ScalarType::kInt32, {scores[0], scores[1], suppress.count}};
}

Result Infer(const op::RoiAlign& align, Inputs inputs, Conditions& conditions) {
  RETURN_IF_ERROR(CheckCount(inputs, 3));
  const Sizes& x = inputs[0].shape;
  const Sizes& images = inputs[2].shape;
  RETURN_IF_ERROR(Require(x.size() == 4 && inputs[0].scalar == ScalarType::kFloat32 &&
                              images.size() == 1 && inputs[2].scalar == ScalarType::kInt32 &&
                              inputs[1] == ValueType(ScalarType::kFloat32, {images[0], 4}),
                          "the regions do not match the images"));
  constexpr char kEmpty[] = "there are no pixels to sample";
  RETURN_IF_ERROR(Require(conditions.RequireAtMost(1, x[0] * x[2] * x[3], kEmpty), kEmpty));
  RETURN_IF_ERROR(Require(align.rows > 0 && align.columns > 0 && align.samples >= 0 &&
                              align.samples <= kMaxElements / std::max<int64_t>(align.samples, 1),
                          "the numbers of bins and samples are out of range"));
  return ValueType{ScalarType::kFloat32, {images[0], x[1], align.rows, align.columns}};
}

Result Infer(const op::Conv& conv, Inputs inputs, Conditions& conditions) {
  return InferConvolution(conv, inputs, false, conditions);
}

Result Infer(const op::ConvTranspose& conv, Inputs inputs, Conditions& conditions) {
  return InferConvolution(
      {.channel_axis = conv.channel_axis, .windows = conv.windows, .groups = conv.groups}, inputs,
      true, conditions);
}

Result Infer(const op::MatMul&, Inputs inputs, Conditions& /*conditions*/) {
  RETURN_IF_ERROR(CheckAlong(inputs, 2, {0, 1}));
  RETURN_IF_ERROR(CheckFactors(inputs));
  const int columns = inputs[0].rank() - 1;
  const int rows = columns - 1;
  RETURN_IF_ERROR(
      Require(inputs[0].shape[columns] == inputs[1].shape[rows], "the inner sizes differ"));
  ASSIGN_OR_RETURN(Sizes shape, Broadcast(WithSize(inputs[0].shape, columns, 1),
                                          WithSize(inputs[1].shape, rows, 1)));
  return ValueType{ComputedType(inputs[0].scalar), shape};
}

Result Infer(const op::Pool& pool, Inputs inputs, Conditions& conditions) {
  RETURN_IF_ERROR(CheckAlong(inputs, 1, {}));
  if (pool.kind == op::Pool::Kind::kAverage) RETURN_IF_ERROR(SameFloats(inputs, {}).status());
  ValueType result = inputs[0];
  RETURN_IF_ERROR(
      Require(pool.windows.size() == result.rank(), "the windows do not match the rank"));
  Sizes window;
  for (int axis = 0; axis < result.rank(); ++axis) {
    window.push_back(pool.windows[axis].size);
    Size& size = result.shape[axis];
    // An axis that is not pooled, such as the batch, may be empty.
    if (pool.windows[axis] == op::Window()) continue;
    ASSIGN_OR_RETURN(size, WindowCount(pool.windows[axis], size, false, conditions));
  }
  RETURN_IF_ERROR(CheckShape(window));
  return result;
}

Result Infer(const op::Resample& resample, Inputs inputs, Conditions& /*conditions*/) {
  std::vector<int> axes;
  for (const op::Resample::Axis& axis : resample.axes) axes.push_back(axis.axis);
  ASSIGN_OR_RETURN(ValueType result, SameFloats(inputs, axes));
  for (const op::Resample::Axis& axis : resample.axes) {
    RETURN_IF_ERROR(Require(axis.taps > 0 && axis.indices.size() % axis.taps == 0 &&
                                axis.indices.size() == axis.weights.size(),
                            "the tables do not match the taps"));
    RETURN_IF_ERROR(
        Require(result.shape[axis.axis].is_fixed(), "the size of a filtered axis varies"));
    for (int32_t index : axis.indices) {
      RETURN_IF_ERROR(Require(IsIndex(index, result.shape[axis.axis].value()), "a tap is outside"));
    }
    result.shape[axis.axis] = static_cast<int64_t>(axis.indices.size()) / axis.taps;
  }
  return result;
}

Result Infer(const op::Softmax& softmax, Inputs inputs, Conditions& /*conditions*/) {
  return SameFloats(inputs, {softmax.axis});
}

Result Infer(const op::Norm& norm, Inputs inputs, Conditions& /*conditions*/) {
  return SameFloats(inputs, norm.axes);
}

Result Infer(const op::Moments& moments, Inputs inputs, Conditions& /*conditions*/) {
  ASSIGN_OR_RETURN(ValueType result, SameFloats(inputs, moments.axes));
  RETURN_IF_ERROR(Require(!moments.axes.empty() && moments.axes[0] == 0 && result.shape[0] == 1,
                          "the axes must start with axis 0, of size 1"));
  for (const int axis : moments.axes) result.shape[axis] = axis == 0 ? 2 : 1;
  return result;
}

absl::Status CheckSettings(const op::Recurrent& layer, Conditions& conditions) {
  using Cell = op::Recurrent::Cell;
  const ValueType scalar(ScalarType::kFloat32, {});
  for (const auto& [activation, is_used] :
       {std::pair(&layer.candidate, true), std::pair(&layer.gate, layer.cell != Cell::kSimple),
        std::pair(&layer.output, layer.cell == Cell::kLstm)}) {
    if (!is_used) continue;
    ASSIGN_OR_RETURN(const ValueType result, Infer(op::Map{*activation}, {scalar}, conditions));
    RETURN_IF_ERROR(Require(result == scalar, "an activation must give float32"));
  }
  return Require((layer.cell == Cell::kGru || !layer.resets_product) &&
                     (layer.cell == Cell::kLstm || !(layer.has_peepholes || layer.projects)) &&
                     (layer.has_peepholes || !layer.normalizes),
                 "a setting does not suit the cell");
}

Result Infer(const op::Recurrent& layer, Inputs inputs, Conditions& conditions) {
  RETURN_IF_ERROR(CheckSettings(layer, conditions));
  RETURN_IF_ERROR(CheckCount(inputs, layer.projection_input() + (layer.projects ? 1 : 0)));
  const Sizes& sums = inputs[op::Recurrent::kSums].shape;
  const Sizes& weights = inputs[op::Recurrent::kWeights].shape;
  RETURN_IF_ERROR(Require(sums.size() == 5 && weights.size() == 4, "a rank is wrong"));
  RETURN_IF_ERROR(Require(weights.is_fixed() && ElementCount(weights) != 0,
                          "the weights must have fixed sizes above zero"));
  const Size& rows = sums[1];
  const int64_t directions = layer.directions();
  const int64_t units = weights[3].value();
  const int64_t outputs = layer.projects ? weights[1].value() : units;
  const auto floats = [](Sizes shape) { return ValueType(ScalarType::kFloat32, std::move(shape)); };
  ValueType state = floats({layer.states(), rows, directions, std::max(units, outputs)});
  std::vector<ValueType> wanted = {floats({sums[0], rows, directions, layer.gates(), units}),
                                   floats({directions, outputs, layer.gates(), units}), state};
  if (layer.has_lengths) wanted.emplace_back(ScalarType::kInt32, Sizes{1, rows});
  if (layer.resets_product) wanted.push_back(floats({directions, 1, units}));
  if (layer.has_peepholes) {
    const int64_t terms = layer.normalizes ? op::Recurrent::kAllTerms : op::Recurrent::kNormScales;
    wanted.push_back(floats({directions, terms, units}));
  }
  if (layer.projects) wanted.push_back(floats({directions, units + 1, outputs}));
  RETURN_IF_ERROR(Require(std::equal(wanted.begin(), wanted.end(), inputs.begin()),
                          "the inputs, weights and state do not match"));
  state.shape[0] = sums[0] + (layer.gives_state ? layer.states() : 0);
  return state;
}

}  // namespace

absl::Status CheckShape(const Sizes& shape) {
  if (shape.size() > kMaxRank) {
    return absl::InvalidArgumentError(
        absl::StrCat("a rank of ", shape.size(), " exceeds the limit of ", kMaxRank));
  }
  int64_t count = 1;
  for (const int64_t size : shape.max()) {
    if (size < 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("the shape ", ShapeText(shape), " has a negative size"));
    }
    if (size > kMaxElements / count) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the shape ", ShapeText(shape), " exceeds the limit of ", kMaxElements, " elements"));
    }
    count *= std::max<int64_t>(size, 1);
  }
  return absl::OkStatus();
}

absl::StatusOr<Sizes> BroadcastShapes(const Sizes& a, const Sizes& b, Conditions& conditions) {
  constexpr char kProblem[] = "the shapes do not broadcast";
  Sizes result = a;
  if (b.size() > a.size()) result.insert(result.begin(), b.size() - a.size(), 1);
  auto size = result.end() - std::ssize(b);
  for (const Size& other : b) {
    RETURN_IF_ERROR(Require(
        *size == 1 || other == 1 || conditions.RequireEqual(*size, other, kProblem), kProblem));
    if (*size == 1 || (other.is_fixed() && other != 1)) *size = other;
    ++size;
  }
  return result;
}

absl::StatusOr<ValueType> ResultType(const op::Any& op, absl::Span<const ValueType> inputs,
                                     Conditions& conditions) {
  Result result =
      std::visit([&](const auto& primitive) { return Infer(primitive, inputs, conditions); }, op);
  const absl::Status status = result.ok() ? CheckShape(result->shape) : result.status();
  if (status.ok()) {
    for (const Size& size : result->shape) conditions.RequireAtMost(0, size, "a size is negative");
    return result;
  }
  if (inputs.empty()) return status;
  const auto describe = [](std::string* text, const ValueType& type) {
    absl::StrAppend(text, NameOf(type.scalar), " ", ShapeText(type.shape));
  };
  return absl::InvalidArgumentError(absl::StrCat(status.message(), " (in a ", op::NameOf(op),
                                                 " of ", absl::StrJoin(inputs, ", ", describe),
                                                 ")"));
}

}  // namespace ingot
