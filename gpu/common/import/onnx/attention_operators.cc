#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <limits>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/heads.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

// Attention and rotary embeddings: ONNX's own, and ONNX Runtime's. Only element-wise work lies
// between the two products and their softmax, so that the compiler makes one kernel of them.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

// From set 24 on, a mask that is shorter than the keys is padded instead of broadcast.
Value ApplyMask(Node& node, Value scores, Value mask) {
  const bool adds = IsFloat(mask.scalar());
  if (node.opset() >= 24 && mask.rank() > 0) {
    const Sizes none(mask.rank());
    const Size missing = scores.size(3) - mask.size(-1);
    node.graph().RequireAtMost(0, missing, "the mask is longer than the keys");
    mask = mask.Pad(none, WithSize(none, mask.rank() - 1, missing), op::Border::kFill,
                    adds ? kMasked : 0);
  }
  return adds ? scores + mask : Select(mask.Cast(ScalarType::kBool), scores, kMasked);
}

// Hides the keys that are padding, or too far from a query. `past` keys come before the queries.
Value ApplyWindow(Node& node, Value scores, const Size& past) {
  Lowering& graph = node.graph();
  Value ahead = DiagonalOffsets(graph, scores.size(2), scores.size(3)) - past;
  if (node.Has(6)) {
    const Value filled = node[6].Cast(ScalarType::kInt32).Along(0, 4);
    scores = Select(Less(graph.Iota(scores.size(3)), filled), scores, kMasked);
    ahead = ahead - (filled - scores.size(2));
  }
  const auto left = static_cast<double>(std::min(node.Int("left_window_size", -1), kMaxElements));
  auto right = static_cast<double>(std::min(node.Int("right_window_size", -1), kMaxElements));
  if (node.Flag("is_causal")) right = 0;
  if (left >= 0) scores = Select(GreaterEqual(ahead, -left), scores, kMasked);
  return right >= 0 ? Select(LessEqual(ahead, right), scores, kMasked) : scores;
}

Results ImportAttention(Node& node) {
  node.Ignore("softmax_precision");
  const Value queries = SplitHeads(node[0], node.Int("q_num_heads", 0));
  Value keys = SplitHeads(node[1], node.Int("kv_num_heads", 0));
  Value values = SplitHeads(node[2], node.Int("kv_num_heads", 0));
  const Size past = node.Has(4) ? node[4].size(2) : 0;
  if (node.Has(4)) keys = Concat({node[4], keys}, 2);
  if (node.Has(5)) values = Concat({node[5], values}, 2);

  const Operand scale = node.HasAttribute("scale") ? node.Float("scale", 0) : UsualScale(queries);
  const Value raw = MatMul(queries, RepeatHeads(keys, queries.size(1)).MoveAxis(3, 2)) * scale;
  const Value capped = SoftCap(raw, node.Float("softcap", 0));
  const Value masked =
      ApplyWindow(node, node.Has(3) ? ApplyMask(node, capped, node[3]) : capped, past);
  const Value weights = masked.Apply(op::Softmax{.axis = 3, .zeroes_masked_rows = true});
  const Value mixed = MatMul(weights, RepeatHeads(values, queries.size(1)));

  const Value stages[] = {raw, capped, masked, weights};
  const int64_t shown = node.Int("qk_matmul_output_mode", 0);
  if (shown < 0 || shown >= std::ssize(stages))
    return node.Invalid("qk_matmul_output_mode is out of range");
  return {MergeHeadsLike(mixed, node[0]), keys, values, stages[shown]};
}

// Each place of the cache looks for its update, so the work does not grow with their number.
Results ImportTensorScatter(Node& node) {
  const Value cache = node[0];
  const int axis = cache.Axis(node.Int("axis", -2));
  const bool wraps = node.Choice("mode", {"linear", "circular"}) == 1;
  const Size count = node[1].size(axis);
  if (!node.Require(axis > 0, "the axis is the batch's") || count == 0) return cache;
  Value from = node.graph().Iota(cache.size(axis)).Along(axis, cache.rank());
  if (node.Has(2)) from = from - node[2].Cast(ScalarType::kInt32).Along(0, cache.rank());
  if (wraps) from = FloorRemainder(from, node.graph().SizeValue(cache.size(axis)));
  return Select(GreaterEqual(from, 0) & Less(from, count), node[1].Apply(op::Gather{axis}, {from}),
                cache);
}

