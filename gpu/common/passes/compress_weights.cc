#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/pages.h"
#include "gpu/common/base/parallel.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/ir/scalar.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// Smaller tensors save little, and are often a model's most sensitive.
constexpr int64_t kLeastElements = 1024;
constexpr int64_t kLeastChannelElements = 8;
constexpr int64_t kInt4Block = 32;
constexpr int64_t kGrainElements = 1 << 16;  // That a thread takes at a time.
constexpr int64_t kBlocksAbreast = 64;       // Neighbours in memory, which are read together.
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

// Compilers leave the comparisons below scalar, as those could trap.
constexpr int kWidth = 4;
using Floats [[gnu::vector_size(kWidth * sizeof(float))]] = float;

// Adding 1.5 * 2^23 leaves a float no digits for a fraction.
template <typename Number>
Number StepsOf(float value, Number inverse_scale, Number lowest, Number highest) {
  constexpr float kRounder = 12582912;
  const Number exact = value * inverse_scale;
  const Number raised = exact < lowest ? lowest : exact;
  return (highest < raised ? highest : raised) + kRounder - kRounder;
}

// Sixteen levels are few, so it pays to search: the extreme weight goes near the level -8, which
// has no opposite, and the scale is then fitted to the levels that the weights have got.
float Int4Scale(absl::Span<const float> weights, float extreme) {
  float best_product = 0;
  float best_square = 1;
  for (const Floats levels :
       {Floats{-7, -7.3f, -7.6f, -7.9f}, Floats{-8.2f, -8.5f, -8.8f, -9.2f}}) {
    Floats products = {};
    Floats squares = {};
    for (const float weight : weights) {
      const float share = weight / extreme;
      const Floats steps = StepsOf(share, levels, Floats{} - 8, Floats{} + 7);
      products += steps * share;
      squares += steps * steps;
    }
    for (int i = 0; i < kWidth; ++i) {
      if (products[i] * products[i] * best_square <= best_product * best_product * squares[i])
        continue;
      best_product = products[i];
      best_square = squares[i];
    }
  }
  return extreme * (best_product / best_square);
}

// Gives the scale, which is a bfloat16 so that it takes two bytes on the device.
float QuantizeBlock(absl::Span<const float> weights, int bits, uint8_t* codes) {
  float largest = 0;
  for (const float weight : weights) largest = std::max(largest, std::abs(weight));
  const float extreme =
      *std::ranges::find(weights, largest, [](float weight) { return std::abs(weight); });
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

// The weights as outer x depth x inner, with blocks of `length` along the depth.
struct Blocks {
  // A block spans whole neighbouring axes, or a part of one.
  Blocks(const Shape& shape, const Shape& block) : length(ElementCount(block)) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      (block[axis] > 1 ? depth : depth > 1 ? inner : outer) *= shape[axis];
    }
    along = DivideRoundUp(depth, length);
    across = DivideRoundUp(inner, kBlocksAbreast);
  }

  int64_t length;
  int64_t outer = 1;
  int64_t depth = 1;
  int64_t inner = 1;
  int64_t along = 1;   // Blocks in the depth.
  int64_t across = 1;  // Tiles, of blocks abreast, in the inner axis.
};

// Fails for a weight that is not finite.
bool QuantizeTiles(const Blocks& blocks, int bits, int64_t first, int64_t end, const float* weights,
                   uint8_t* codes, float* scales) {
  const int64_t inner = blocks.inner;
  std::vector<float> gathered(blocks.length * std::min(inner, kBlocksAbreast));
  std::vector<uint8_t> coded(gathered.size());
  for (int64_t tile = first; tile < end; ++tile) {
    const int64_t row = tile / blocks.across;  // Of the scales.
    const int64_t left = tile % blocks.across * kBlocksAbreast;
    const int64_t top = row % blocks.along * blocks.length;
    const int64_t start = (row / blocks.along * blocks.depth + top) * inner + left;
    const int64_t width = std::min(kBlocksAbreast, inner - left);
    const int64_t length = std::min(blocks.length, blocks.depth - top);
    bool is_finite = true;
    for (int64_t y = 0; y < length; ++y) {
      for (int64_t x = 0; x < width; ++x) {
        const float weight = weights[start + y * inner + x];
        is_finite &= std::isfinite(weight);
        gathered[x * length + y] = weight;
      }
    }
    if (!is_finite) return false;
    uint8_t* const block_codes = coded.data();
    for (int64_t x = 0; x < width; ++x) {
      scales[row * inner + left + x] = QuantizeBlock(
          absl::MakeSpan(gathered).subspan(x * length, length), bits, block_codes + x * length);
    }
    for (int64_t y = 0; y < length; ++y) {
      for (int64_t x = 0; x < width; ++x)
        codes[start + y * inner + x] = block_codes[x * length + y];
    }
  }
  return true;
}

std::optional<op::Quantized> Quantize(const Tensor& weights, const Shape& block, int bits) {
  const Blocks blocks(weights.shape(), block);
  const Shape counts = op::BlockCounts(weights.shape(), block);
  const Tensor loaded = weights.Loaded();
  const NewBytes codes = AllocateZeros(weights.size());
  std::vector<float> scales(ElementCount(counts));
  std::atomic<bool> is_finite = true;
  ParallelRanges(
      blocks.outer * blocks.along * blocks.across,
      DivideRoundUp(kGrainElements, blocks.length * std::min(blocks.inner, kBlocksAbreast)),
      [&](int64_t first, int64_t end) {
        if (!QuantizeTiles(blocks, bits, first, end, loaded.values<float>().data(), codes.data,
                           scales.data())) {
          is_finite = false;
        }
      });
  if (weights.size() > kGrainElements) ReleaseAllMappedPages();
  if (!is_finite) return std::nullopt;
  std::vector<float> zeros(scales.size(), static_cast<float>(1 << (bits - 1)));
  return op::Quantized{
      .bits = bits,
      .codes = {{.scalar = ScalarType::kUint8, .shape = weights.shape()}, codes.shared},
      .block = block,
      .zeros = Tensor::OfFloats(counts, std::move(zeros)),
      .scales = Tensor::OfFloats(counts, std::move(scales))};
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
