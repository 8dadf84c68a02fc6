#ifndef INGOT_GPU_API_TESTING_SUPPORT_H_
#define INGOT_GPU_API_TESTING_SUPPORT_H_

#include <dirent.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/api/runtime.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/status_macros.h"
#include "gtest/gtest.h"

// Files, folders and the digit classifier, for the tests of the API.
namespace ingot {

inline constexpr char kDigits[] = "testdata/digits.tflite";

// Sorted. A folder that does not exist has none.
inline std::vector<std::string> NamesIn(const std::string& path) {
  std::vector<std::string> names;
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) return names;
  while (const dirent* file = readdir(folder)) {
    if (file->d_name[0] != '.') names.emplace_back(file->d_name);
  }
  closedir(folder);
  std::sort(names.begin(), names.end());
  return names;
}

inline size_t CountOpenFiles() { return NamesIn("/proc/self/fd").size(); }

inline std::string ContentOf(const std::string& path) {
  return std::string(AsText(MapFile(path).value().span()));
}

inline std::vector<float> FloatsOf(const std::string& npy_path) {
  const std::string bytes = ContentOf(npy_path).substr(128);
  std::vector<float> values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

// What the digit classifier makes of its sample.
inline absl::StatusOr<std::vector<float>> ScoresOf(const Model& model) {
  std::vector<float> scores(10);
  ASSIGN_OR_RETURN(Session session, model.NewSession());
  RETURN_IF_ERROR(session.Run({FloatsOf("testdata/digits_input.npy")}, {scores}));
  return scores;
}

inline bool IsRight(const std::vector<float>& scores) {
  const std::vector<float> expected = FloatsOf("testdata/digits_expected.npy");
  return std::equal(scores.begin(), scores.end(), expected.begin(), expected.end(),
                    [](float a, float b) { return std::abs(a - b) < 1e-5; });
}

// A run that succeeds must be right.
inline absl::Status Classify(const Model& model) {
  ASSIGN_OR_RETURN(const std::vector<float> scores, ScoresOf(model));
  EXPECT_TRUE(IsRight(scores)) << testing::PrintToString(scores);
  return absl::OkStatus();
}

}  // namespace ingot

#endif  // INGOT_GPU_API_TESTING_SUPPORT_H_