Size RotatedPairs(Node& node, Value x) {
  const int64_t stated = node.Int("rotary_embedding_dim", 0);
  return (stated == 0 ? x.size(3) : stated) / 2;
}

Results ImportRotaryEmbedding(Node& node) {
  const Value x = SplitHeads(node[0], node.Int("num_heads", 0));
  const auto table = [&](int input) {
    return Unsqueeze(node.Has(3) ? Take(node[input], node[3], 0) : node[input], {1});
  };
  const Value cosine = table(1);
  const Value sine = table(2);
  return MergeHeadsLike(Rotate(x, cosine, sine, RotatedPairs(node, x), node.Flag("interleaved")),
                        node[0]);
}

// The operands of ONNX Runtime's two operators. The tensors have split heads.
struct Heads {
  Value queries;
  Value keys;  // Of the new positions alone, as are the values.
  Value values;
  std::optional<Value> mask;
  std::optional<Value> bias;
  std::optional<Value> past_keys;
  std::optional<Value> past_values;
  // If this is set, the past is a buffer of which so many positions are filled.
  std::optional<Value> filled;
  // For each row of the batch and each past position, the beam that holds its key and value.
  std::optional<Value> beams;
};

// Each query's place in the whole sequence, as a column.
Value QueryPositions(const Heads& heads) {
  const Value own = heads.queries.graph().Iota(heads.queries.size(2)).Along(0, 2);
  if (heads.filled) return own + *heads.filled;
  return heads.past_keys ? own + heads.past_keys->size(2) : own;
}

Value Append(const std::optional<Value>& past, Value fresh, const std::optional<Value>& filled) {
  if (!past) return fresh;
  if (!filled) return Concat({*past, fresh}, 2);
  const Value from = fresh.graph().Iota(past->size(2)) - *filled;
  const Size last = fresh.size(2) - 1;
  const Value is_fresh = GreaterEqual(from, 0) & LessEqual(from, last);
  return Select(is_fresh.Along(2, 4), Take(fresh, Clamp(from, 0, last), 2), *past);
}

Value FollowBeams(Value present, const Heads& heads) {
  if (!heads.beams || !heads.filled || !heads.beams->RequireRank(3)) return present;
  const Value beams = *heads.beams;
  const Value grouped = present.Reshape(Join({beams.sizes(0, 2), present.sizes(1)}));
  const Value indices = Unsqueeze(beams, {2, 4}).Broadcast(grouped.shape());
  const Value is_past = Less(present.graph().Iota(present.size(2)), *heads.filled);
  return Select(is_past.Along(2, 4),
                grouped.Apply(op::Gather{1}, {indices}).Reshape(present.shape()), present);
}

// A mask or a bias covers only the filled part of a buffer.
Value CoverKeys(Value x, const Heads& heads, Value scores) {
  if (!heads.filled || x.size(-1) == 1) return x;
  const Sizes none(x.rank(), 0);
  const Size size = x.size(-1);
  const Value padded = x.Pad(none, WithSize(none, x.rank() - 1, scores.size(3) - size));
  if (size.min() > 1 || size.is_fixed()) return padded;
  return Select(Equal(x.graph().SizeValue(size), 1), x.Slice(-1, 0, 1), padded);
}

Size Distance(const Size& a, const Size& b) { return Size::Max(a - b, b - a); }

