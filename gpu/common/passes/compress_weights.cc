#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/parallel.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/scalar.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// Smaller tensors save little, and are often a model's most sensitive.
constexpr int64_t kLeastElements = 1024;
constexpr int64_t kLeastChannelElements = 8;
constexpr int64_t kInt4Block = 32;
constexpr int64_t kBlocksForThread = 1024;
constexpr double kShareKeptInEightBits = 0.07;

// How an operator uses its weights.
struct Use {
  int input = 1;
  std::vector<int> shared_axes;  // One output channel, or one row of a table, spans these.
  int depth_axis = 0;            // Blocks of int4 run along this one of them.
};

std::optional<Use> UseOf(const Graph& graph, const Node& node) {
  const int rank = node.type.rank();
  if (node.Is<op::MatMul>()) {
    const bool is_left = graph[node.inputs[0]].Is<op::Constant>();
    const int depth_axis = is_left ? rank - 1 : rank - 2;
    return Use{.input = is_left ? 0 : 1, .shared_axes = {depth_axis}, .depth_axis = depth_axis};
  }
  if (node.Is<op::Recurrent>())
    return Use{.input = op::Recurrent::kWeights, .shared_axes = {1}, .depth_axis = 1};
  if (const auto* gather = node.As<op::Gather>()) {
    // Only a lookup of whole rows is an embedding.
    if (gather->axis == rank - 1 || graph[node.inputs[1]].type.shape.back() != 1)
      return std::nullopt;
    return Use{.input = 0, .shared_axes = {rank - 1}, .depth_axis = rank - 1};
  }
  const auto* conv = node.As<op::Conv>();
  const auto* transposed = node.As<op::ConvTranspose>();
  if (conv == nullptr && transposed == nullptr) return std::nullopt;
  Use use = {.input = 1,
             .shared_axes = std::vector<int>(rank - 1),
             .depth_axis = conv ? conv->channel_axis : transposed->channel_axis};
  std::iota(use.shared_axes.begin(), use.shared_axes.end(), 1);
  return use;
}

// Adding 1.5 * 2^23 leaves a float no digits for a fraction.
float StepsOf(float value, float inverse_scale, float lowest, float highest) {
  constexpr float kRounder = 12582912;
  return std::min(std::max(value * inverse_scale, lowest), highest) + kRounder - kRounder;
}

// Sixteen levels are few, so it pays to search: the extreme weight goes near the level -8, which
// has no opposite, and the scale is then fitted to the levels that the weights have got.
float Int4Scale(absl::Span<const float> weights, float extreme) {
  constexpr std::array<float, 8> kLevels = {-7, -7.3f, -7.6f, -7.9f, -8.2f, -8.5f, -8.8f, -9.2f};
  std::array<float, kLevels.size()> products = {};
  std::array<float, kLevels.size()> squares = {};
  for (const float weight : weights) {
    const float share = weight / extreme;
    for (int i = 0; i < kLevels.size(); ++i) {
      const float steps = StepsOf(share, kLevels[i], -8, 7);
      products[i] += steps * share;
      squares[i] += steps * steps;
    }
  }
  int best = 0;
  for (int i = 1; i < kLevels.size(); ++i) {
    if (products[i] * products[i] * squares[best] > products[best] * products[best] * squares[i]) {
      best = i;
    }
  }
  return extreme * (products[best] / squares[best]);
}

// Gives the scale, which is a bfloat16 so that it takes two bytes on the device.
float QuantizeBlock(absl::Span<const float> weights, int bits, uint8_t* codes) {
  const float extreme = *std::max_element(
      weights.begin(), weights.end(), [](float a, float b) { return std::abs(a) < std::abs(b); });
  const auto zero = static_cast<float>(1 << (bits - 1));
  float scale = 0;
  if (std::isnormal(extreme / 256)) {
    scale = RoundedToBfloat16(bits == 4 ? Int4Scale(weights, extreme) : std::abs(extreme) / 126.5f);
  }
  const float inverse = scale == 0 ? 0 : 1 / scale;
  for (const float weight : weights) {
    *codes++ = static_cast<uint8_t>(StepsOf(weight, inverse, -zero, zero - 1) + zero);
  }
  return scale;
}

Tensor Transposed(const Tensor& tensor, const std::vector<int>& order) {
  if (std::is_sorted(order.begin(), order.end())) return tensor;
  return ViewLater(op::TransposingView(tensor.shape(), order), tensor);
}

