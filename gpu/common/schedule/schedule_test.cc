#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "gpu/common/schedule/chains.h"
#include "gpu/common/schedule/placement.h"
#include "gpu/common/target/abilities.h"
#include "gpu/common/task/kernel.h"
#include "gpu/testing/made_up_gpus.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

TEST(Placement, LiveTensorsNeverOverlapAndTheArenaIsNearThePeak) {
  std::vector<Lifetime> tensors;
  for (int i = 0; i < 60; ++i)
    tensors.push_back({{.bytes = 256 * (1 + i * 37 % 23)}, i, i + 1 + i % 4 / 3 * 3});
  const auto [memories, places] = PlaceByLifetime(tensors, 256, 1 << 30);
  int64_t peak = 0;
  for (int a = 0; a < tensors.size(); ++a) {
    int64_t alive = tensors[a].needs.bytes;
    for (int b = 0; b < a; ++b) {
      if (tensors[b].last < tensors[a].first) continue;
      alive += tensors[b].needs.bytes;
      EXPECT_TRUE(places[a].offset + tensors[a].needs.bytes <= places[b].offset ||
                  places[b].offset + tensors[b].needs.bytes <= places[a].offset);
    }
    peak = std::max(peak, alive);
  }
  ASSERT_EQ(memories.size(), 1);
  EXPECT_LE(memories[0].bytes, peak * 12 / 10);

  const std::vector<Footprint> small = PlaceByLifetime(tensors, 256, 256 * 30).memories;
  EXPECT_GT(small.size(), 1);
  for (const Footprint& memory : small) EXPECT_LE(memory.bytes, 256 * 30);
}

using Ranges = std::vector<LaunchRange>;

class Chains : public testing::Test {
 protected:
  // Whether a launch joins the short ones on both sides of it.
  bool Joins(const LaunchWork& launch) const {
    return FindChains({short_, short_, launch, short_, short_}, gpu_) ==
           Ranges{{.first = 0, .end = 5}};
  }

  const GpuInfo gpu_ = MadeUpHopper();
  const Kernel kernel_ = {.threads = 64};
  const LaunchWork short_ = {.kernel = &kernel_, .flops = 1000, .bytes_moved = 1000};
};

TEST_F(Chains, NeedWorkGroupsThatCanWait) {
  const std::vector<LaunchWork> launches(4, short_);
  GpuInfo gpu = gpu_;
  EXPECT_EQ(FindChains(launches, gpu), (Ranges{{.first = 0, .end = 4}}));
  gpu.abilities.offered.erase(Ability::kGroupsWait);
  EXPECT_EQ(FindChains(launches, gpu), Ranges());
}

TEST_F(Chains, ALongLaunchEndsOneAndTwoLinksAreTooFew) {
  std::vector<LaunchWork> launches(14, short_);
  launches[3].flops = launches[6].flops = 1'000'000'000;
  EXPECT_EQ(FindChains(launches, gpu_), (Ranges{{.first = 0, .end = 3}, {.first = 7, .end = 14}}));
}

TEST_F(Chains, ALongRunIsCutIntoEqualParts) {
  EXPECT_EQ(FindChains(std::vector(512, short_), gpu_), (Ranges{{.first = 0, .end = 512}}));
  EXPECT_EQ(FindChains(std::vector(514, short_), gpu_),
            (Ranges{{.first = 0, .end = 257}, {.first = 257, .end = 514}}));
}

TEST_F(Chains, MuchCodeIsHalvedUnlessBothHalvesNeedIt) {
  std::vector<Kernel> kernels(10, *short_.kernel);
  std::vector<LaunchWork> launches(20, short_);
  for (int i = 0; i < 10; ++i) kernels[i].code = std::string(40 << 10, static_cast<char>('a' + i));
  for (int i = 0; i < 20; ++i) launches[i].kernel = &kernels[i / 2];
  EXPECT_EQ(FindChains(launches, gpu_),
            (Ranges{{.first = 0, .end = 10}, {.first = 10, .end = 20}}));
  for (int i = 0; i < 20; ++i) launches[i].kernel = &kernels[i % 10];
  EXPECT_EQ(FindChains(launches, gpu_), (Ranges{{.first = 0, .end = 20}}));
}

TEST_F(Chains, ALinkIsShortAndHasWholeSubgroupsAndOnlyBuffers) {
  EXPECT_TRUE(Joins(short_));
  EXPECT_FALSE(Joins({.kernel = &kernel_, .tiles = 9999, .bytes_moved = 17 << 20}));
  EXPECT_TRUE(
      Joins({.kernel = &kernel_, .tiles = 132, .flops = 200 << 20, .bytes_moved = 200 << 20}));
  EXPECT_FALSE(Joins({.kernel = &kernel_, .flops = 1'000'000'000}));
  const Kernel on_matrix_units = {.needs = {Ability::kMatrixUnits}, .threads = 64};
  EXPECT_TRUE(Joins({.kernel = &on_matrix_units, .flops = 1'000'000'000}));
  for (const Kernel& unfit :
       {Kernel{.threads = 48}, Kernel{.threads = 1024},
        Kernel{.resources = {{.kind = Resource::Kind::kImage}}, .threads = 64}}) {
    EXPECT_FALSE(Joins({.kernel = &unfit})) << unfit.threads;
  }
}

TEST_F(Chains, VirtualGroupsAreBoundByThreadsBarriersMemoryAndTiles) {
  const auto count = [](Kernel kernel, int64_t tiles, const GpuInfo& gpu) {
    kernel.tiles = tiles;
    return VirtualGroupCount({.kernel = &kernel, .tiles = tiles}, gpu);
  };
  EXPECT_EQ(count({.threads = 128}, 9999, gpu_), 4);
  EXPECT_EQ(count({.threads = 32}, 9999, gpu_), 15);
  EXPECT_EQ(count({.threads = 32}, 133, gpu_), 2);
  const Kernel staged = {.resources = {{.kind = Resource::Kind::kLocalBuffer, .count = 2048}},
                         .threads = 32};
  EXPECT_EQ(count(staged, 9999, gpu_), 3);
  EXPECT_EQ(count(staged, 9999, MadeUpAmpere()), 1);
}

}  // namespace
}  // namespace ingot
