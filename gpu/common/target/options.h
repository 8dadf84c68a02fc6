#ifndef INGOT_GPU_COMMON_TARGET_OPTIONS_H_
#define INGOT_GPU_COMMON_TARGET_OPTIONS_H_

#include <map>
#include <string>
#include <vector>

#include "gpu/api/tensor_format.h"

namespace ingot::compiler {

enum class Effort { kOff, kFast, kFull };
// Only the tuner chooses kSixteenLanes: buffers in NC16HW16.
enum class StorageChoice { kAuto, kBuffer, kTexture, kSixteenLanes };
enum class Weights { kKeep, kInt8, kInt4 };

struct Options {
  bool allow_precision_loss = false;
  Effort tuning = Effort::kOff;
  int max_batch = 0;  // 0 for a fixed batch.
  StorageChoice storage = StorageChoice::kAuto;
  StorageChoice weight_storage = StorageChoice::kAuto;
  Weights weights = Weights::kKeep;
  bool fuse = true;
  bool fuse_into_reads = true;
  bool inline_parameters = false;
  bool chain = true;  // Whether tuning may put several tasks into one launch.
  bool in_place = true;
  bool sampler_textures = false;
  // Other graphs of the plan use its weights too, so they lie as every kernel can read them.
  bool shares_weights = false;
  std::vector<std::string> keep_fp32;  // Patterns for operators' names.
  std::string samples_digest;          // Tells the target's samples from others.

  // By name. They are part of what the model is, and so not of DescribeOptions.
  std::map<std::string, TensorFormat> input_formats;
  std::map<std::string, TensorFormat> output_formats;
};

// Known sizes let a driver unroll loops and fold addresses. A tuned plan shares few programs
// between layers in any case.
inline bool InlinesParameters(const Options& options) {
  return options.inline_parameters || options.tuning != Effort::kOff;
}

// One line that differs whenever the options do.
std::string DescribeOptions(const Options& options);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_TARGET_OPTIONS_H_
