#include "gpu/common/ir/type_check.h"

#include <algorithm>
#include <cstdint>
#include <string>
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

using Inputs = absl::Span<const TensorType>;
using Result = absl::StatusOr<TensorType>;

absl::Status Require(bool condition, absl::string_view problem) {
  return condition ? absl::OkStatus() : absl::InvalidArgumentError(problem);
}

bool IsIndex(int64_t index, int64_t size) { return index >= 0 && index < size; }
bool IsBounded(int64_t value) { return value >= -kMaxElements && value <= kMaxElements; }
bool IsPositive(int64_t value) { return value > 0 && value <= kMaxElements; }
bool IsInteger(ScalarType type) { return !IsFloat(type) && type != ScalarType::kBool; }

absl::Status CheckCount(Inputs inputs, size_t count) {
  return Require(inputs.size() == count, "the number of inputs is wrong");
}

// For the primitives that compute on `count` inputs of one rank, along ascending axes.
absl::Status CheckAlong(Inputs inputs, size_t count, const std::vector<int>& axes) {
  RETURN_IF_ERROR(CheckCount(inputs, count));
  for (const TensorType& input : inputs) {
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
  for (const TensorType& input : inputs) {
    RETURN_IF_ERROR(Require(input.scalar == type, "the types differ"));
  }
  return Require(type == ScalarType::kFloat32 || type == ScalarType::kInt32,
                 "the type must be float32 or int32");
}

Shape WithSize(Shape shape, int axis, int64_t size) {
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

absl::StatusOr<int64_t> WindowCount(const op::Window& window, int64_t size, bool transposed) {
  RETURN_IF_ERROR(Require(IsPositive(window.size) && IsPositive(window.stride) &&
                              IsPositive(window.dilation) && IsPositive(window.span()),
                          "a window's size, stride or dilation is out of range"));
  RETURN_IF_ERROR(Require(IsBounded(window.pad_before) && IsBounded(window.pad_after) &&
                              (transposed || std::min(window.pad_before, window.pad_after) >= 0),
                          "the padding is out of range"));
  const int64_t padding = window.pad_before + window.pad_after;
  if (transposed) return (size - 1) * window.stride + window.span() - padding;
  RETURN_IF_ERROR(Require(size + padding >= window.span(), "a window is larger than the input"));
  return (size + padding - window.span()) / window.stride + 1;
}

Result InferConvolution(const op::Conv& conv, Inputs inputs, bool transposed) {
  RETURN_IF_ERROR(CheckAlong(inputs.first(inputs.size() == 3 ? 2 : inputs.size()), 2, {0, 1}));
  RETURN_IF_ERROR(CheckFactors(inputs));
  TensorType result = inputs[0];
  const Shape& weights = inputs[1].shape;
  const int channels = conv.channel_axis;
  RETURN_IF_ERROR(Require(channels == 1 || channels == result.rank() - 1,
                          "channels must be on axis 1 or the last"));
  RETURN_IF_ERROR(Require(IsPositive(conv.groups) && weights[0] % conv.groups == 0 &&
                              weights[channels] * conv.groups == result.shape[channels],
                          "the weights do not match the channels and groups"));
  RETURN_IF_ERROR(Require(inputs.size() == 2 || inputs[2].shape == Shape{weights[0]},
                          "the bias does not match the channels"));
  const std::vector<int> axes = op::WindowedAxes(result.rank(), channels);
  RETURN_IF_ERROR(Require(conv.windows.size() == axes.size(), "the windows do not match the rank"));
  result.shape[channels] = weights[0];
  for (int i = 0; i < axes.size(); ++i) {
    int64_t& size = result.shape[axes[i]];
    RETURN_IF_ERROR(
        Require(conv.windows[i].size == weights[axes[i]], "a window does not match the weights"));
    ASSIGN_OR_RETURN(size, WindowCount(conv.windows[i], size, transposed));
  }
  return result;
}

Result Infer(const op::Input& input, Inputs inputs) {
  RETURN_IF_ERROR(CheckCount(inputs, 0));
  return input.type;
}

Result Infer(const op::Constant& constant, Inputs inputs) {
  RETURN_IF_ERROR(CheckCount(inputs, 0));
  const Tensor& tensor = constant.tensor;
  RETURN_IF_ERROR(CheckShape(tensor.shape()));
  RETURN_IF_ERROR(Require(tensor.is_deferred() || tensor.bytes().size() == tensor.type().bytes(),
                          "the data does not match the shape"));
  return tensor.type();
}

Result Infer(const op::Quantized& weights, Inputs inputs) {
  RETURN_IF_ERROR(CheckCount(inputs, 0));
  const Shape& shape = weights.codes.shape();
  RETURN_IF_ERROR(Require(
      weights.codes.type().scalar == ScalarType::kUint8 && (weights.bits == 4 || weights.bits == 8),
      "the codes must be uint8, of four or eight bits"));
  RETURN_IF_ERROR(Require(weights.block.size() == shape.size() &&
                              std::all_of(weights.block.begin(), weights.block.end(), IsPositive),
                          "the block does not match the codes"));
  const TensorType table = {ScalarType::kFloat32, op::BlockCounts(shape, weights.block)};
  RETURN_IF_ERROR(Require(weights.zeros.type() == table && weights.scales.type() == table,
                          "the zeros and scales do not match the blocks"));
  return TensorType{weights.scalar, shape};
}

Result Infer(const op::Map& map, Inputs inputs) {
  const absl::Span<const Term> terms = map.expression;
  RETURN_IF_ERROR(Require(!terms.empty(), "the expression is empty"));
  for (size_t i = 0; i < terms.size(); ++i) {
    RETURN_IF_ERROR(CheckTerm(terms[i], terms.first(i), inputs));
  }
  TensorType result{terms.back().type};
  for (const TensorType& input : inputs) {
    RETURN_IF_ERROR(Require(input.rank() == inputs[0].rank(), "the ranks differ"));
    ASSIGN_OR_RETURN(result.shape, BroadcastShapes(result.shape, input.shape));
  }
  return result;
}

Result Infer(const op::View& view, Inputs inputs) {
  RETURN_IF_ERROR(CheckCount(inputs, 1));
  RETURN_IF_ERROR(Require(view.start.size() == inputs[0].rank() &&
                              std::all_of(view.start.begin(), view.start.end(), IsBounded),
                          "the start is out of range"));
  TensorType result{inputs[0].scalar};
  for (const op::View::Axis& axis : view.axes) {
    RETURN_IF_ERROR(
        Require(axis.source == op::View::kNoSource || IsIndex(axis.source, inputs[0].rank()),
                "an axis is out of range"));
    RETURN_IF_ERROR(Require(IsBounded(axis.size) && IsBounded(axis.step) &&
                                IsBounded(axis.step * std::max<int64_t>(axis.size - 1, 0)),
                            "a size or step is out of range"));
    result.shape.push_back(axis.size);
  }
  return result;
}

Result Infer(const op::Reshape& reshape, Inputs inputs) {
  RETURN_IF_ERROR(CheckCount(inputs, 1));
  RETURN_IF_ERROR(CheckShape(reshape.shape));
  if (ElementCount(reshape.shape) != ElementCount(inputs[0].shape)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the elements do not fill the shape ", ShapeText(reshape.shape)));
  }
  return TensorType{inputs[0].scalar, reshape.shape};
}

Result Infer(const op::Concat& concat, Inputs inputs) {
  RETURN_IF_ERROR(Require(!inputs.empty(), "there are no inputs"));
  TensorType result = inputs[0];
  const int axis = concat.axis;
  RETURN_IF_ERROR(Require(IsIndex(axis, result.rank()), "the axis is out of range"));
  for (const TensorType& input : inputs.subspan(1)) {
    RETURN_IF_ERROR(Require(input.scalar == result.scalar, "the types differ"));
    RETURN_IF_ERROR(Require(input.rank() == result.rank() &&
                                WithSize(input.shape, axis, result.shape[axis]) == result.shape,
                            "the shapes differ on another axis"));
    result.shape[axis] += input.shape[axis];
  }
  return result;
}

Result Infer(const op::Gather& gather, Inputs inputs) {
  RETURN_IF_ERROR(CheckAlong(inputs, 2, {gather.axis}));
  RETURN_IF_ERROR(Require(IsInteger(inputs[1].scalar), "the indices must be integers"));
  ASSIGN_OR_RETURN(Shape shape,
                   BroadcastShapes(WithSize(inputs[0].shape, gather.axis, 1), inputs[1].shape));
  return TensorType{inputs[0].scalar, shape};
}

Result Infer(const op::Scatter& scatter, Inputs inputs) {
  RETURN_IF_ERROR(CheckAlong(inputs, 3, {scatter.axis}));
  const TensorType& updates = inputs[2];
  RETURN_IF_ERROR(Require(IsInteger(inputs[1].scalar), "the indices must be integers"));
  RETURN_IF_ERROR(Require(updates.scalar == inputs[0].scalar, "the types differ"));
  ASSIGN_OR_RETURN(Shape shape, BroadcastShapes(inputs[1].shape, updates.shape));
  RETURN_IF_ERROR(Require(shape == updates.shape && WithSize(shape, scatter.axis, 1) ==
                                                        WithSize(inputs[0].shape, scatter.axis, 1),
                          "the updates do not match the data and indices"));
  return inputs[0];
}

Result Infer(const op::Reduce& reduce, Inputs inputs) {
  RETURN_IF_ERROR(CheckAlong(inputs, 1, reduce.axes));
  TensorType result = inputs[0];
  for (int axis : reduce.axes) result.shape[axis] = 1;
  return result;
}

Result Infer(const op::Scan& scan, Inputs inputs) {
  RETURN_IF_ERROR(CheckAlong(inputs, 1, {scan.axis}));
  return inputs[0];
}

Result Infer(const op::TopK& top, Inputs inputs) {
  RETURN_IF_ERROR(CheckAlong(inputs, 1, {top.axis}));
  RETURN_IF_ERROR(
      Require(IsIndex(top.count, inputs[0].shape[top.axis] + 1), "the count is out of range"));
  return TensorType{ScalarType::kInt32, WithSize(inputs[0].shape, top.axis, top.count)};
}

Result Infer(const op::Conv& conv, Inputs inputs) { return InferConvolution(conv, inputs, false); }

Result Infer(const op::ConvTranspose& conv, Inputs inputs) {
  return InferConvolution({conv.channel_axis, conv.windows, conv.groups}, inputs, true);
}

Result Infer(const op::MatMul&, Inputs inputs) {
  RETURN_IF_ERROR(CheckAlong(inputs, 2, {0, 1}));
  RETURN_IF_ERROR(CheckFactors(inputs));
  const int columns = inputs[0].rank() - 1;
  const int rows = columns - 1;
  RETURN_IF_ERROR(
      Require(inputs[0].shape[columns] == inputs[1].shape[rows], "the inner sizes differ"));
  ASSIGN_OR_RETURN(Shape shape, BroadcastShapes(WithSize(inputs[0].shape, columns, 1),
                                                WithSize(inputs[1].shape, rows, 1)));
  return TensorType{inputs[0].scalar, shape};
}

Result Infer(const op::Pool& pool, Inputs inputs) {
  RETURN_IF_ERROR(CheckAlong(inputs, 1, {}));
  if (pool.kind == op::Pool::Kind::kAverage) RETURN_IF_ERROR(SameFloats(inputs, {}).status());
  TensorType result = inputs[0];
  RETURN_IF_ERROR(
      Require(pool.windows.size() == result.rank(), "the windows do not match the rank"));
  Shape window;
  for (int axis = 0; axis < result.rank(); ++axis) {
    int64_t& size = result.shape[axis];
    ASSIGN_OR_RETURN(size, WindowCount(pool.windows[axis], size, false));
    window.push_back(pool.windows[axis].size);
  }
  RETURN_IF_ERROR(CheckShape(window));
  return result;
}

Result Infer(const op::Resample& resample, Inputs inputs) {
  std::vector<int> axes;
  for (const op::Resample::Axis& axis : resample.axes) axes.push_back(axis.axis);
  ASSIGN_OR_RETURN(TensorType result, SameFloats(inputs, axes));
  for (const op::Resample::Axis& axis : resample.axes) {
    RETURN_IF_ERROR(Require(axis.taps > 0 && axis.indices.size() % axis.taps == 0 &&
                                axis.indices.size() == axis.weights.size(),
                            "the tables do not match the taps"));
    for (int32_t index : axis.indices) {
      RETURN_IF_ERROR(Require(IsIndex(index, result.shape[axis.axis]), "a tap is outside"));
    }
    result.shape[axis.axis] = static_cast<int64_t>(axis.indices.size()) / axis.taps;
  }
  return result;
}

Result Infer(const op::Softmax& softmax, Inputs inputs) {
  return SameFloats(inputs, {softmax.axis});
}

Result Infer(const op::Norm& norm, Inputs inputs) { return SameFloats(inputs, norm.axes); }

}  // namespace

absl::Status CheckShape(const Shape& shape) {
  if (shape.size() > kMaxRank) {
    return absl::InvalidArgumentError(
        absl::StrCat("a rank of ", shape.size(), " exceeds the limit of ", kMaxRank));
  }
  int64_t count = 1;
  for (int64_t size : shape) {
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

absl::StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  auto size = result.end() - static_cast<int>(shorter.size());
  for (int64_t other : shorter) {
    RETURN_IF_ERROR(
        Require(*size == other || *size == 1 || other == 1, "the shapes do not broadcast"));
    if (*size == 1) *size = other;
    ++size;
  }
  return result;
}

absl::StatusOr<TensorType> ResultType(const op::Any& op, absl::Span<const TensorType> inputs) {
  Result result = std::visit([&](const auto& primitive) { return Infer(primitive, inputs); }, op);
  const absl::Status status = result.ok() ? CheckShape(result->shape) : result.status();
  if (status.ok()) return result;
  if (inputs.empty()) return status;
  const auto describe = [](std::string* text, const TensorType& type) {
    absl::StrAppend(text, NameOf(type.scalar), " ", ShapeText(type.shape));
  };
  return absl::InvalidArgumentError(absl::StrCat(status.message(), " (in a ", op::NameOf(op),
                                                 " of ", absl::StrJoin(inputs, ", ", describe),
                                                 ")"));
}

}  // namespace ingot
