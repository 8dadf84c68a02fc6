#ifndef INGOT_GPU_TESTING_DECODER_H_
#define INGOT_GPU_TESTING_DECODER_H_

#include <cstdint>

#include "absl/strings/str_cat.h"
#include "gpu/common/ir/ops.h"
#include "gpu/testing/test_graph.h"

// The layers of a language model, as exporters write them.
namespace ingot {

// Tensors with heads are [head, place, depth].
inline ValueId Rotated(Builder& b, ValueId x, ValueId cosines, ValueId sines) {
  const Size half = b.shape(x)[2] / 2;
  const ValueId turned = b.Add(
      op::Concat{2}, {b.Map(MapOp::kNegate, {b.Slice(x, 2, half, half)}), b.Slice(x, 2, 0, half)});
  return b.Map(MapOp::kAdd,
               {b.Map(MapOp::kMultiply, {x, cosines}), b.Map(MapOp::kMultiply, {turned, sines})});
}

inline ValueId Attended(Builder& b, ValueId queries, ValueId keys, ValueId values, ValueId mask) {
  const Size heads = b.shape(queries)[0];
  const auto repeated = [&](ValueId x) {
    const Sizes shape = b.shape(x);
    x = b.Reshape(x, {shape[0], 1, shape[1], shape[2]});
    return b.Reshape(b.Broadcast(x, {shape[0], heads / shape[0], shape[1], shape[2]}),
                     {heads, shape[1], shape[2]});
  };
  const ValueId scores = b.Add(op::MatMul{}, {queries, b.Transpose(repeated(keys), {0, 2, 1})});
  const ValueId weights = b.Add(op::Softmax{.axis = 2, .zeroes_masked_rows = true},
                                {b.Map(MapOp::kAdd, {scores, mask})});
  return b.Add(op::MatMul{}, {weights, repeated(values)});
}

// Its outputs are each layer's keys and values, and then the last layer's result.
inline void AddDecoder(TestGraph& g, int layers, const Size& fresh, const Size& past) {
  constexpr int64_t kDepth = 32, kHeads = 8, kGroups = 2, kWidth = kHeads * kDepth, kHidden = 264;
  const auto product = [&](ValueId x, int64_t columns) {
    // Larger weights would magnify rounding from layer to layer.
    return g.Add(op::MatMul{},
                 {x, g.Map(MapOp::kMultiply, {g.Weights({g.shape(x)[1].value(), columns}),
                                              g.Scalar(ScalarType::kFloat32, 1.0 / 16)})});
  };
  const auto normed = [&](ValueId x) {
    const op::Norm norm = {.axes = {1}, .epsilon = 1e-5f, .centered = false};
    return g.Map(MapOp::kMultiply, {g.Add(norm, {x}), g.Weights({1, kWidth})});
  };
  const auto heads = [&](ValueId x, int64_t count) {
    return g.Transpose(g.Reshape(product(x, count * kDepth), {fresh, count, kDepth}), {1, 0, 2});
  };
  ValueId x = g.Floats({fresh, kWidth});
  const ValueId cosines = g.Floats({1, fresh, kDepth});
  const ValueId sines = g.Floats({1, fresh, kDepth});
  const ValueId mask = g.Floats({1, fresh, past + fresh});
  for (int layer = 0; layer < layers; ++layer) {
    const auto cached = [&](const char* name, ValueId added) {
      const ValueId all = g.Add(op::Concat{1}, {g.Floats({kGroups, past, kDepth}), added});
      g.Check(absl::StrCat(name, layer), all);
      return all;
    };
    ValueId h = normed(x);
    const ValueId queries = Rotated(g, heads(h, kHeads), cosines, sines);
    const ValueId keys = cached("keys", Rotated(g, heads(h, kGroups), cosines, sines));
    h = Attended(g, queries, keys, cached("values", heads(h, kGroups)), mask);
    h = g.Reshape(g.Transpose(h, {1, 0, 2}), {fresh, kWidth});
    x = g.Map(MapOp::kAdd, {x, product(h, kWidth)});
    h = normed(x);
    const ValueId gate = product(h, kHidden);
    h = g.Map(MapOp::kMultiply, {g.Map(MapOp::kMultiply, {gate, g.Map(MapOp::kSigmoid, {gate})}),
                                 product(h, kHidden)});
    x = g.Map(MapOp::kAdd, {x, product(h, kWidth)});
  }
  g.Check("x", x);
}

}  // namespace ingot

#endif  // INGOT_GPU_TESTING_DECODER_H_