// A block spans whole axes, or a part of one.
std::optional<op::Quantized> Quantize(const Tensor& weights, const Shape& block, int bits) {
  std::vector<int> order(block.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin(), order.end(), [&](int axis) { return block[axis] == 1; });
  std::vector<int> back(order.size());
  Shape counts;
  int64_t row = 1;
  for (int i = 0; i < order.size(); ++i) {
    back[order[i]] = i;
    counts.push_back(DivideRoundUp(weights.shape()[order[i]], block[order[i]]));
    if (block[order[i]] > 1) row *= weights.shape()[order[i]];
  }
  const Tensor rows = Transposed(weights, order).Loaded();
  const absl::Span<const float> values = rows.values<float>();
  if (!std::all_of(values.begin(), values.end(), [](float x) { return std::isfinite(x); })) {
    return std::nullopt;
  }

  const int64_t length = ElementCount(block);
  const int64_t blocks_in_row = DivideRoundUp(row, length);
  const int64_t blocks = ElementCount(counts);
  std::vector<uint8_t> codes(values.size());
  std::vector<float> scales(blocks);
  const auto parts = static_cast<int>(DivideRoundUp(blocks, kBlocksForThread));
  ParallelFor(parts, ProcessorCount(), [&](int part) {
    const int64_t first = part * kBlocksForThread;
    for (int64_t i = first; i < std::min(first + kBlocksForThread, blocks); ++i) {
      const int64_t in_row = i % blocks_in_row * length;
      const int64_t start = i / blocks_in_row * row + in_row;
      scales[i] =
          QuantizeBlock(values.subspan(start, std::min(length, row - in_row)), bits, &codes[start]);
    }
    return absl::OkStatus();
  }).IgnoreError();

  const Tensor zeros =
      Tensor::OfFloats(counts, std::vector<float>(blocks, static_cast<float>(1 << (bits - 1))));
  return op::Quantized{
      .bits = bits,
      .codes = Transposed({{.scalar = ScalarType::kUint8, .shape = rows.shape()},
                           SharedBytes::Own(std::move(codes))},
                          back),
      .block = block,
      .zeros = Transposed(zeros, back).Loaded(),
      .scales = Transposed(Tensor::OfFloats(counts, std::move(scales)), back).Loaded()};
}

std::optional<op::Quantized> Compressed(const Tensor& weights, const Use& use, int bits) {
  const Shape& shape = weights.shape();
  Shape channel(shape.size(), 1);
  for (const int axis : use.shared_axes) channel[axis] = shape[axis];
  if (weights.type().scalar != ScalarType::kFloat32 || weights.size() < kLeastElements ||
      ElementCount(channel) < kLeastChannelElements) {
    return std::nullopt;
  }
  // The blocks of a convolution must not straddle its taps.
  const int64_t depth = shape[use.depth_axis];
  const int64_t length =
      ElementCount(channel) == depth ? std::min(depth, kInt4Block) : std::gcd(depth, kInt4Block);
  if (bits == 8 || length < kInt4Block / 2) return Quantize(weights, channel, 8);
  Shape block(shape.size(), 1);
  block[use.depth_axis] = length;
  return Quantize(weights, block, 4);
}

// A model's smallest layers cause most of int4's error, and eight bits cost little there. Gives the
// size up to which weights, all together, are a small share of the model's.
int64_t LargestInEightBits(const Graph& graph) {
  std::set<ValueId> seen;
  std::map<int64_t, double> elements_by_size;
  double all = 0;
  for (const Node& node : graph.nodes) {
    const std::optional<Use> use = UseOf(graph, node);
    if (!use || !seen.insert(node.inputs[use->input]).second) continue;
    const Node& weights = graph[node.inputs[use->input]];
    const int64_t size = weights.Is<op::Constant>() ? ElementCount(weights.type.shape.value()) : 0;
    elements_by_size[size] += static_cast<double>(size);
    all += static_cast<double>(size);
  }
  int64_t largest = 0;
  double left = kShareKeptInEightBits * all;
  for (const auto& [size, elements] : elements_by_size) {
    left -= elements;
    if (left >= 0) largest = size;
  }
  return largest;
}

}  // namespace

std::map<ValueId, CompressedInput> CompressInputs(const Graph& graph, int bits) {
  const int64_t largest_in_eight_bits = LargestInEightBits(graph);
  std::map<std::tuple<ValueId, std::vector<int>, int>, std::optional<op::Quantized>> known;
  std::map<ValueId, CompressedInput> compressed;
  for (ValueId user = 0; user < graph.size(); ++user) {
    const Node& node = graph[user];
    const std::optional<Use> use = UseOf(graph, node);
    const auto* weights = use ? graph[node.inputs[use->input]].As<op::Constant>() : nullptr;
    if (weights == nullptr) continue;
    const int own_bits = std::max(weights->tensor.size() <= largest_in_eight_bits ? 8 : bits,
                                  graph.origins[node.origin].least_weight_bits);
    if (own_bits > 8) continue;
    const auto [entry, is_new] =
        known.try_emplace({node.inputs[use->input], use->shared_axes, own_bits});
    if (is_new) entry->second = Compressed(weights->tensor, *use, own_bits);
    if (entry->second) compressed[user] = {.input = use->input, .quantized = *entry->second};
  }
  return compressed;
}

absl::StatusOr<Graph> CompressWeights(const Graph& graph, int bits) {
  ASSIGN_OR_RETURN(const Graph folded, FoldConstants(graph));
  const std::map<ValueId, CompressedInput> compressed = CompressInputs(folded, bits);
  std::map<const void*, ValueId> added;
  return Rewrite(folded, [&](Builder& builder, Node node, ValueId old) {
    if (const auto found = compressed.find(old); found != compressed.end()) {
      const auto& [input, quantized] = found->second;
      const auto [entry, is_new] = added.try_emplace(quantized.codes.identity());
      if (is_new) entry->second = builder.Add(quantized, {});
      node.inputs[input] = entry->second;
    }
    return Keep(builder, node);
  });
}

}  // namespace ingot
