#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite/tensors.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/value_type.h"

// Element-wise operators and reductions.
namespace ingot::tflite {
namespace {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.
using schema::Activation;
using Code = schema::Builtin;

template <Activation kActivation>
Results Activated(Node& node) {
  return Activate(node[0], kActivation);
}

template <MapOp kOp, typename Options>
Results Arithmetic(Node& node) {
  return Activate(Map(kOp, node[0], node[1]), node.Options<Options>().activation());
}

Value SquaredDifference(Value x, Value y) { return Square(x - y); }
Value UnitElu(Value x) { return Elu(x, 1); }
Value Relu0To1(Value x) { return Clamp(x, 0, 1); }

Results ImportLeakyRelu(Node& node) {
  return LeakyRelu(node[0], node.Options<schema::LeakyReluOptions>().alpha());
}

Results ImportGelu(Node& node) {
  return Gelu(node[0], node.Options<schema::GeluOptions>().approximate());
}

Results ImportCast(Node& node) { return node.Raw(0).Cast(node.OutputType()); }

// A condition of rank 1 picks whole rows.
Results ImportSelect(Node& node) {
  const Value condition = node[0].rank() == 1 ? node[0].Along(0, node[1].rank()) : node[0];
  return Select(condition, node[1], node[2]);
}

Results ImportFakeQuant(Node& node) {
  const auto& options = node.Options<schema::FakeQuantOptions>();
  if (!node.Require(options.bits() >= 2 && options.bits() <= 16, "the bit count is out of range")) {
    return node.Failed();
  }
  const float low = options.narrow_range() ? 1 : 0;
  const auto high = static_cast<float>((1 << options.bits()) - 1);
  const float scale = (options.max() - options.min()) / (high - low);
  const float zero = std::round(std::clamp(low - options.min() / scale, low, high));
  return (Floor(Clamp(node[0] / scale + zero, low, high) + 0.5) - zero) * scale;
}

Results ImportBucketize(Node& node) {
  std::vector<float> bounds = ToVector(node.Options<schema::BucketizeOptions>().boundaries());
  const Shape shape = {static_cast<int64_t>(bounds.size())};
  const Value passed = LessEqual(node.graph().Constant(Tensor::OfFloats(shape, std::move(bounds))),
                                 Unsqueeze(node[0].Float(), {-1}));
  return Sum(passed.Cast(ScalarType::kInt32), {-1}, false);
}

template <op::Combine kCombine>
Results Reduction(Node& node) {
  return Reduce(node[0], kCombine, node[1].Ints(),
                node.Options<schema::ReducerOptions>().keep_rank());
}

Results ImportMean(Node& node) {
  return Mean(node[0], node[1].Ints(), node.Options<schema::ReducerOptions>().keep_rank());
}

template <bool kLargest>
Results ArgBest(Node& node) {
  const int64_t axis = node[1].Int();
  return Squeeze(TopK(node[0], axis, 1, kLargest)[1], {axis});
}

Results ImportTopK(Node& node) {
  return TopK(node[0], -1, node[1].AsCount(node[0].size(-1)), true);
}

Results ImportCumsum(Node& node) {
  const auto& options = node.Options<schema::CumsumOptions>();
  return CumulativeSum(node[0], node[1].Int(), options.exclusive(), options.reverse());
}

// Rows with a negative segment are dropped.
Value CombineSegments(Value data, Value segments, const Size& count, op::Combine combine) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const double empty = std::clamp(op::IdentityOf(combine, data.scalar()), -kLargest, kLargest);
  const Value start =
      data.graph().Filled({data.scalar(), Join({{count}, data.sizes(segments.rank())})}, empty);
  const Value rows = Select(Less(segments, 0), count, segments);
  return ScatterNd(start, rows.Along(0, 2), data, {.replaces = false, .combine = combine});
}

template <op::Combine kCombine>
Results UnsortedSegments(Node& node) {
  return CombineSegments(node[0], node[1], node[2].AsSize(), kCombine);
}

Results ImportSegmentSum(Node& node) {
  const Value last = Reduce(node[1].Pad({1}, {0}, op::Border::kFill, -1), op::Combine::kMax, {0});
  return CombineSegments(node[0], node[1], (last + 1).AsCount(node[1].count()), op::Combine::kSum);
}

constexpr Operator kOperators[] = {
    {Code::ABS, Unary<MapOp::kAbs>},
    {Code::ADD, Arithmetic<MapOp::kAdd, schema::AddOptions>},
    {Code::ADD_N, Variadic<MapOp::kAdd>},
    {Code::ARG_MAX, ArgBest<true>},
    {Code::ARG_MIN, ArgBest<false>},
    {Code::ATAN2, Binary<MapOp::kAtan2>},
    {Code::BITWISE_XOR, Binary<MapOp::kXor>},
    {Code::BUCKETIZE, ImportBucketize},
    {Code::CAST, ImportCast},
    {Code::CEIL, Unary<MapOp::kCeil>},
    {Code::COS, Unary<MapOp::kCos>},
    {Code::CUMSUM, ImportCumsum},
    {Code::DENSIFY, Identity},
    {Code::DEQUANTIZE, Identity},
    {Code::DIV, Arithmetic<MapOp::kDivide, schema::DivOptions>},
    {Code::ELU, Unary<UnitElu>},
    {Code::EQUAL, Binary<Equal>},
    {Code::EXP, Unary<MapOp::kExp>},
    {Code::FAKE_QUANT, ImportFakeQuant},
    {Code::FLOOR, Unary<MapOp::kFloor>},
    {Code::FLOOR_DIV, Binary<FloorDivide>},
    {Code::FLOOR_MOD, Binary<FloorRemainder>},
    {Code::GELU, ImportGelu},
    {Code::GREATER, Binary<Greater>},
    {Code::GREATER_EQUAL, Binary<GreaterEqual>},
    {Code::HARD_SWISH, Unary<HardSwish>},
    {Code::LEAKY_RELU, ImportLeakyRelu},
    {Code::LESS, Binary<Less>},
    {Code::LESS_EQUAL, Binary<LessEqual>},
    {Code::LOG, Unary<MapOp::kLog>},
    {Code::LOGICAL_AND, Binary<MapOp::kAnd>},
    {Code::LOGICAL_NOT, Unary<Not>},
    {Code::LOGICAL_OR, Binary<MapOp::kOr>},
    {Code::LOGISTIC, Unary<MapOp::kSigmoid>},
    {Code::MAXIMUM, Binary<MapOp::kMax>},
    {Code::MEAN, ImportMean},
    {Code::MINIMUM, Binary<MapOp::kMin>},
    {Code::MUL, Arithmetic<MapOp::kMultiply, schema::MulOptions>},
    {Code::NEG, Unary<MapOp::kNegate>},
    {Code::NOT_EQUAL, Binary<NotEqual>},
    {Code::POW, Binary<MapOp::kPower>},
    {Code::PRELU, Binary<LeakyRelu>},
    {Code::QUANTIZE, Identity},
    {Code::REDUCE_ALL, Reduction<op::Combine::kMin>},
    {Code::REDUCE_ANY, Reduction<op::Combine::kMax>},
    {Code::REDUCE_MAX, Reduction<op::Combine::kMax>},
    {Code::REDUCE_MIN, Reduction<op::Combine::kMin>},
    {Code::REDUCE_PROD, Reduction<op::Combine::kProduct>},
    {Code::RELU, Activated<Activation::RELU>},
    {Code::RELU6, Activated<Activation::RELU6>},
    {Code::RELU_0_TO_1, Unary<Relu0To1>},
    {Code::RELU_N1_TO_1, Activated<Activation::RELU_N1_TO_1>},
    {Code::RIGHT_SHIFT, Binary<MapOp::kShiftRight>},
    {Code::ROUND, Unary<MapOp::kRound>},
    {Code::RSQRT, Unary<MapOp::kRsqrt>},
    {Code::SEGMENT_SUM, ImportSegmentSum},
    {Code::SELECT, ImportSelect},
    {Code::SELECT_V2, Where},
    {Code::SIGN, Unary<MapOp::kSign>},
    {Code::SIN, Unary<MapOp::kSin>},
    {Code::SQRT, Unary<MapOp::kSqrt>},
    {Code::SQUARE, Unary<Square>},
    {Code::SQUARED_DIFFERENCE, Binary<SquaredDifference>},
    {Code::SUB, Arithmetic<MapOp::kSubtract, schema::SubOptions>},
    {Code::SUM, Reduction<op::Combine::kSum>},
    {Code::TANH, Unary<MapOp::kTanh>},
    {Code::TOPK_V2, ImportTopK},
    {Code::UNSORTED_SEGMENT_MAX, UnsortedSegments<op::Combine::kMax>},
    {Code::UNSORTED_SEGMENT_MIN, UnsortedSegments<op::Combine::kMin>},
    {Code::UNSORTED_SEGMENT_PROD, UnsortedSegments<op::Combine::kProduct>},
    {Code::UNSORTED_SEGMENT_SUM, UnsortedSegments<op::Combine::kSum>},
};

}  // namespace

Value Activate(Value x, Activation activation) {
  switch (activation) {
    case Activation::NONE:
      return x;
    case Activation::RELU:
      return Relu(x);
    case Activation::RELU_N1_TO_1:
      return Clamp(x, -1, 1);
    case Activation::RELU6:
      return Clamp(x, 0, 6);
    case Activation::TANH:
      return Tanh(x);
    default:
      return x.graph().Refuse(absl::StrCat("the fused activation ", static_cast<int>(activation)));
  }
}

absl::Span<const Operator> MathOperators() { return kOperators; }

}  // namespace ingot::tflite
