// Runs each fuzz target over its seeds and its past findings, with any compiler.

#include "tools/fuzz/targets.h"

#include <glob.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/testing.h"
#include "gtest/gtest.h"

namespace ingot::fuzz {
namespace {

std::vector<std::string> Matches(const std::string& pattern) {
  glob_t found = {};
  glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

TEST(FuzzTargets, TakeTheirSeeds) {
  const std::string cases = NewTestFolder();
  ASSERT_EQ(
      std::system(
          absl::StrCat("tar -xf tools/conformance/saved_cases.tar.xz -C '", cases, "'").c_str()),
      0);
  for (const Target& target : Targets()) {
    std::vector<std::string> seeds = target.seeds();
    for (const std::string& path : Matches(absl::StrCat(cases, "/*/*/model.", target.name))) {
      seeds.emplace_back(AsText(MapFile(path).value().span()));
    }
    EXPECT_FALSE(seeds.empty()) << target.name;
    for (const std::string& seed : seeds) EXPECT_OK(target.run(AsBytes(seed))) << target.name;
  }
}

TEST(FuzzTargets, ReachPastAPlansChecksums) {
  const Target& target = Targets()[2];
  std::string file = target.seeds().at(0);
  file.back() ^= 1;
  file[file.find("source")] = 'S';
  EXPECT_OK(target.run(AsBytes(file)));
}

// Each of these once crashed, hung or had undefined behaviour.
TEST(FuzzTargets, RefusePastFindings) {
  size_t count = 0;
  for (const Target& target : Targets()) {
    for (const std::string& path : Matches(absl::StrCat("tools/fuzz/findings/*.", target.name))) {
      EXPECT_FALSE(target.run(MapFile(path).value().span()).ok()) << path;
      ++count;
    }
  }
  EXPECT_GT(count, 0);
  EXPECT_EQ(count, Matches("tools/fuzz/findings/*").size());
}

}  // namespace
}  // namespace ingot::fuzz
