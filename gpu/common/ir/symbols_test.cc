#include "gpu/common/ir/symbols.h"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/conditions.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

using Numbers = std::vector<double>;

constexpr ScalarType kFloat = ScalarType::kFloat32;

class SymbolsTest : public testing::Test {
 protected:
  ValueId Input(Sizes shape, ScalarType type = kFloat) {
    return b_.Input(b_.graph().inputs.empty() ? "x" : "y", {type, std::move(shape)});
  }
  Graph Finished(ValueId result) {
    Builder copy = b_;
    copy.Output("result", result);
    return std::move(copy).Finish().value();
  }
  // With inputs that count from 1.
  absl::StatusOr<Numbers> Run(ValueId result, const std::vector<Shape>& shapes) {
    std::vector<Tensor> inputs;
    for (const Shape& shape : shapes) {
      Numbers values(ElementCount(shape));
      for (int i = 0; i < values.size(); ++i) values[i] = i + 1;
      inputs.push_back(Tensor::OfDoubles({kFloat, shape}, values));
    }
    const auto outputs = Interpret(Finished(result), inputs);
    if (!outputs.ok()) return outputs.status();
    return outputs->front().ToDoubles();
  }
  std::vector<std::string> Rules() const {
    std::vector<std::string> rules;
    for (const Condition& condition : b_.graph().conditions.all()) rules.push_back(condition.rule);
    return rules;
  }

  Builder b_;
  const Size n_ = b_.NewSymbol("n", 0, 100);
  const Size m_ = b_.NewSymbol("m", 1, 8);
};

TEST_F(SymbolsTest, ConditionsKeepOnlyWhatRangesLeaveOpen) {
  Conditions conditions;
  EXPECT_TRUE(conditions.RequireAtMost(m_, 8, "always"));
  EXPECT_FALSE(conditions.RequireAtMost(9, m_, "never"));
  EXPECT_FALSE(conditions.RequireEqual(n_ + 1, n_, "never"));
  EXPECT_TRUE(conditions.all().empty());

  EXPECT_TRUE(conditions.RequireAtMost(5, n_, "it is short"));
  EXPECT_TRUE(conditions.RequireAtMost(3, n_, "it follows"));
  EXPECT_TRUE(conditions.RequireEqual(n_, m_, "they differ"));
  EXPECT_TRUE(conditions.RequireEqual(m_ + 1, n_ + 1, "it follows"));
  ASSERT_EQ(conditions.all().size(), 2);
  EXPECT_EQ(conditions.all()[0].rule, "it is short unless n is at least 5");
  EXPECT_TRUE(conditions.all()[0].HoldsAt({5, 1}));
  EXPECT_FALSE(conditions.all()[0].HoldsAt({4, 1}));
  EXPECT_TRUE(conditions.all()[1].HoldsAt({4, 4}));
  EXPECT_FALSE(conditions.all()[1].HoldsAt({4, 5}));
}

TEST_F(SymbolsTest, OperandsMustMatchInEachRun) {
  const ValueId x = Input({n_});
  const ValueId y = Input({m_});
  b_.BeginOrigin({"Add", "sum"});
  const ValueId sum = b_.Map(MapOp::kAdd, {x, y});
  EXPECT_EQ(Run(sum, {{2}, {2}}).value(), (Numbers{2, 4}));
  EXPECT_TRUE(FailsWith(Run(sum, {{2}, {3}}),
                        "Add (node \"sum\"): the shapes do not match unless n equals m"));
}

TEST_F(SymbolsTest, AFixedSizeWinsAndOneBroadcasts) {
  const ValueId x = Input({n_, m_});
  EXPECT_EQ(b_.shape(b_.Map(MapOp::kAdd, {x, Input({1, m_})})), (Sizes{n_, m_}));
  EXPECT_TRUE(Rules().empty());
  EXPECT_EQ(b_.shape(b_.Map(MapOp::kAdd, {x, Input({4})})), (Sizes{n_, 4}));
  EXPECT_EQ(Rules().size(), 1);
  b_.Map(MapOp::kAdd, {x, Input({9})});
  EXPECT_TRUE(FailsWith(b_.status(), "do not broadcast"));
}

