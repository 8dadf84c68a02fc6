#include "gpu/common/ir/printer.h"

#include <string>
#include <utility>
#include <vector>

#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

TEST(Printer, AGraphHasALineForEachNodeAndOutput) {
  Builder b;
  const ValueId x = b.Input("x", {ScalarType::kFloat32, {2, 3}});
  b.BeginOrigin({.kind = "Gemm", .name = "dense"});
  const ValueId y =
      b.Add(op::MatMul{}, {x, b.Constant(Tensor::OfFloats({3, 2}, std::vector<float>(6)))});
  b.BeginOrigin({.kind = "Cast"});
  b.Output("y", b.Cast(y, ScalarType::kInt32));
  EXPECT_EQ(GraphText(std::move(b).Finish().value()), R"(%0: float32[2x3] = input "x"
%1: float32[3x2] = constant(3x2)  # Gemm "dense"
%2: float32[2x2] = matmul(%0, %1)  # Gemm "dense"
%3: int32[2x2] = cast(%2, int32)  # Cast
output "y" = %3
)");
}

TEST(Printer, NoNameBreaksALine) {
  Builder b;
  const ValueId x = b.Input("a\n\"b\"", {ScalarType::kFloat32, {1}});
  b.BeginOrigin({.kind = "c\n", .name = "d\r"});
  b.Output("é\t", b.Map(MapOp::kExp, {x}));
  EXPECT_EQ(GraphText(std::move(b).Finish().value()), R"(%0: float32[1] = input "a\n\"b\""
%1: float32[1] = exp(%0)  # c\n "d\r"
output "é\t" = %1
)");
}

TEST(Printer, AttributesAppearUnlessTheyAreTheDefault) {
  Builder b;
  const ValueId x = b.Input("x", {ScalarType::kFloat32, {1, 2, 6}});
  const ValueId w = b.Input("w", {ScalarType::kFloat32, {2, 1, 2}});
  const ValueId i = b.Input("i", {ScalarType::kInt32, {1, 2, 6}});
  const auto text = [&](ValueId value) { return FormulaText(b.graph(), value); };
  const op::Window window = {
      .size = 2, .stride = 2, .dilation = 3, .pad_before = 1, .pad_after = 4};
  EXPECT_EQ(text(b.Add(op::Conv{.windows = {window}, .groups = 2}, {x, w})),
            "conv(x, w, groups=2, stride=[2], dilation=[3], pad_before=[1], pad_after=[4])");
  EXPECT_EQ(text(b.Add(op::ConvTranspose{.windows = {{.size = 2}}, .groups = 2}, {x, w})),
            "conv_transpose(x, w, groups=2)");
  EXPECT_EQ(text(b.Add(op::Pool{.kind = op::Pool::Kind::kAverage, .windows = {{}, {}, {.size = 2}}},
                       {x})),
            "average_pool(x, size=[1, 1, 2])");
  EXPECT_EQ(text(b.Slice(x, 2, 5, 3, -2)), "view(x, [1:0, 2:1, 3:2*-2], start=[0, 0, 5])");
  EXPECT_EQ(text(b.Pad(x, {0, 0, 0}, {0, 0, 1}, op::Border::kWrap)),
            "view(x, [1:0, 2:1, 7:2], border=wrap)");
  EXPECT_EQ(text(b.Pad(x, {0, 0, 0}, {0, 0, 1}, op::Border::kFill, 2.5)),
            "view(x, [1:0, 2:1, 7:2], fill=2.5)");
  EXPECT_EQ(text(b.Reshape(x, {12})), "reshape(x, [12])");
  EXPECT_EQ(text(b.Add(op::Concat{.axis = 1}, {x, x})), "concat(x, x, axis=1)");
  EXPECT_EQ(text(b.Add(op::Gather{.axis = 2}, {x, i})), "gather(x, i, axis=2)");
  EXPECT_EQ(text(b.Add(op::Scatter{.axis = 2}, {x, i, x})), "scatter(x, i, x, axis=2)");
  EXPECT_EQ(text(b.Add(op::Scatter{.axis = 2, .replaces = false}, {x, i, x})),
            "scatter(x, i, x, axis=2, combine=sum)");
  EXPECT_EQ(text(b.Add(op::Reduce{.combine = op::Combine::kMin, .axes = {1, 2}}, {x})),
            "reduce_min(x, axes=[1, 2])");
  EXPECT_EQ(text(b.Add(op::Scan{.combine = op::Combine::kProduct, .axis = 2}, {x})),
            "scan_product(x, axis=2)");
  EXPECT_EQ(text(b.Add(op::TopK{.axis = 2, .count = 3, .largest = false}, {x})),
            "bottom_k(x, axis=2, count=3)");
  EXPECT_EQ(text(b.Add(op::Softmax{.axis = 2, .logarithm = true}, {x})), "log_softmax(x, axis=2)");
  EXPECT_EQ(text(b.Map(MapOp::kSelect, {b.Map(MapOp::kLess, {x, x}), x, x})),
            "select(less(x, x), x, x)");
  EXPECT_EQ(text(b.Constant(Tensor::OfFloats({2}, {1, -0.5}))), "[1, -0.5]");
}

TEST(Printer, ASharedTermIsWrittenOnce) {
  Builder b;
  const ValueId x = b.Input("x", {ScalarType::kFloat32, {3}});
  const op::Map square = {.expression = {{.op = MapOp::kOperand},
                                         {.op = MapOp::kExp, .arguments = {0}},
                                         {.op = MapOp::kMultiply, .arguments = {1, 1}}}};
  const ValueId y = b.Add(square, {x});
  EXPECT_EQ(FormulaText(b.graph(), y), "{t0 = exp(x); multiply(t0, t0)}");
}

}  // namespace
}  // namespace ingot