// Whether each query may see each key, in a shape that broadcasts to the scores'.
Value Unmasked(const Heads& heads, Value scores) {
  const Value mask = *heads.mask;
  const Size batch = scores.size(0);
  switch (mask.rank()) {
    case 1: {
      // Each row's end. Its start may follow, or else offsets that matter only to packed rows.
      const Size count = mask.count();
      const Size misfit = Size::Min(Size::Min(Distance(count, batch), Distance(count, 2 * batch)),
                                    Distance(count, 3 * batch + 2));
      if (misfit.min() > 0) break;
      Lowering& graph = scores.graph();
      graph.RequireEqual(misfit, 0, "the mask does not fit the batch");
      const Value positions = graph.Iota(scores.size(3));
      const Value before_end = Less(positions, mask.Slice(0, 0, batch).Along(0, 4));
      if (count == 2 * batch) {
        return before_end & GreaterEqual(positions, mask.Slice(0, batch, batch).Along(0, 4));
      }
      if (count == batch || Distance(count, 2 * batch).min() > 0) return before_end;
      const Value starts = Select(Equal(graph.SizeValue(count), 2 * batch),
                                  Take(mask, graph.Iota(batch) + batch, 0), 0);
      return before_end & GreaterEqual(positions, starts.Along(0, 4));
    }
    case 2:
      return Greater(CoverKeys(Unsqueeze(mask, {1, 2}), heads, scores), 0);
    case 3:
      return Greater(CoverKeys(Unsqueeze(mask, {1}), heads, scores), 0);
    case 4:  // A square for the longest sequence.
      return Greater(Take(mask.Slice(3, 0, scores.size(3)), QueryPositions(heads).Flatten(), 2), 0);
    default:
      break;
  }
  return scores.graph().Invalid(absl::StrCat("a mask of shape ", ShapeText(mask.shape()),
                                             " does not fit a batch of ", batch.Text()));
}

// Gives the result, all the keys and all the values, and the scores before the softmax.
std::vector<Value> Attend(Node& node, const Heads& heads) {
  constexpr double kHidden = std::numeric_limits<float>::lowest();
  node.Require(heads.past_keys.has_value() == heads.past_values.has_value(),
               "past keys and past values must come together");
  const Value keys = Append(heads.past_keys, heads.keys, heads.filled);
  const Value values = Append(heads.past_values, heads.values, heads.filled);

  const float stated = node.Float("scale", 0);
  const Operand scale = stated != 0 ? stated : UsualScale(keys);
  Value scores = MatMul(heads.queries, FollowBeams(keys, heads).MoveAxis(3, 2)) * scale;
  const Sizes shape = scores.shape();
  const float penalty = node.Float("mask_filter_value", -10000);
  if (heads.bias) scores = scores + CoverKeys(*heads.bias, heads, scores);
  if (heads.mask) scores = scores + Select(Unmasked(heads, scores), 0, penalty);
  node.graph().RequireEqual(scores.shape(), shape,
                            "the mask or the bias is larger than the scores");

  const Value positions = node.graph().Iota(keys.size(2));
  // A lone query is the last of its sequence, however many keys come with it.
  if (node.Flag("unidirectional") && heads.queries.size(2) != 1) {
    // The specification does not say how they line up, and ONNX Runtime's providers differ.
    constexpr char kUnequal[] =
        "unidirectional attention with unequal numbers of queries and new keys";
    const Size excess = heads.keys.size(2) - heads.queries.size(2);
    if (excess.min() > 0 || excess.max() < 0) node.Refuse(kUnequal);
    node.graph().RequireEqual(heads.keys.size(2), heads.queries.size(2),
                              absl::StrCat(kUnequal, " is not supported"));
    scores = Select(LessEqual(positions, QueryPositions(heads)), scores, kHidden);
  } else if (heads.filled) {
    const Value end = *heads.filled + heads.keys.size(2);
    scores = Select(Less(positions, end), scores, kHidden);
  }
  const Value mixed = MatMul(scores.Apply(op::Softmax{.axis = 3}), FollowBeams(values, heads));
  return {MergeHeads(mixed), keys, values, scores};
}

// As in GPT-NeoX: pair i of n turns by position / 10000^(i / n).
void RotateByPosition(Heads& heads, const Size& pairs) {
  constexpr double kBase = 10000;
  const Value exponents = heads.queries.graph().Iota(pairs).Float() / pairs;
  const Value angles = QueryPositions(heads).Float() / Map(MapOp::kPower, kBase, exponents);
  for (Value* x : {&heads.queries, &heads.keys}) {
    *x = Rotate(*x, Map(MapOp::kCos, angles), Map(MapOp::kSin, angles), pairs, false);
  }
}

