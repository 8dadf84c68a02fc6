#include "gpu/common/passes/byte_product.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"

namespace ingot {
namespace {

// Fewer rows wait for their weights alone, and have a kernel that streams those.
constexpr int64_t kFewestRows = 9;
// Kernels multiply this many bytes at a time, or more.
constexpr int64_t kLeastDepth = 16;
// So many products of two differences of bytes fit an int32.
constexpr int64_t kMostDepth = 1 << 15;

constexpr int kMiddleCode = 128;

// Weights are [outer, depth, inner]. The channels count through the first and the last.
struct Columns {
  template <typename Visit>
  void ForEach(const Tensor& codes, Visit visit) const {
    const uint8_t* code = codes.values<uint8_t>().data();
    for (int64_t row = 0; row < outer * depth; ++row) {
      const int64_t first = row / depth * inner;
      for (int64_t i = 0; i < inner; ++i) visit(*code++, first + i);
    }
  }

  std::vector<double> Spread(const Tensor& table, const Shape& block) const {
    std::vector<double> entries;
    for (int64_t i = 0; i < outer * inner; ++i) {
      entries.push_back(table.DoubleAt(i / inner / block.front() * table.shape().back() +
                                       i % inner / block.back()));
    }
    return entries;
  }

  int64_t outer = 1;
  int64_t depth = 1;
  int64_t inner = 1;
};

bool Gains(const Node& product, int64_t depth) {
  if (product.Is<op::Conv>()) return true;
  return depth >= kLeastDepth && depth <= kMostDepth &&
         (product.type.shape[1].max() >= kFewestRows || !IsFloat(product.type.scalar));
}

Tensor SignedWeights(const Tensor& codes, const Columns& columns, const std::vector<int>& zeros) {
  return codes.Derived({.scalar = ScalarType::kInt8, .shape = codes.shape()},
                       [=](const Tensor& loaded) {
                         std::vector<int8_t> steps(loaded.size());
                         int8_t* next = steps.data();
                         columns.ForEach(loaded, [&](int code, int64_t channel) {
                           *next++ = static_cast<int8_t>(code - zeros[channel]);
                         });
                         return SharedBytes::Own(std::move(steps));
                       });
}

}  // namespace

std::optional<ByteProduct> AddByteProduct(Builder& builder, const Node& product, ValueId codes) {
  const Node right = builder.node(product.inputs[1]);
  const auto* weights = right.As<op::Quantized>();
  if (weights == nullptr || weights->bits != 8) return std::nullopt;
  const Shape shape = right.type.shape.value();
  const Columns columns = {.outer = shape.front(),
                           .depth = ElementCount(shape) / (shape.front() * shape.back()),
                           .inner = shape.back()};
  const Shape& blocks = weights->scales.shape();
  if (ElementCount(blocks) != blocks.front() * blocks.back() || !Gains(product, columns.depth))
    return std::nullopt;

  const std::vector<double> stated = columns.Spread(weights->zeros, weights->block);
  const auto is_code = [](double zero) {
    return zero >= 0 && zero <= 255 && zero == static_cast<int>(zero);
  };
  if (!std::ranges::all_of(stated, is_code)) return std::nullopt;
  std::vector<int> zeros(stated.begin(), stated.end());
  std::vector<int> totals(zeros.size());
  bool steps_fit = true;
  columns.ForEach(weights->codes.Loaded(), [&](int code, int64_t channel) {
    const int step = code - zeros[channel];
    totals[channel] += step;
    steps_fit &= step == static_cast<int8_t>(step);
  });
  // The correction below would double a depthwise convolution's work.
  if (!steps_fit && product.Is<op::Conv>()) return std::nullopt;

  const Shape channels = product.Is<op::Conv>() ? Shape{1, 1, 1, columns.outer}
                                                : Shape{columns.outer, 1, columns.inner};
  // Steps of nine bits are counted from the middle code instead. What that adds to a sum is a
  // multiple of its row's total.
  std::optional<ValueId> row_totals;
  std::vector<double> shifts;
  if (!steps_fit) {
    for (int& zero : zeros) shifts.push_back(std::exchange(zero, kMiddleCode) - kMiddleCode);
    const Tensor ones =
        Tensor::OfDoubles({.scalar = ScalarType::kInt8, .shape = {columns.outer, columns.depth, 1}},
                          std::vector<double>(columns.outer * columns.depth, 1));
    row_totals = builder.Add(product.op, {codes, builder.Constant(ones)});
  }
  ValueId sums = builder.Add(
      product.op, {codes, builder.Constant(SignedWeights(weights->codes, columns, zeros))});
  if (row_totals) {
    const ValueId shift = Channels::Of(channels, shifts).AddTo(builder, ScalarType::kInt32);
    const ValueId excess =
        builder.Map(MapOp::kMultiply, {builder.Broadcast(*row_totals, product.type.shape), shift});
    sums = builder.Map(MapOp::kSubtract, {sums, excess});
  }
  return ByteProduct{
      .sums = sums,
      .totals = Channels::Of(channels, {totals.begin(), totals.end()}),
      .scale = Channels::Of(channels, columns.Spread(weights->scales, weights->block))};
}

}  // namespace ingot
