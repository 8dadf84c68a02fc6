#ifndef INGOT_GPU_COMMON_COMPILER_OPTIONS_H_
#define INGOT_GPU_COMMON_COMPILER_OPTIONS_H_

#include <string>

namespace ingot::compiler {

enum class Effort { kOff, kFast, kFull };
enum class StorageChoice { kAuto, kBuffer, kTexture };

struct Options {
  bool allow_precision_loss = false;
  Effort tuning = Effort::kOff;
  int max_batch = 0;  // 0 for a fixed batch.
  StorageChoice storage = StorageChoice::kAuto;
  StorageChoice weight_storage = StorageChoice::kAuto;
  bool fuse = true;
  bool fuse_into_reads = true;
  bool inline_parameters = false;  // Tuning implies it.
  bool in_place = true;
  bool sampler_textures = false;
};

// One line that differs whenever the options do.
std::string DescribeOptions(const Options& options);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_OPTIONS_H_
