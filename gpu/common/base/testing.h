#ifndef INGOT_GPU_COMMON_BASE_TESTING_H_
#define INGOT_GPU_COMMON_BASE_TESTING_H_

#include <cstdlib>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/string_view.h"
#include "gtest/gtest.h"

#define EXPECT_OK(status) EXPECT_EQ(status, absl::OkStatus())
#define ASSERT_OK(status) ASSERT_EQ(status, absl::OkStatus())

namespace ingot {

inline testing::AssertionResult Mentions(absl::string_view text, absl::string_view part) {
  if (absl::StrContains(text, part)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

inline testing::AssertionResult FailsWith(const absl::Status& status, absl::string_view part) {
  if (status.ok()) return testing::AssertionFailure() << "it succeeded";
  return Mentions(status.message(), part);
}

template <typename T>
testing::AssertionResult FailsWith(const absl::StatusOr<T>& result, absl::string_view part) {
  return FailsWith(result.status(), part);
}

inline int FromEnvironment(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  int value = otherwise;
  EXPECT_TRUE(text == nullptr || absl::SimpleAtoi(text, &value)) << name << " is not a number";
  return value;
}

// A new, empty folder, under the one that Bazel gives the test.
inline std::string NewTestFolder() {
  const char* root = std::getenv("TEST_TMPDIR");
  std::string path = std::string(root != nullptr ? root : "/tmp") + "/ingot-XXXXXX";
  EXPECT_NE(mkdtemp(path.data()), nullptr);
  return path;
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_BASE_TESTING_H_
