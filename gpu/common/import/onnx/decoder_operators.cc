#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/control_flow.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/heads.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

// Layers of language models that keep a cache or a state.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

// `positions` is [batch or 1, position], and the table has a row for each.
Value RowsAt(Value table, Value positions, const Size& pairs) {
  return Unsqueeze(Take(table.Slice(1, 0, pairs), positions, 0), {1});
}

// A position for each token, or one number from which they count.
Value PositionsOf(Value given, const Size& length) {
  if (given.count() != 1) return given.WithRank(2);
  return given.Cast(ScalarType::kInt32).Reshape({1, 1}) + given.graph().Iota(length);
}

Results ImportRotaryEmbedding(Node& node) {
  if (node.Flag("is_packed_batching")) return node.Refuse("is_packed_batching");
  if (node.Float("scale", 1) != 1) return node.Refuse("a scale");
  const int64_t stated = node.Int("rotary_embedding_dim", 0);
  const int64_t pairs = stated > 0 ? stated / 2 : node[2].FixedSize(1);
  int64_t heads = node.Int("num_heads", 0);
  if (heads == 0 && pairs > 0) heads = node[0].FixedSize(-1) / (2 * pairs);
  const Value x = SplitHeads(node[0], heads);
  const Value positions = PositionsOf(node[1], x.size(2));
  return MergeHeadsLike(Rotate(x, RowsAt(node[2], positions, pairs),
                               RowsAt(node[3], positions, pairs), pairs, node.Flag("interleaved")),
                        node[0]);
}

enum Input {
  kQuery,
  kKey,
  kValue,
  kPastKey,
  kPastValue,
  kLastPositions,
  kTotalLength,
  kCosines,
  kSines,
  kPositions,
  kBias,
  kSinks,
  kKeyScale,
  kValueScale,
  kQueryNorm,
  kKeyNorm,
  kQueryLengths,
};

// The queries, keys and values, with split heads.
std::vector<Value> ReadHeads(Node& node) {
  const int64_t heads = node.Int("num_heads");
  const int64_t shared = node.Int("kv_num_heads");
  std::vector<Value> parts =
      node.Has(kKey)
          ? std::vector{SplitHeads(node[kQuery], heads), SplitHeads(node[kKey], shared),
                        SplitHeads(node[kValue], shared)}
          : Split(SplitHeads(node[kQuery], heads + 2 * shared), 1, {heads, shared, shared});
  const float usual = node.Float("qk_norm_epsilon", 1e-6f);
  const float epsilons[] = {node.Float("q_norm_epsilon", usual),
                            node.Float("k_norm_epsilon", usual)};
  for (const int role : {kQuery, kKey}) {
    if (!node.Has(kQueryNorm + role) || !node.graph().ok()) continue;
    parts[role] =
        parts[role].Apply(op::Norm{.axes = {3}, .epsilon = epsilons[role], .centered = false}) *
        node[kQueryNorm + role];
  }
  return parts;
}

// Adds positions of zeros at the end.
Value Lengthened(Value x, const Size& length) {
  return x.Pad({0, 0, 0, 0}, {0, 0, length - x.size(2), 0});
}

// Gives a buffer in which each row's new positions follow the `filled` ones of its past. The rest
// is zeros.
Value FillBuffer(const std::optional<Value>& past, Value fresh, Value filled, const Size& length) {
  if (!past) return fresh;
  const Value from = fresh.graph().Iota(length).Along(2, 4) - filled;
  return Select(Less(from, 0), Lengthened(*past, length),
                Select(Less(from, fresh.size(2)), fresh.Apply(op::Gather{2}, {from}), 0));
}

// The same for a cache that grows, in the form that a session's state takes in place. `updates` has
// the new positions and then as many zeros, for what they leave of the cache's new end.
Value GrowCache(Value past, Value updates, Value filled, const Size& count) {
  const Size length = past.size(2) + count;
  const Value update =
      past.graph().Iota(2 * count).Along(2, 4).Broadcast(WithSize(filled.shape(), 2, 2 * count));
  const Value at_end = update + (length - 2 * count);
  const Value places = Select(Less(update, count), filled + update,
                              Select(Less(at_end - count, filled), length, at_end));
  return Lengthened(past, length).Apply(op::Scatter{.axis = 2}, {places, updates});
}

// The position of a key that no query sees.
constexpr double kNowhere = INT32_MAX;

// `keys` has each key's position along the last axis, and `queries` each query's along the third.
Value Mask(Node& node, Value scores, Value keys, Value queries) {
  // With the scores' shape, the comparisons are fused with them instead of stored.
  const Value all = keys.Broadcast(scores.shape());
  Value is_seen = node.Flag("causal", true) ? LessEqual(all, queries) : Less(all, kNowhere);
  if (const int64_t window = node.Int("local_window_size", -1); window >= 0)
    is_seen = is_seen & Less(queries - all, static_cast<double>(std::min(window, kMaxElements)));
  return Select(is_seen, scores, kMasked);
}