TEST_F(SymbolsTest, EveryPrimitiveMatchesItsInputs) {
  const auto result = [&](op::Any op, const std::vector<ValueType>& types) {
    Builder builder = b_;
    std::vector<ValueId> inputs;
    for (const ValueType& type : types) inputs.push_back(builder.Input("x", type));
    const ValueId value = builder.Add(std::move(op), inputs);
    EXPECT_OK(builder.status());
    EXPECT_EQ(builder.graph().conditions.all().size(), 1);
    return ShapeText(builder.shape(value));
  };
  const ValueType x(kFloat, {n_, m_});
  const ValueType indices(ScalarType::kInt32, {5, 2});
  EXPECT_EQ(result(op::Concat{0}, {x, {kFloat, {m_, 2}}}), "{n + m}x2");
  EXPECT_EQ(result(op::MatMul{}, {x, {kFloat, {4, 3}}}), "{n}x3");
  EXPECT_EQ(result(op::MatMul{}, {x, x}), "{n}x{m}");
  EXPECT_EQ(result(op::Gather{1}, {x, indices}), "5x2");
  EXPECT_EQ(result(op::Scatter{1}, {x, indices, {kFloat, {5, 2}}}), "5x{m}");
  EXPECT_EQ(result(op::Conv{}, {x, {kFloat, {6, 4}}}), "{n}x6");
  EXPECT_EQ(result(op::ConvTranspose{}, {x, {kFloat, {6, 4}}}), "{n}x6");
}

TEST_F(SymbolsTest, ReshapesWindowsAndSlicesRefuseOnlyWhatTheyCannotServe) {
  const ValueId x = Input({n_, m_});
  const Builder start = b_;
  const ValueId pairs = b_.Reshape(x, {n_ / 2, 2, m_});
  EXPECT_EQ(Run(pairs, {{2, 1}}).value(), (Numbers{1, 2}));
  EXPECT_TRUE(FailsWith(Run(pairs, {{3, 1}}), "do not fill"));

  b_ = start;
  const ValueId pooled = b_.Add(op::Pool{.windows = {{}, {.size = 3}}}, {x});
  EXPECT_EQ(Run(pooled, {{1, 4}}).value(), (Numbers{3, 4}));
  EXPECT_EQ(Run(pooled, {{0, 4}}).value(), Numbers{});
  EXPECT_TRUE(FailsWith(Run(pooled, {{1, 2}}), "m is at least 3"));

  b_ = start;
  const ValueId head = b_.Slice(x, 1, 0, n_);
  EXPECT_EQ(Run(head, {{2, 3}}).value(), (Numbers{1, 2, 4, 5}));
  EXPECT_EQ(Run(head, {{0, 3}}).value(), Numbers{});
  EXPECT_TRUE(FailsWith(Run(head, {{4, 3}}), "outside axis 1"));
}

TEST_F(SymbolsTest, ASizeMayBeZero) {
  const ValueId x = Input({n_, m_});
  EXPECT_EQ(Run(b_.Add(op::Reduce{op::Combine::kProduct, {0}}, {x}), {{0, 2}}).value(),
            (Numbers{1, 1}));
  EXPECT_EQ(Run(b_.Add(op::MatMul{}, {b_.Transpose(x, {1, 0}), x}), {{0, 1}}).value(), Numbers{0});
  EXPECT_EQ(Run(b_.Pad(x, {1, 0}, {0, 0}, op::Border::kFill, 7), {{0, 1}}).value(), Numbers{7});
  EXPECT_TRUE(
      FailsWith(Run(b_.Pad(x, {1, 0}, {0, 0}, op::Border::kEdge), {{0, 1}}), "no elements"));
}