Results ImportProjectedAttention(Node& node) {
  enum { kInput, kWeights, kBias, kMask, kPast, kAttentionBias, kPastLength };
  if (!node[kInput].RequireRank(3) || !node[kWeights].RequireRank(2)) return node.Failed();
  const Shape widths = node.Ints("qkv_hidden_sizes", Shape(3, node[kWeights].FixedSize(1) / 3));
  if (widths.size() != 3) return node.Invalid("qkv_hidden_sizes must have three sizes");
  const std::vector<Value> parts =
      Split(Plus(MatMul(node[kInput], node[kWeights]), node.Optional(kBias)), 2, widths);
  if (!node.graph().ok()) return node.Failed();

  const int64_t count = node.Int("num_heads");
  Heads heads = {.queries = SplitHeads(parts[0], count),
                 .keys = SplitHeads(parts[1], count),
                 .values = SplitHeads(parts[2], count),
                 .mask = node.Optional(kMask),
                 .bias = node.Optional(kAttentionBias)};
  if (node.Has(kPast)) {
    heads.past_keys = node[kPast].At(0, 0);
    heads.past_values = node[kPast].At(0, 1);
  }
  if (node.Flag("past_present_share_buffer") && node.Has(kPast)) {
    heads.filled = node[kPastLength].Reshape({});
  }
  const Size pairs = RotatedPairs(node, heads.queries);
  if (node.Flag("do_rotary")) RotateByPosition(heads, pairs);
  const std::vector<Value> results = Attend(node, heads);
  if (!node.Wants(1)) return results[0];
  return {results[0], Stack({results[1], results[2]}, 0)};
}

Results ImportMultiHeadAttention(Node& node) {
  enum {
    kQuery,
    kKey,
    kValue,
    kBias,
    kMask,
    kAttentionBias,
    kPastKey,
    kPastValue,
    kPastLength,
    kBeams
  };
  const int64_t count = node.Int("num_heads");
  // A packed input is [batch, position, head, role, width], and holds the later roles too.
  const int packed = node[kQuery].rank() == 5 ? kQuery : node[kKey].rank() == 5 ? kKey : kBias;
  std::vector<Value> parts;
  Size offset = 0;
  for (int role : {kQuery, kKey, kValue}) {
    Value x =
        role < packed ? node[role] : MergeHeads(node[packed].At(3, role - packed).MoveAxis(2, 1));
    // Keys and values with split heads come from an earlier run, and have their bias already.
    if (node.Has(kBias) && x.rank() == 3) x = x + node[kBias].Slice(0, offset, x.size(2));
    parts.push_back(SplitHeads(x, count));
    offset += parts.back().size(1) * parts.back().size(3);
  }
  Heads heads = {.queries = parts[kQuery],
                 .keys = parts[kKey],
                 .values = parts[kValue],
                 .mask = node.Optional(kMask),
                 .bias = node.Optional(kAttentionBias),
                 .past_keys = node.Optional(kPastKey),
                 .past_values = node.Optional(kPastValue),
                 .beams = node.Optional(kBeams)};
  if (node.Has(kPastLength) && node.Has(kPastKey)) heads.filled = node[kPastLength].Reshape({});
  std::vector<Value> results = Attend(node, heads);
  if (heads.filled && node.Wants(3)) {
    results[3] = results[3].Slice(3, 0, heads.filled->AsSize() + heads.keys.size(2));
  }
  return results;
}

constexpr Operator kOperators[] = {
    {"Attention", ImportAttention},
    {"RotaryEmbedding", ImportRotaryEmbedding},
    {"TensorScatter", ImportTensorScatter},
    {"com.microsoft.Attention", ImportProjectedAttention},
    {"com.microsoft.MultiHeadAttention", ImportMultiHeadAttention,
     "With `unidirectional`, one query or as many as there are new keys. For the output `qk`, a "
     "`past_sequence_length` is constant."},
};

}  // namespace

absl::Span<const Operator> AttentionOperators() { return kOperators; }

}  // namespace ingot::onnx
