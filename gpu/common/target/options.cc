#include "gpu/common/target/options.h"

#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace ingot::compiler {

std::string DescribeOptions(const Options& options) {
  constexpr const char* kEfforts[] = {"off", "fast", "full"};
  constexpr const char* kStorages[] = {"auto", "buffer", "texture", "sixteen-lanes"};
  std::string text = absl::StrCat("--precision ", options.allow_precision_loss ? "fp16" : "fp32",
                                  " --tune ", kEfforts[static_cast<int>(options.tuning)]);
  if (options.max_batch > 0) absl::StrAppend(&text, " --dynamic-batch ", options.max_batch);
  if (options.storage != StorageChoice::kAuto) {
    absl::StrAppend(&text, " --storage ", kStorages[static_cast<int>(options.storage)]);
  }
  if (options.weight_storage != StorageChoice::kAuto) {
    absl::StrAppend(&text, " --weight-storage ",
                    kStorages[static_cast<int>(options.weight_storage)]);
  }
  if (options.weights != Weights::kKeep) {
    text += options.weights == Weights::kInt8 ? " --weights int8" : " --weights int4";
  }
  if (!options.fuse) text += " --no-fuse";
  if (!options.fuse_into_reads) text += " --no-fuse-reads";
  if (!options.chain) text += " --no-chain";
  if (options.inline_parameters) text += " --inline-parameters";
  if (!options.in_place) text += " --no-in-place";
  if (options.sampler_textures) text += " --sampler-textures";
  for (const std::string& pattern : options.keep_fp32) {
    absl::StrAppend(&text, " --keep-fp32 '", absl::CEscape(pattern), "'");
  }
  if (!options.samples_digest.empty()) absl::StrAppend(&text, " --sample ", options.samples_digest);
  return text;
}

}  // namespace ingot::compiler
