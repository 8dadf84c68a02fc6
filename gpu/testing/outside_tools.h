#ifndef INGOT_GPU_TESTING_OUTSIDE_TOOLS_H_
#define INGOT_GPU_TESTING_OUTSIDE_TOOLS_H_

#include <cstdlib>
#include <fstream>
#include <string>

#include "gtest/gtest.h"

namespace ingot {

// Runs a shell command in which $FILE holds `text`.
inline bool Accepts(const std::string& command, const std::string& file_name,
                    const std::string& text) {
  const std::string path = testing::TempDir() + "/" + file_name;
  std::ofstream(path) << text;
  setenv("FILE", path.c_str(), 1);
  return std::system(command.c_str()) == 0;
}

}  // namespace ingot

#endif  // INGOT_GPU_TESTING_OUTSIDE_TOOLS_H_