// A sink takes a share of each query's attention, and gives nothing: it is one more key, whose
// value is zeros.
std::optional<Value> Sinks(Node& node) {
  const bool is_smooth = node.Int("smooth_softmax", 0) == 1;
  if (node.Has(kSinks)) return node[kSinks].Along(1, 4);
  return is_smooth ? std::optional(node.graph().Filled({}, 0)) : std::nullopt;
}

// `positions` has that of each key, and `places` that of each query.
Value Attend(Node& node, Value queries, Value keys, Value values, Value positions, Value places) {
  const std::optional<Value> sinks = Sinks(node);
  const Size length = keys.size(2);
  const Size with_sink = length + (sinks ? 1 : 0);
  const auto for_heads = [&](Value x) {
    return RepeatHeads(Lengthened(x, with_sink), queries.size(1));
  };
  positions = positions.Pad({0, 0, 0, 0}, {0, 0, 0, with_sink - length});
  const float stated = node.Float("scale", 0);
  Value scores = MatMul(queries, for_heads(keys).MoveAxis(3, 2)) *
                 (stated != 0 ? Operand(stated) : UsualScale(keys));
  scores = SoftCap(scores, node.Float("softcap", 0));
  if (node.Has(kBias)) scores = scores + node[kBias].Apply(op::Gather{3}, {positions});
  scores = Mask(node, scores, positions, places);
  if (sinks) {
    const Value key = node.graph().Iota(with_sink).Broadcast(scores.shape());
    scores = Select(Less(key, length), scores, *sinks);
  }
  return MatMul(scores.Apply(op::Softmax{.axis = 3, .zeroes_masked_rows = true}),
                for_heads(values));
}

Results ImportGroupQueryAttention(Node& node) {
  Lowering& graph = node.graph();
  if (node.Has(kKeyScale) || node.Has(kValueScale)) return node.Refuse("a quantized cache");
  if (node.Has(kQueryLengths)) return node.Refuse("the input query_seqlens");
  if (node.Int("qk_output", 0) != 0) return node.Refuse("qk_output");
  node.Require(node.Has(kPastKey) == node.Has(kPastValue),
               "past keys and past values must come together");
  const std::vector<Value> parts = ReadHeads(node);
  if (!graph.ok()) return node.Failed();
  const Size count = parts[kQuery].size(2);
  const Size past = node.Has(kPastKey) ? node[kPastKey].size(2) : 0;
  const Size total = node[kTotalLength].AsCount(past + count);
  graph.RequireEqual(parts[kKey].size(2), count, "there are not as many new keys as queries");
  graph.RequireAtMost(count, total, "the total length is less than the new");
  // The cache is as long as the longest row needs, or else a buffer of a fixed size that has room.
  const bool grows = !past.is_fixed() && !total.is_fixed();
  if (grows)
    graph.RequireEqual(total, past + count, "the total length is not the past's and the new");
  const Size length = grows ? past + count : Size::Max(past, total);

  // The rows of a first prompt all start at zero, and shorter ones end in padding.
  const Value ends = node[kLastPositions].Cast(ScalarType::kInt32).Along(0, 4) + 1;
  const Value filled = Min(Max(ends - count, 0), past);
  const Value places = filled + graph.Iota(count).Along(2, 4);
  const bool interleaved = node.Flag("rotary_interleaved");
  const bool rotates = node.Flag("do_rotary");
  const auto turned = [&](Value x) {
    if (!rotates) return x;
    const Value positions = node.Has(kPositions) ? PositionsOf(node[kPositions], count)
                                                 : places.Reshape({places.size(0), count});
    const Size pairs = node[kCosines].size(1);
    const auto rows = [&](int table) {
      return Lengthened(RowsAt(node[table], positions, pairs), x.size(2));
    };
    return Rotate(x, rows(kCosines), rows(kSines), pairs, interleaved);
  };
  const Value queries = turned(parts[kQuery]);
  const Value index = graph.Iota(length).Broadcast(WithSize(ends.shape(), 3, length));
  if (!grows) {
    const Value keys = FillBuffer(node.Optional(kPastKey), turned(parts[kKey]), filled, length);
    const Value values = FillBuffer(node.Optional(kPastValue), parts[kValue], filled, length);
    const Value positions = Select(Less(index, ends), index, kNowhere);
    return {MergeHeads(Attend(node, queries, keys, values, positions, places)), keys, values};
  }
  // Attention takes the new keys at the end, wherever they belong, so it need not wait for the
  // cache. Each of the two turns them as it reads them.
  const Value is_old = Less(index, past);
  const Value own = Select(is_old, index, index - past + filled);
  const Value positions = Select(Less(own, Select(is_old, filled, ends)), own, kNowhere);
  const Value mixed = Attend(node, queries, Concat({node[kPastKey], turned(parts[kKey])}, 2),
                             Concat({node[kPastValue], parts[kValue]}, 2), positions, places);
  return {MergeHeads(mixed),
          GrowCache(node[kPastKey], turned(Lengthened(parts[kKey], 2 * count)), filled, count),
          GrowCache(node[kPastValue], Lengthened(parts[kValue], 2 * count), filled, count)};
}

