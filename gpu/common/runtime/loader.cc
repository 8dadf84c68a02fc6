#include "gpu/common/runtime/loader.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/common/base/status_macros.h"
#include "serialization/plan_file.h"
#include "serialization/run_sizes.h"
#include "serialization/signature.h"

namespace ingot::runtime {
namespace {

struct NamedLimit {
  int64_t GpuLimits::*member;
  const char* unit;
};

constexpr NamedLimit kLimits[] = {
    {&GpuLimits::work_group_size, "threads in a work-group"},
    {&GpuLimits::local_memory_bytes, "bytes of local memory"},
    {&GpuLimits::buffer_bytes, "bytes in a buffer"},
    {&GpuLimits::constant_buffer_bytes, "bytes in a constant buffer"},
    {&GpuLimits::texture_size, "texels on a texture's side"},
    {&GpuLimits::buffers, "buffers in a kernel"},
    {&GpuLimits::constant_buffers, "constant buffers in a kernel"},
    {&GpuLimits::images, "images in a kernel"},
    {&GpuLimits::sampled_textures, "sampled textures in a kernel"},
};

std::vector<std::string> UnmetNeeds(const plan::Variant& variant, const GpuInfo& gpu) {
  std::vector<std::string> unmet;
  const auto note = [&](int64_t needed, const char* unit, int64_t offered) {
    unmet.push_back(absl::StrCat("needs ", needed, " ", unit, " (the device has ", offered, ")"));
  };
  const GpuLimits& needed = variant.needed_limits;
  for (const auto& [member, unit] : kLimits) {
    if (needed.*member > gpu.limits.*member) note(needed.*member, unit, gpu.limits.*member);
  }
  if (needed.buffer_alignment % gpu.limits.buffer_alignment != 0) {
    note(needed.buffer_alignment, "bytes as the alignment of buffers", gpu.limits.buffer_alignment);
  }
  const int64_t iterations = gpu.behaviour.max_loop_iterations;
  if (iterations > 0 && variant.needed_loop_iterations > iterations) {
    note(variant.needed_loop_iterations, "loop iterations in a thread", iterations);
  }
  for (const std::string& extension : variant.needed_extensions) {
    if (!gpu.extensions.contains(extension)) unmet.push_back(absl::StrCat("needs ", extension));
  }
  return unmet;
}

bool Accepts(std::vector<SizeRange> ranges, int max_batch, const Shape& shape) {
  if (max_batch > 0 && !shape.empty() && ranges[0].max > 0) {
    const int64_t row = ranges[0].max;
    ranges[0].min = ranges[0].max = row * std::clamp<int64_t>(shape[0] / row, 1, max_batch);
  }
  return std::equal(
      ranges.begin(), ranges.end(), shape.begin(), shape.end(),
      [](SizeRange range, int64_t size) { return size >= range.min && size <= range.max; });
}

// In the first function that has it, as a port or as state.
std::pair<const plan::Variant*, const plan::Port*> FindInput(const plan::Variant& variant,
                                                             const std::string& name) {
  for (const plan::Variant* function : plan::FunctionsOf(variant)) {
    if (const plan::Port* port = plan::FindPort(function->inputs, name)) return {function, port};
    for (const plan::State& state : function->states) {
      if (plan::FindPort({&state.input, 1}, name) != nullptr) return {function, &state.input};
    }
  }
  return {};
}

// Whether sizes go together can be told only from all of them.
absl::Status CheckTogether(const plan::Variant& variant,
                           const std::map<std::string, Shape>& given) {
  if (variant.symbols.empty() || !variant.states.empty()) return absl::OkStatus();
  std::vector<Shape> shapes;
  for (const plan::Port& input : variant.inputs) {
    const auto found = given.find(given.contains(input.name) ? input.name : input.alias);
    if (found == given.end() && !plan::AxesOf(variant, input).empty()) return absl::OkStatus();
    shapes.push_back(found == given.end() ? input.type.shape : found->second);
  }
  return plan::RunSizes(variant).BindShapes(shapes);
}

std::vector<std::string> Obstacles(const plan::Variant& variant, const GpuInfo& gpu,
                                   const Preferences& preferences) {
  if (variant.foreign) return {plan::LackText(variant)};
  if (variant.api != gpu.api) return {absl::StrCat("needs ", NameOf(variant.api))};
  std::vector<std::string> obstacles;
  for (const plan::Variant* function : plan::FunctionsOf(variant)) {
    if (obstacles.empty()) obstacles = UnmetNeeds(*function, gpu);
  }
  if (variant.allows_precision_loss && !preferences.allow_precision_loss.value_or(true)) {
    obstacles.emplace_back("is fp16, and fp32 was asked for");
  }
  if (const absl::Status sized = CheckTogether(variant, preferences.input_shapes); !sized.ok()) {
    obstacles.push_back(absl::StrCat("refuses the shapes, as ", sized.message()));
    return obstacles;
  }
  for (const auto& wanted : preferences.input_shapes) {
    const auto [function, input] = FindInput(variant, wanted.first);
    if (input == nullptr) {
      obstacles.push_back(absl::StrCat("has no input \"", wanted.first, "\""));
    } else if (const auto ranges = plan::RangesOf(*function, *input);
               !Accepts(ranges, variant.max_batch, wanted.second)) {
      obstacles.push_back(absl::StrCat(
          "takes \"", wanted.first, "\" as ", RangesText(ranges),
          variant.max_batch > 0 ? absl::StrCat(" in batches of up to ", variant.max_batch) : "",
          ", not ", ShapeText(wanted.second)));
    }
  }
  return obstacles;
}

Fit FitOf(const plan::Variant& variant, const GpuInfo& gpu) {
  if (variant.device != gpu.name || variant.platform != gpu.platform) return Fit::kOtherDevice;
  return variant.driver == gpu.driver ? Fit::kNative : Fit::kSameDevice;
}

std::string Describe(const std::vector<plan::Variant>& variants, int index) {
  const plan::Variant& variant = variants[index];
  if (variant.foreign) return absl::StrCat("variant ", index, " (on ", variant.device, ")");
  return absl::StrCat("variant ", index, " (", NameOf(variant.api), " on ", variant.device, ", ",
                      variant.allows_precision_loss ? "fp16" : "fp32", ")");
}

absl::StatusOr<int> Choose(const std::vector<plan::Variant>& variants, const GpuInfo& gpu,
                           const Preferences& preferences) {
  const auto rank = [&](const plan::Variant& variant) {
    const Fit fit = FitOf(variant, gpu);
    const bool has_other_precision =
        variant.allows_precision_loss != preferences.allow_precision_loss.value_or(false);
    return std::tuple(fit == Fit::kOtherDevice, has_other_precision, fit, !variant.is_tuned,
                      variant.max_batch > 0 || !variant.symbols.empty());
  };
  int best = -1;
  std::string refusals;
  for (int index = 0; index < variants.size(); ++index) {
    const std::vector<std::string> obstacles = Obstacles(variants[index], gpu, preferences);
    if (!obstacles.empty()) {
      absl::StrAppend(&refusals, refusals.empty() ? "" : "; ", Describe(variants, index), " ",
                      absl::StrJoin(obstacles, ", "));
    } else if (best < 0 || rank(variants[index]) < rank(variants[best])) {
      best = index;
    }
  }
  if (best >= 0) return best;
  // With no choice to explain, wrong sizes get the error that a session would give.
  const auto has_api = [&](const plan::Variant& variant) {
    return !variant.foreign && variant.api == gpu.api;
  };
  if (std::count_if(variants.begin(), variants.end(), has_api) == 1) {
    RETURN_IF_ERROR(CheckTogether(*std::find_if(variants.begin(), variants.end(), has_api),
                                  preferences.input_shapes));
  }
  return absl::FailedPreconditionError(absl::StrCat("no variant suits ", NameOf(gpu.api), " on ",
                                                    gpu.name, ": ", refusals,
                                                    ". `ingot compile --add` adds one that does"));
}

void DropNativeCode(plan::Variant& variant) {
  for (plan::Program& program : variant.programs) program.native = {};
  for (plan::Variant& function : variant.functions) DropNativeCode(function);
}

}  // namespace

absl::StatusOr<LoadedVariant> LoadBestVariant(Device& device, std::vector<plan::Variant> variants,
                                              const Preferences& preferences, Resident resident) {
  const GpuInfo& gpu = device.info();
  ASSIGN_OR_RETURN(const int index, Choose(variants, gpu, preferences));
  plan::Variant& variant = variants[index];
  LoadedVariant loaded = {.fit = FitOf(variant, gpu), .reason = Describe(variants, index)};
  if (loaded.fit == Fit::kSameDevice) {
    absl::StrAppend(&loaded.reason, " was rebuilt from source, as it was made with the driver \"",
                    variant.driver, "\"");
  } else if (loaded.fit == Fit::kOtherDevice) {
    loaded.reason += " was rebuilt from source, and is not tuned for this device";
    variant.is_tuned = false;
  }
  if (loaded.fit != Fit::kNative) {
    DropNativeCode(variant);
    variant.device = gpu.name;
    variant.platform = gpu.platform;
    variant.driver = gpu.driver;
  }
  const bool has_native_code =
      std::none_of(variant.programs.begin(), variant.programs.end(),
                   [](const plan::Program& program) { return program.native.empty(); });

  ASSIGN_OR_RETURN(loaded.executable,
                   Executable::Load(device, std::move(variant), std::move(resident)));
  if (loaded.fit != Fit::kNative) return loaded;
  if (loaded.executable->programs_built() == 0) {
    loaded.reason += " has native code for this device and driver";
  } else {
    loaded.fit = Fit::kSameDevice;
    absl::StrAppend(
        &loaded.reason, " was rebuilt from source, as ",
        has_native_code ? "the driver rejects its native code" : "it has no native code");
  }
  return loaded;
}

}  // namespace ingot::runtime
