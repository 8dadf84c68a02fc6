#include "gpu/common/compiler/chaining.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/hash.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/compiler/programs.h"
#include "gpu/common/compiler/trials.h"
#include "gpu/common/passes/task_limits.h"
#include "gpu/common/task/kernel.h"

namespace ingot::compiler {
namespace {

// One work-group of this size fills a compute unit's registers at 128 for each thread.
constexpr int kThreads = 512;
constexpr int kMostCrews = 15;  // Each needs a barrier, and the work-group keeps one of sixteen.
constexpr int64_t kReservedLocalBytes = 256;
// Hopper has more, but what local memory leaves is the first-level cache.
constexpr int64_t kHopperPoolBytes = 98 << 10;

// Beyond these a task outlasts its launch, and runs faster with a grid of its own.
constexpr int64_t kMostFlops = 100'000'000;
constexpr int64_t kMostTensorCoreFlops = 1'200'000'000;
constexpr int64_t kMostBytes = 16 << 20;

constexpr int kFewestLinks = 4;
constexpr int kMostLinks = 256;

constexpr int64_t kCounterBytes = 256;  // Of which eight count; the rest aligns the next.

int64_t LocalRoom(const Kernel& kernel, const GpuInfo& info) {
  if (kernel.Needs(kHopperPtx)) return kHopperLocalBytes;
  return info.extensions.contains(kHopperPtx) ? kHopperPoolBytes : info.limits.local_memory_bytes;
}

// How many of the kernel's work-groups run side by side in one of the chain's: see chain.cl.
int CrewCount(const Kernel& kernel, const GpuInfo& info) {
  const int64_t by_memory =
      (LocalRoom(kernel, info) - kReservedLocalBytes) / std::max<int64_t>(kernel.local_bytes(), 1);
  return static_cast<int>(std::min<int64_t>({kThreads / kernel.threads, kMostCrews, by_memory,
                                             DivideRoundUp(kernel.tiles, info.compute_units)}));
}

bool IsLink(const plan::Dispatch& dispatch, const Candidate& candidate, const Kernel& kernel,
            const GpuInfo& info) {
  return dispatch.flops <= (candidate.on_tensor_cores ? kMostTensorCoreFlops : kMostFlops) &&
         dispatch.bytes_moved <= kMostBytes && kernel.threads % 32 == 0 &&
         CrewCount(kernel, info) > 0 &&
         std::all_of(dispatch.bindings.begin(), dispatch.bindings.end(),
                     [](const plan::Binding& b) { return b.kind == plan::BindingKind::kBuffer; });
}

// From each chain's first dispatch to the one after its last.
std::map<int, int> FindChains(const plan::Variant& variant, const std::vector<Candidate>& chosen,
                              const std::vector<Kernel>& kernels, const GpuInfo& info) {
  std::map<int, int> chains;
  const int count = static_cast<int>(kernels.size());
  for (int first = 0, end = 0; first < count; first = end + 1) {
    end = first;
    while (end < count && IsLink(variant.dispatches[end], chosen[end], kernels[end], info)) ++end;
    if (end - first < kFewestLinks) continue;
    const auto parts = static_cast<int>(DivideRoundUp(end - first, kMostLinks));
    for (int i = 0; i < parts; ++i) {
      chains[first + (end - first) * i / parts] = first + (end - first) * (i + 1) / parts;
    }
  }
  return chains;
}

// Adds a dispatch as the chain's next link. The chain's launch binds whole memories.
void AddLink(const plan::Variant& variant, const plan::Dispatch& dispatch, const Kernel& kernel,
             const GpuInfo& info, Chain& chain, plan::Dispatch& launch) {
  Chain::Link link = {.kernel = &kernel, .tiles_at_once = CrewCount(kernel, info)};
  for (const plan::Binding& binding : dispatch.bindings) {
    const auto bound =
        std::find_if(launch.bindings.begin(), launch.bindings.end(),
                     [&](const plan::Binding& b) { return b.memory == binding.memory; });
    link.places.push_back({static_cast<int>(bound - launch.bindings.begin()), binding.offset});
    const plan::Memory& memory = variant.memories[binding.memory];
    if (!memory.pieces.empty() && binding.bytes > link.weight_bytes) {
      link.weights = link.places.back();
      link.weight_bytes = binding.bytes;
    }
    if (bound != launch.bindings.end()) {
      bound->is_written |= binding.is_written;
      continue;
    }
    launch.bindings.push_back(
        {.memory = binding.memory, .bytes = memory.bytes, .is_written = binding.is_written});
    chain.buffers.push_back(memory.pieces.empty() ? Access::kAliasedWrite : Access::kRead);
  }
  chain.links.push_back(std::move(link));
  launch.operators.insert(launch.operators.end(), dispatch.operators.begin(),
                          dispatch.operators.end());
  launch.flops += dispatch.flops;
  launch.bytes_moved += dispatch.bytes_moved;
}

}  // namespace

absl::StatusOr<std::optional<plan::Variant>> Chained(const plan::Variant& variant,
                                                     const std::vector<Candidate>& chosen,
                                                     const GpuInfo& info, const Dialect& dialect) {
  if (variant.max_batch > 0 || !dialect.DefineChain({}, info, "any")) return std::nullopt;
  std::vector<Kernel> kernels;
  for (const Candidate& candidate : chosen) {
    ASSIGN_OR_RETURN(kernels.emplace_back(), Generate(candidate, dialect, true));
  }
  const std::map<int, int> chains = FindChains(variant, chosen, kernels, info);
  if (chains.empty()) return std::nullopt;

  plan::Variant chained = variant;
  ProgramSet programs(dialect, dialect.kernels_per_program());
  plan::Binding counter = {.memory = static_cast<int>(chained.memories.size()),
                           .bytes = static_cast<int64_t>(chains.size()) * kCounterBytes,
                           .is_written = true};
  chained.memories.push_back({.bytes = counter.bytes});
  const Candidate clearing = ClearingCandidate(counter.bytes / 16);
  ASSIGN_OR_RETURN(const Kernel clear, Generate(clearing, dialect, true));
  chained.dispatches = {programs.Add(clear, {.bindings = {counter}, .kernel = clearing.name})};
  counter.bytes = kCounterBytes;

  for (int i = 0; i < kernels.size();) {
    if (!chains.contains(i)) {
      chained.dispatches.push_back(programs.Add(kernels[i], variant.dispatches[i]));
      ++i;
      continue;
    }
    Chain chain = {
        .buffers = {Access::kAliasedWrite}, .groups = info.compute_units, .threads = kThreads};
    plan::Dispatch launch = {.bindings = {counter},
                             .kernel = absl::StrCat("chain_of_", chains.at(i) - i)};
    for (const int end = chains.at(i); i < end; ++i) {
      AddLink(variant, variant.dispatches[i], kernels[i], info, chain, launch);
    }
    GpuLimits& needed = chained.needed_limits;
    needed.buffers = std::max(needed.buffers, static_cast<int64_t>(launch.bindings.size()));
    needed.work_group_size = std::max<int64_t>(needed.work_group_size, kThreads);
    needed.local_memory_bytes = info.limits.local_memory_bytes;
    chained.dispatches.push_back(programs.Add(chain, info, std::move(launch)));
    counter.offset += kCounterBytes;
  }
  if (chained.needed_limits.buffers > info.limits.buffers) return std::nullopt;
  chained.programs = programs.programs();
  for (const char* extension : {kInlinePtx, kHopperPtx}) {
    std::erase(chained.needed_extensions, extension);
    if (info.extensions.contains(extension)) chained.needed_extensions.emplace_back(extension);
  }
  return chained;
}

absl::StatusOr<plan::Variant> ChainWhereFaster(plan::Variant variant, const Schedule& schedule,
                                               const std::vector<Candidate>& chosen,
                                               const Target& target) {
  if (!MayChain(schedule.options, schedule.info)) return variant;
  ASSIGN_OR_RETURN(std::optional<plan::Variant> chained,
                   Chained(variant, chosen, schedule.info, *target.dialect));
  if (!chained) return variant;

  std::string fingerprint = variant.device;
  for (const plan::Dispatch& dispatch : variant.dispatches) {
    absl::StrAppend(&fingerprint, " ", dispatch.kernel, " ", dispatch.flops, " ",
                    dispatch.bytes_moved);
  }
  const std::string key = HashOf(fingerprint).Hex();
  TuningResults& results = *target.tuning_results;
  if (!results.contains(key)) {
    if (target.device == nullptr) return variant;
    ASSIGN_OR_RETURN(const bool is_better, IsRightAndFaster(*chained, variant, *target.device));
    results[key] = is_better ? "chained" : "separate";
  }
  return results[key] == "chained" ? *std::move(chained) : std::move(variant);
}

}  // namespace ingot::compiler