Results ImportCausalConvWithState(Node& node) {
  const Value x = node[0];
  const int64_t channels = node[1].FixedSize(0);
  const op::Window window = {.size = node[1].FixedSize(2), .dilation = node.Int("dilation", 1)};
  const bool is_silu = node.Choice("activation", {"none", "silu", "swish"}) != 0;
  const int64_t kept = window.span() - 1;
  if (node.Has(3)) node.graph().RequireEqual(node[3].size(2), kept, "the state has another length");
  const Value all = node.Has(3) ? Concat({node[3], x}, 2) : x.Pad({0, 0, kept}, {0, 0, 0});
  std::vector<Value> parameters = {node[1]};
  if (node.Has(2)) parameters.push_back(node[2]);
  const Value y =
      x.size(2) == 0 ? x : all.Apply(op::Conv{.windows = {window}, .groups = channels}, parameters);
  return {is_silu ? y * Sigmoid(y) : y, all.Slice(2, x.size(2), kept)};
}

// Each head keeps a matrix from keys to values, which every token decays and adds to.
Results ImportLinearAttention(Node& node) {
  enum { kState = 3, kDecay, kRate };
  Lowering& graph = node.graph();
  node.Ignore("chunk_size");
  const int rule = node.Choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  node.Require(node.Has(kDecay) == (rule < 2) && node.Has(kRate) == (rule % 2 == 0),
               "the inputs do not fit the update_rule");
  const int64_t shared = node.Int("kv_num_heads");
  const int64_t stated = node.Int("v_num_heads", 0);
  const int64_t states = stated != 0 ? stated : shared;
  const Value own_queries = SplitHeads(node[kQuery], node.Int("q_num_heads"));
  const Size heads = Size::Max(own_queries.size(1), states);
  const Value queries = RepeatHeads(own_queries, heads);
  const Value keys = RepeatHeads(SplitHeads(node[kKey], shared), states);
  const Value values = SplitHeads(node[kValue], states);
  const Value start =
      node.Has(kState)
          ? node[kState]
          : graph.Filled(
                {ScalarType::kFloat32, {keys.size(0), states, keys.size(3), values.size(3)}}, 0);
  const Value yes = graph.Filled({ScalarType::kBool, {}}, 1);

  const auto step = [&](const Size& turn, const Values& carried) {
    // As a row.
    const auto now = [&](Value x) {
      return x.size(2) == 0 ? x.Pad({0, 0, 0, 0}, {0, 0, 1, 0}) : x.Slice(2, turn, 1);
    };
    Value state = carried[0];
    if (node.Has(kDecay)) state = state * Exp(now(SplitHeads(node[kDecay], states))).MoveAxis(3, 2);
    Value update = now(values);
    if (node.Has(kRate))
      update =
          (update - MatMul(now(keys), state)) * now(Unsqueeze(node[kRate].MoveAxis(2, 1), {3}));
    state = state + now(keys).MoveAxis(3, 2) * update;
    Turn next = {.goes_on = yes,
                 .carried = {state},
                 .scanned = {MatMul(now(queries), RepeatHeads(state, heads)).At(2, 0)}};
    if (node.Wants(2)) next.scanned.push_back(state);
    return next;
  };
  const Values results = Loop(graph.SizeValue(keys.size(2)), yes, {start}, step);
  if (!node.Require(results.size() > 1, "the shapes do not match")) return node.Failed();
  const float scale = node.Float("scale", 0);
  return {MergeHeads(results[1].MoveAxis(0, 2)) * (scale != 0 ? Operand(scale) : UsualScale(keys)),
          results[0], results.back().MoveAxis(0, 1)};
}

constexpr Operator kOperators[] = {
    {"CausalConvWithState", ImportCausalConvWithState},
    {"LinearAttention", ImportLinearAttention, "A loop over the tokens."},
    {"com.microsoft.GroupQueryAttention", ImportGroupQueryAttention,
     "No quantized or sliding cache, `query_seqlens` or `qk_output`."},
    {"com.microsoft.RotaryEmbedding", ImportRotaryEmbedding, "No packed batches."},
};

}  // namespace

absl::Span<const Operator> DecoderOperators() { return kOperators; }

}  // namespace ingot::onnx
