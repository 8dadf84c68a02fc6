// The kernels that use subgroups. Debian's drivers have none, so tools/test.sh names a later PoCL
// in INGOT_SUBGROUP_DRIVERS, a folder of ICD files.

#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/tests/harness.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

constexpr compiler::StorageChoice kSixteenLanes = compiler::StorageChoice::kSixteenLanes;

class Subgroups : public DeviceTest {
 protected:
  static void SetUpTestSuite() {
    const char* drivers = std::getenv("INGOT_SUBGROUP_DRIVERS");
    if (drivers != nullptr) setenv("OCL_ICD_VENDORS", drivers, 1);
  }

  void SetUp() override {
    ASSERT_NO_FATAL_FAILURE(DeviceTest::SetUp()) << kAdvice;
    ASSERT_TRUE(device().info().Can(Ability::kFixedSubgroups)) << kAdvice;
  }

  void ExpectAllRight(const op::Any& op, const std::vector<ValueId>& inputs,
                      const compiler::Options& options = {}) {
    int in_subgroups = 0;
    for (const std::string& name : ExpectEveryCandidateRight(
             g, [&](Builder& builder) { return builder.Add(op, inputs); }, options)) {
      in_subgroups += absl::StrContains(name, "subgroup");
    }
    EXPECT_GT(in_subgroups, 0);
  }

  static constexpr char kAdvice[] =
      "This needs a driver with cl_intel_subgroups. tools/test.sh installs one with micromamba.";
  TestGraph g;
};

TEST_P(Subgroups, Convolution) {
  const op::Conv conv = {3, {{3, 2, 1, 1, 1}, {2, 1, 2, 0, 1}}};
  ExpectAllRight(conv, {g.Packed({3, 9, 7, 5}), g.Weights({29, 3, 2, 5}), g.Weights({29})});
}

TEST_P(Subgroups, LayersInSixteenLanes) {
  const op::Conv conv = {3, {{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}};
  const ValueId wide = g.Add(conv, {g.Packed({2, 5, 7, 32}), g.Weights({64, 3, 3, 32})});
  const ValueId narrow = g.Add(conv, {wide, g.Weights({16, 3, 3, 64})});
  g.Check("softmax", g.Add(op::Softmax{3}, {g.Map(MapOp::kTanh, {narrow})}));
  const compiler::Options options = {.storage = kSixteenLanes};

  const TaskGraph fused = *compiler::LowerAndFuse(g.Finished(), device().info(), options);
  int in_sixteen_lanes = 0;
  for (const auto& layout : fused.layouts) in_sixteen_lanes += layout && layout->lanes == 16;
  EXPECT_EQ(in_sixteen_lanes, 3);
  int in_subgroups = 0;
  for (const plan::Dispatch& dispatch : ExpectRight(g, options).dispatches) {
    in_subgroups += absl::StartsWith(dispatch.kernel, "subgroup_product");
  }
  EXPECT_EQ(in_subgroups, 2);
}

TEST_P(Subgroups, Reduce) {
  ExpectAllRight(op::Reduce{op::Combine::kMin, {1}}, {g.Packed({3, 333}, 1, 9)});
}

TEST_P(Subgroups, Softmax) { ExpectAllRight(op::Softmax{1}, {g.Packed({3, 277}, -5, 5)}); }

TEST_P(Subgroups, Norm) { ExpectAllRight(op::Norm{{1}, 1e-5f}, {g.Packed({5, 269}, 3, 7)}); }

INSTANTIATE_TEST_SUITE_P(On, Subgroups, testing::Values("cl"), DeviceTestName);

}  // namespace
}  // namespace ingot
