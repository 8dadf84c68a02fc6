// Sessions whose sizes vary, with a plan that is written out in full.

#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "gpu/api/runtime.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/testing.h"
#include "gtest/gtest.h"
#include "serialization/example_plan.h"
#include "serialization/plan_file.h"

namespace ingot {
namespace {

using plan::SizedExample;
using plan::SizedExamplePlan;
using Shapes = std::vector<Shape>;

absl::StatusOr<Model> LoadPlans(const Device& device, absl::Span<const plan::Variant> variants,
                                const LoadOptions& options = {}) {
  const std::string path = NewTestFolder() + "/model.ingot";
  EXPECT_OK(plan::WriteFile(variants, path));
  return Load(device, path, options);
}

void ExpectRight(Session& session, int rows, int columns) {
  const plan::SizedExampleRun run = SizedExample(rows, columns);
  ASSERT_EQ(session.output_shapes(), (Shapes{{rows, columns}, {columns - 1}}));
  std::vector<float> y(run.y.size());
  std::vector<float> tail(run.tail.size());
  ASSERT_OK(session.Run({run.x, run.bias}, {y, tail}));
  EXPECT_EQ(y, run.y);
  EXPECT_EQ(tail, run.tail);
}

absl::Status RunAt(Session& session, int rows, int columns) {
  auto [shapes, x, bias, y, tail] = SizedExample(rows, columns);
  absl::Status status = session.SetInputShapes({{rows, columns}, {columns + 1}});
  if (!status.ok()) return status;
  y.resize(ElementCount(session.output_shapes()[0]));
  tail.resize(ElementCount(session.output_shapes()[1]));
  return session.Run({x, bias}, {y, tail});
}

class SizedPlan : public testing::TestWithParam<const char*> {
 protected:
  const Device device_ = OpenDevice(GetParam()).value();
  const Model model_ = LoadPlans(device_, {SizedExamplePlan(device_.info())}).value();
  Session session_ = model_.NewSession().value();
};

INSTANTIATE_TEST_SUITE_P(, SizedPlan, testing::Values("cl:pocl", "cl:rusticl", "gl:llvmpipe"));
INSTANTIATE_TEST_SUITE_P(Vulkan, SizedPlan, testing::Values("vk:llvmpipe"));

TEST_P(SizedPlan, OneSavedPlanServesEverySize) {
  const std::vector<uint8_t> saved = model_.SaveToMemory().value();
  const Device fresh = OpenDevice(GetParam()).value();
  Session session = LoadFromMemory(fresh, saved).value().NewSession().value();
  EXPECT_EQ(session.input_shapes(), (Shapes{{2, 3}, {4}}));
  ExpectRight(session, 2, 3);
  const int64_t bytes = session.activation_bytes();
  for (const auto& [rows, columns] : std::vector<std::pair<int, int>>{
           {40, 7}, {4, 9}, {5, 9}, {5, 9}, {0, 1}, {0, 5}, {33, 1}, {1, 1}, {33, 9}}) {
    ASSERT_OK(session.SetInputShapes(SizedExample(rows, columns).input_shapes));
    ExpectRight(session, rows, columns);
  }
  EXPECT_EQ(session.activation_bytes(), bytes);
  EXPECT_EQ(fresh.programs_compiled(), 0);
}

TEST_P(SizedPlan, ProfilesWhatRan) {
  const auto profile = [&](int rows, int columns) {
    EXPECT_OK(RunAt(session_, rows, columns));
    std::vector<std::pair<std::string, int64_t>> work;
    const std::vector<DispatchProfile> dispatches = session_.Profile().value();
    work.reserve(dispatches.size());
    for (const DispatchProfile& each : dispatches) {
      work.emplace_back(each.kernel, each.flops + each.bytes_moved);
    }
    return work;
  };
  using Work = decltype(profile(0, 0));
  EXPECT_EQ(profile(4, 3), (Work{{"few", 24}, {"tail", 16}}));
  EXPECT_EQ(profile(5, 1), (Work{{"many", 10}}));
  EXPECT_EQ(profile(0, 1), Work());
  EXPECT_EQ(model_.report().dispatches, 2);
}

TEST_P(SizedPlan, RunsOnMemoriesOfOnlyTheSizesThatAreSet) {
  const auto memory = [&](const std::vector<float>& values) {
    const TensorInfo tensor = {.type = {ScalarType::kFloat32, {std::ssize(values)}}};
    DeviceMemory made = AllocateMemory(device_, tensor).value();
    EXPECT_OK(made.Write(values));
    return made;
  };
  for (const int rows : {7, 0, 3}) {
    const plan::SizedExampleRun run = SizedExample(rows, 5);
    std::vector<float> y(run.y.size());
    const std::vector<DeviceMemory> inputs = {memory(run.x), memory(run.bias)};
    const std::vector<DeviceMemory> outputs = {memory(y), memory(run.tail)};
    ASSERT_OK(session_.SetInputShapes(run.input_shapes));
    ASSERT_OK(session_.Enqueue(inputs, outputs).status());
    // Neither that run nor its memories follow a later change.
    ASSERT_OK(session_.SetInputShapes(SizedExample(9, 5).input_shapes));
    EXPECT_TRUE(FailsWith(session_.Enqueue(inputs, outputs), "needs a buffer of 180 bytes"));
    ASSERT_OK(outputs[0].Read(y));
    EXPECT_EQ(y, run.y);
  }
  ExpectRight(session_, 9, 5);
}

// Gives the tail, from a view with room to spare.
absl::StatusOr<std::vector<float>> RunSteps(Session& session, int columns, int32_t length) {
  auto [shapes, x, bias, y, tail] = SizedExample(1, columns);
  std::memcpy(x.data(), &length, sizeof(length));
  tail.resize(20);
  absl::Status status = session.SetInputShapes(shapes);
  if (status.ok()) status = session.Run({x, bias}, {y, tail});
  if (!status.ok()) return status;
  tail.resize(ElementCount(session.output_shapes()[1]));
  return tail;
}

TEST_P(SizedPlan, FollowsStepsAndSurvivesTheirRefusals) {
  const Model model = LoadPlans(device_, {plan::SteppedExamplePlan(device_.info())}).value();
  EXPECT_FALSE(model.outputs()[0].has_computed_shape);
  EXPECT_TRUE(model.outputs()[1].has_computed_shape);
  const std::vector<uint8_t> saved = model.SaveToMemory().value();
  Session session = LoadFromMemory(device_, saved).value().NewSession().value();
  EXPECT_EQ(session.output_shapes()[1], Shape{8});
  for (const auto& [columns, length] : {std::pair(9, 8), {9, 3}, {6, 0}, {6, 5}}) {
    EXPECT_TRUE(FailsWith(RunSteps(session, 9, 9), "the tail is too long (9 is outside 0..8)"));
    EXPECT_TRUE(FailsWith(RunSteps(session, 3, 4), "length is 4, which the model cannot take"));
    std::vector<float> tail = SizedExample(1, columns).tail;
    tail.resize(length);
    EXPECT_EQ(RunSteps(session, columns, length).value(), tail);
  }
  const std::vector<DispatchProfile> profile = session.Profile().value();
  ASSERT_EQ(profile.size(), 1);
  EXPECT_EQ(profile[0].flops, 5);
  EXPECT_EQ(profile[0].bytes_moved, 1 + 2 + 3 + 4 + 5);
}

TEST_P(SizedPlan, StepsReadTheAppsMemory) {
  const Model model = LoadPlans(device_, {plan::SteppedExamplePlan(device_.info())}).value();
  Session session = model.NewSession().value();
  const auto memory = [&](const TensorInfo& port) { return AllocateMemory(device_, port).value(); };
  const std::vector inputs = {memory(model.inputs()[0]), memory(model.inputs()[1])};
  const std::vector outputs = {memory(model.outputs()[0]), memory(model.outputs()[1])};
  plan::SizedExampleRun run = SizedExample(1, 9);
  ASSERT_OK(session.SetInputShapes(run.input_shapes));
  ASSERT_OK(inputs[1].Write(run.bias));
  for (const int32_t length : {2, 7}) {
    ASSERT_OK(inputs[0].Write(std::vector{length}));
    ASSERT_OK(session.Enqueue(inputs, outputs).status());
    ASSERT_EQ(session.output_shapes()[1], Shape{length});
    std::vector<float> tail(length);
    ASSERT_OK(outputs[1].Read(tail));
    EXPECT_EQ(tail, std::vector(run.tail.begin(), run.tail.begin() + length));
  }
}

class SizedPlanOnOneDevice : public SizedPlan {};
INSTANTIATE_TEST_SUITE_P(, SizedPlanOnOneDevice, testing::Values("gl:llvmpipe"));

TEST_P(SizedPlanOnOneDevice, DescribesItsAxes) {
  EXPECT_EQ(model_.inputs()[0].type.shape, (Shape{40, 9}));
  EXPECT_EQ(model_.inputs()[0].axes,
            (std::vector<AxisInfo>{{{0, 40}, "rows"}, {{1, 9}, "columns"}}));
  EXPECT_EQ(model_.outputs()[1].axes, (std::vector<AxisInfo>{{{0, 8}, "columns - 1"}}));
}

TEST_P(SizedPlanOnOneDevice, RefusesSizesByNameAndKeepsItsOwn) {
  ASSERT_OK(session_.SetInputShapes({{6, 2}, {3}}));
  const std::pair<Shapes, const char*> refusals[] = {
      {{{6, 2}}, "has 2 inputs, not 1"},
      {{{6}, {3}}, R"(input "x" has the shape 0..40x1..9, but was given 6)"},
      {{{41, 2}, {3}}, R"~(axis 0 of input "x" is 41 (rows), outside the range 0..40)~"},
      {{{6, 0}, {1}}, R"~(axis 1 of input "x" is 0 (columns), outside the range 1..9)~"},
      {{{INT64_MIN, 2}, {3}}, "outside the range 0..40"},
      {{{6, 2}, {4}}, R"(axis 0 of input "bias" is 4, but must be 3, which is columns + 1)"},
      {{{40, 9}, {10}},
       R"~("x" is 9 (columns), which the model cannot take: Add needs at most 300 elements)~"},
  };
  for (const auto& [shapes, message] : refusals) {
    EXPECT_TRUE(FailsWith(session_.SetInputShapes(shapes), message));
    ExpectRight(session_, 6, 2);
  }
  const plan::SizedExampleRun other = SizedExample(7, 2);
  EXPECT_TRUE(FailsWith(session_.Upload({other.x, other.bias}), "6x2 (48 bytes) for the shapes"));
}

TEST_P(SizedPlanOnOneDevice, OnlyOtherSizesDropTheInputs) {
  ExpectRight(session_, 2, 3);
  ASSERT_OK(session_.SetInputShapes({{2, 3}, {4}}));
  EXPECT_OK(session_.Execute());
  ASSERT_OK(session_.SetInputShapes({{3, 3}, {4}}));
  EXPECT_TRUE(FailsWith(session_.Execute(), "call Upload first"));
}

TEST_P(SizedPlanOnOneDevice, SurvivesAGridThatTheDriverRefuses) {
  plan::Variant variant = SizedExamplePlan(device_.info());
  const auto last = [&] { return static_cast<int32_t>(variant.expressions.size()) - 1; };
  variant.expressions.push_back({.a = 10000});
  const int32_t columns = variant.inputs[0].sizes[1];
  variant.expressions.push_back({plan::Expression::Kind::kMultiply, columns, last()});
  variant.dispatches.back().sizes.groups[0] = last();
  Session session = LoadPlans(device_, {variant}).value().NewSession().value();
  EXPECT_TRUE(FailsWith(session.SetInputShapes({{1, 9}, {10}}), "needs 90000 work-groups"));
  ExpectRight(session, 2, 3);
}

TEST_P(SizedPlanOnOneDevice, EveryLoopEnds) {
  plan::Variant variant = plan::SteppedExamplePlan(device_.info());
  variant.steps[3].unless = variant.inputs[0].sizes[1];
  Session endless = LoadPlans(device_, {variant}).value().NewSession().value();
  EXPECT_TRUE(FailsWith(RunSteps(endless, 9, 1), "the loop does not end"));
  variant.steps[4] = {.kind = plan::Step::Kind::kCheck};
  Session uncounted = LoadPlans(device_, {variant}).value().NewSession().value();
  EXPECT_TRUE(FailsWith(RunSteps(uncounted, 9, 1), "does not count its turns"));
}

TEST_P(SizedPlanOnOneDevice, TheLoaderChoosesByRange) {
  std::vector<plan::Variant> variants(2, SizedExamplePlan(device_.info()));
  variants[0].symbols[0].max = variants[0].inputs[0].type.shape[0] = 20;
  const auto reason = [&](const LoadOptions& options) {
    const absl::StatusOr<Model> model = LoadPlans(device_, variants, options);
    return model.ok() ? model->report().reason : std::string(model.status().message());
  };
  EXPECT_EQ(reason({.input_shapes = {{"x", {20, 9}}}}).find("variant 0"), 0);
  EXPECT_EQ(reason({.input_shapes = {{"x", {21, 9}}}}).find("variant 1"), 0);
  EXPECT_TRUE(Mentions(reason({.input_shapes = {{"x", {41, 9}}}}), "0..40x1..9, not 41x9"));
  EXPECT_TRUE(Mentions(reason({.input_shapes = {{"x", {4, 9}}, {"bias", {2}}}}), "must be 10"));
}

TEST_P(SizedPlanOnOneDevice, TheLoaderSkipsWhatItCannotReadOrDoesNotUse) {
  const plan::Variant foreign = {
      .device = "Future 1",
      .model = "example",
      .foreign = {{.features = {"loops"}, .blobs = {SharedBytes::Own(std::vector<uint8_t>(9))}}}};
  EXPECT_TRUE(
      FailsWith(LoadPlans(device_, {foreign}), "(on Future 1) needs a newer Ingot, for loops"));

  std::vector<uint8_t> file = plan::Serialize({foreign, SizedExamplePlan(device_.info())});
  const std::vector<uint8_t> saved = LoadFromMemory(device_, file).value().SaveToMemory().value();
  EXPECT_EQ(plan::Parse(SharedBytes::Own(saved)).value().at(0).device, "Future 1");

  file.back() ^= 1;
  EXPECT_TRUE(FailsWith(LoadFromMemory(device_, file).value().SaveToMemory(), "checksum"));
  file = saved;
  file.back() ^= 1;
  EXPECT_TRUE(FailsWith(LoadFromMemory(device_, file), "checksum"));
}

TEST(FixedPlan, TakesTheShapesOfItsBatches) {
  const Device device = OpenDevice("gl:llvmpipe").value();
  Session session = LoadPlans(device, {plan::ExamplePlan(device.info())})->NewSession().value();
  ASSERT_OK(session.SetInputShapes({{3, 8}}));
  EXPECT_EQ(session.output_shapes(), (Shapes{{3, 8}}));
  EXPECT_TRUE(FailsWith(session.SetInputShapes({{6, 8}}), "1 to 5 rows"));
  EXPECT_TRUE(FailsWith(session.SetInputShapes({{3, 7}}), "is 7, but must be 8"));
  ASSERT_OK(session.Upload({plan::ExampleInput(2)}));
  EXPECT_EQ(session.output_shapes(), (Shapes{{2, 8}}));
}

}  // namespace
}  // namespace ingot
