#include "gpu/common/compiler/chaining.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/compiler/packing.h"
#include "gpu/common/compiler/programs.h"
#include "gpu/common/compiler/size_table.h"
#include "gpu/common/kernels/element_wise/element_wise.h"
#include "gpu/common/schedule/chains.h"
#include "gpu/common/task/kernel.h"

namespace ingot::compiler {
namespace {

// A launch has as much room for parameters as for buffers.
constexpr int64_t kParametersInPlaceOfBuffer = 4;

constexpr int64_t kCounterBytes = 256;  // Of which eight count; the rest aligns the next.

// Adds a dispatch as the chain's next link. The chain's launch binds whole memories.
void AddLink(const plan::Variant& variant, const plan::Dispatch& dispatch, const LaunchWork& work,
             const GpuInfo& info, Chain& chain, plan::Dispatch& launch) {
  const Kernel& kernel = *work.kernel;
  Chain::Link link = {.kernel = &kernel, .tiles_at_once = VirtualGroupCount(work, info)};
  std::vector<Size> parameters = kernel.parameters;
  if (!kernel.tiles.is_fixed()) parameters.push_back(kernel.tiles);
  for (const Size& parameter : parameters) {
    const auto known = std::find(chain.parameters.begin(), chain.parameters.end(), parameter);
    link.parameters.push_back(static_cast<int>(known - chain.parameters.begin()));
    if (known == chain.parameters.end()) chain.parameters.push_back(parameter);
  }
  for (const plan::Binding& binding : dispatch.bindings) {
    const auto bound =
        std::find_if(launch.bindings.begin(), launch.bindings.end(),
                     [&](const plan::Binding& b) { return b.memory == binding.memory; });
    link.places.push_back(
        {.buffer = static_cast<int>(bound - launch.bindings.begin()), .offset = binding.offset});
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
}

}  // namespace

absl::StatusOr<std::optional<plan::Variant>> Chained(const plan::Variant& variant,
                                                     const std::vector<Candidate>& chosen,
                                                     const GpuInfo& info, const Dialect& dialect) {
  plan::Variant chained = variant;
  SizeTable sizes(chained);
  // A launch that clears scratch may come before those of the tasks.
  const auto tasks = absl::MakeConstSpan(variant.dispatches).last(chosen.size());
  std::vector<Kernel> kernels(chosen.size());
  std::vector<LaunchWork> work;
  for (int i = 0; i < chosen.size(); ++i) {
    ASSIGN_OR_RETURN(kernels[i], Generate(chosen[i], dialect, true));
    const plan::Dispatch& dispatch = tasks[i];
    work.push_back({.kernel = &kernels[i],
                    .tiles = sizes.Typical(kernels[i].tiles),
                    .flops = dispatch.flops,
                    .bytes_moved = dispatch.bytes_moved});
  }
  const std::vector<LaunchRange> ranges = FindChains(work, info);
  if (ranges.empty() || variant.max_batch > 0) return std::nullopt;

  ProgramSet programs(dialect, dialect.kernels_per_program(), sizes);
  plan::Binding counter = {.memory = static_cast<int>(chained.memories.size()),
                           .bytes = std::ssize(ranges) * kCounterBytes,
                           .is_written = true};
  chained.memories.push_back({.bytes = counter.bytes});
  const Candidate clearing = ClearingCandidate(counter.bytes / 16);
  ASSIGN_OR_RETURN(const Kernel clear, Generate(clearing, dialect, true));
  chained.dispatches = {programs.Add(clear, {.bindings = {counter}, .kernel = clearing.name})};
  counter.bytes = kCounterBytes;
  if (variant.dispatches.size() > tasks.size()) {
    const plan::Dispatch& first = variant.dispatches[0];
    ASSIGN_OR_RETURN(const Kernel kernel,
                     Generate(ClearingCandidate(first.bindings[0].bytes / 16), dialect, true));
    chained.dispatches.push_back(programs.Add(kernel, first));
  }

  AbilitySet needs = {Ability::kGroupsWait};
  if (info.Can(Ability::kLargeLocalMemory)) needs.insert(Ability::kLargeLocalMemory);
  GpuLimits& needed = chained.needed_limits;
  int next = 0;
  const auto keep_until = [&](int end) {
    for (; next < end; ++next)
      chained.dispatches.push_back(programs.Add(kernels[next], tasks[next]));
  };
  for (const auto [first, end] : ranges) {
    keep_until(first);
    Chain chain = {.buffers = {Access::kAliasedWrite},
                   .needs = needs,
                   .groups = info.compute_units,
                   .threads = kChainThreads};
    plan::Dispatch launch = {.bindings = {counter},
                             .kernel = absl::StrCat("chain_of_", end - first)};
    Size flops;
    Size bytes_moved;
    for (; next < end; ++next) {
      AddLink(variant, tasks[next], work[next], info, chain, launch);
      flops += chosen[next].flops;
      bytes_moved += BytesMoved(kernels[next]);
    }
    SetWork(flops, bytes_moved, sizes, launch);
    if (std::ssize(chain.parameters) > kParametersInPlaceOfBuffer * info.limits.buffers)
      return std::nullopt;
    needed.buffers = std::max<int64_t>(needed.buffers, std::ssize(launch.bindings));
    chained.dispatches.push_back(programs.Add(chain, std::move(launch)));
    counter.offset += kCounterBytes;
  }
  keep_until(static_cast<int>(kernels.size()));
  if (needed.buffers > info.limits.buffers) return std::nullopt;

  needed.work_group_size = std::max<int64_t>(needed.work_group_size, kChainThreads);
  needed.local_memory_bytes = info.limits.local_memory_bytes;
  chained.programs = programs.programs();
  std::set<std::string> extensions = info.ExtensionsFor(needs);
  extensions.insert(variant.needed_extensions.begin(), variant.needed_extensions.end());
  chained.needed_extensions = {extensions.begin(), extensions.end()};
  return chained;
}

}  // namespace ingot::compiler