TEST_F(SymbolsTest, WhatIsAlwaysEmptyKeepsItsOtherSizes) {
  const ValueId none = b_.Slice(Input({n_, m_}), 1, 0, 0);
  const auto outputs = Interpret(Finished(none), {Tensor::OfFloats({2, 1}, {1, 2})});
  EXPECT_EQ(outputs.value()[0].shape(), (Shape{2, 0}));
}

TEST_F(SymbolsTest, SizesBecomeValues) {
  Input({n_, m_});
  EXPECT_EQ(Run(b_.SizeValue(n_ * m_ + 1), {{2, 3}}).value(), Numbers{7});
  EXPECT_EQ(Run(b_.Add(op::Range{n_, m_, -2}, {}), {{2, 3}}).value(), (Numbers{2, 0, -2}));
}

TEST_F(SymbolsTest, BindsShapesWithinRangesAndAlike) {
  Input({n_, 3, m_});
  const Graph graph = Finished(Input({m_}));
  EXPECT_EQ(BindSymbols(graph, {{0, 3, 8}, {8}}).value(), (SymbolValues{0, 8}));
  EXPECT_TRUE(FailsWith(BindSymbols(graph, {{0, 3, 9}, {9}}), "input \"x\" must be {n}x3x{m}"));
  EXPECT_TRUE(FailsWith(BindSymbols(graph, {{0, 3, 8}, {7}}), "input \"y\""));
  EXPECT_TRUE(FailsWith(BindSymbols(graph, {{0, 4, 8}, {8}}), "input \"x\""));
  EXPECT_TRUE(FailsWith(BindSymbols(graph, {{0, 3}, {8}}), "input \"x\""));
  EXPECT_TRUE(FailsWith(BindSymbols(graph, {{0, 3, 8}}), "takes 2 inputs"));
}

TEST_F(SymbolsTest, FindsNearbySizesThatMeetEveryCondition) {
  const ValueId x = Input({n_, m_});
  EXPECT_EQ(FindValidSizes(Finished(x), {37, 5}).value(), (SymbolValues{37, 5}));
  b_.RequireEqual(n_ % 7, 0, "no weeks");
  EXPECT_EQ(FindValidSizes(Finished(x), {37, 5}).value(), (SymbolValues{35, 5}));
  b_.RequireEqual(n_, 14 * m_, "no fortnights");
  const SymbolValues found = FindValidSizes(Finished(x), {37, 5}).value();
  EXPECT_EQ(found[0], 14 * found[1]);
  b_.RequireEqual(n_ % 2, 1, "it is even");
  EXPECT_TRUE(FailsWith(FindValidSizes(Finished(x), {37, 5}), "no sizes"));
}

TEST_F(SymbolsTest, SizesThatFollowFromOthersMoveWithThem) {
  const Size mask = b_.NewSymbol("mask", 1, 108);
  const Size types = b_.NewSymbol("types", 1, 108);
  b_.RequireEqual(n_ + m_, mask, "the mask differs");
  b_.RequireEqual(types, n_ + m_, "the types differ");
  b_.RequireEqual(n_ % 7, 0, "no weeks");
  EXPECT_EQ(FindValidSizes(Finished(Input({n_, m_, mask, types})), {100, 8, 108, 108}).value(),
            (SymbolValues{98, 8, 106, 106}));
}

TEST_F(SymbolsTest, FixingSizesLeavesNoSymbol) {
  const ValueId x = Input({n_, m_});
  const Graph graph = Finished(b_.Add(op::Reduce{.axes = {0}}, {b_.Slice(x, 1, m_ - 2, 2)}));
  const Graph fixed = WithFixedSizes(graph, {2, 3}).value();
  EXPECT_TRUE(fixed.symbols.empty());
  EXPECT_TRUE(fixed.conditions.all().empty());
  const Tensor input = Tensor::OfFloats({2, 3}, {1, 2, 3, 4, 5, 6});
  EXPECT_EQ(Interpret(fixed, {input}).value()[0].ToDoubles(), (Numbers{7, 9}));
  EXPECT_TRUE(FailsWith(WithFixedSizes(graph, {2, 1}), "a slice lies outside"));
}

}  // namespace
}  // namespace ingot
