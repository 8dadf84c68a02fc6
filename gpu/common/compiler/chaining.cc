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
#include "gpu/common/task/links.h"

namespace ingot::compiler {
namespace {

// A launch has as much room for parameters as for buffers.
constexpr int64_t kParametersInPlaceOfBuffer = 4;

// Beyond this many, links that differ only in sizes share their code. They look those up, which
// costs a few percent of a run and saves up to half of the building.
constexpr size_t kMostInlinedKernels = 40;

// A longer prefetch holds up the loads behind it for as long as it saves.
constexpr int64_t kLongestPrefetch = 6 << 20;
constexpr int64_t kLongestGap = 4 << 10;

// Its first buffer holds the counters.
Chain EmptyChain(const GpuInfo& info, int64_t counter) {
  Chain chain = {.local_bytes = info.LocalBytes(info.Can(Ability::kLargeLocalMemory)),
                 .counter = counter,
                 .buffers = {Access::kAliasedWrite},
                 .needs = {Ability::kGroupsWait},
                 .groups = info.compute_units,
                 .threads = kChainThreads};
  if (info.Can(Ability::kLargeLocalMemory)) chain.needs.insert(Ability::kLargeLocalMemory);
  return chain;
}

void PassSizes(const Kernel& kernel, Chain& chain) {
  const auto pass = [&](const Size& size) {
    if (!size.is_fixed() && std::ranges::count(chain.parameters, size) == 0)
      chain.parameters.push_back(size);
  };
  std::ranges::for_each(kernel.parameters, pass);
  pass(kernel.tiles);
}

// Gathers a chain's links, and the launch that binds their memories whole.
class ChainBuilder {
 public:
  ChainBuilder(const plan::Variant& variant, const Graph& graph, const GpuInfo& info, Chain chain,
               plan::Dispatch& launch)
      : variant_(variant), graph_(graph), info_(info), chain_(std::move(chain)), launch_(launch) {}

  void Add(const plan::Dispatch& dispatch, const LaunchWork& work) {
    const Kernel& kernel = *work.kernel;
    std::vector<Use> uses;
    for (const Resource& resource : kernel.resources) {
      if (resource.kind == Resource::Kind::kLocalBuffer) continue;
      uses.push_back(
          {.binding = dispatch.bindings[uses.size()], .tensor = resource.contents.tensor});
    }
    const auto must_wait = [&](const Use& use) {
      return std::ranges::any_of(in_stage_, [&](const Use& other) {
        return Disturbs(use, other) || Disturbs(other, use);
      });
    };
    if (chain_.stages.empty() || chain_.stages.back().links.size() == kMostLinksInStage ||
        std::ranges::any_of(uses, must_wait)) {
      chain_.stages.emplace_back();
      in_stage_.clear();
      tiles_in_stage_ = 0;
    }
    in_stage_.insert(in_stage_.end(), uses.begin(), uses.end());

    Chain::Link link = {.kernel = &kernel,
                        .tiles_at_once = VirtualGroupCount(work, info_),
                        .first_share = static_cast<int>(tiles_in_stage_ % chain_.groups)};
    tiles_in_stage_ += work.tiles;
    PassSizes(kernel, chain_);
    for (const plan::Binding& binding : dispatch.bindings) {
      link.places.push_back({.buffer = Bind(binding), .offset = binding.offset});
      if (chain_.stages.size() > 1 && variant_.memories[binding.memory].is_shared())
        Prefetch(link.places.back(), binding.bytes, chain_.stages.end()[-2]);
    }
    chain_.stages.back().links.push_back(std::move(link));
    launch_.operators.insert(launch_.operators.end(), dispatch.operators.begin(),
                             dispatch.operators.end());
  }

  const Chain& chain() const { return chain_; }

 private:
  static constexpr size_t kMostLinksInStage = 8;

  struct Use {
    plan::Binding binding;
    ValueId tensor = Contents::kNoTensor;
  };

  bool Disturbs(const Use& write, const Use& other) const {
    const plan::Binding& a = write.binding;
    const plan::Binding& b = other.binding;
    if (!a.is_written || a.memory != b.memory || a.offset >= b.offset + b.bytes ||
        b.offset >= a.offset + a.bytes) {
      return false;
    }
    // The parts of a Concat lie apart, also where the first is an input that stays in place.
    return write.tensor == Contents::kNoTensor || other.tensor == Contents::kNoTensor ||
           !graph_[write.tensor].Is<op::Concat>() ||
           !(b.is_written ? other.tensor == write.tensor : graph_[other.tensor].Is<op::Input>());
  }

  // A link's constants lie side by side, unless an earlier task has the same.
  static void Prefetch(const Chain::Place& place, int64_t bytes, Chain::Stage& stage) {
    if (bytes > kLongestPrefetch) return;
    const int64_t start = std::min(place.offset, stage.prefetch.offset);
    const int64_t both =
        std::max(place.offset + bytes, stage.prefetch.offset + stage.prefetch_bytes) - start;
    if (place.buffer == stage.prefetch.buffer && both <= kLongestPrefetch &&
        both <= bytes + stage.prefetch_bytes + kLongestGap) {
      stage.prefetch.offset = start;
      stage.prefetch_bytes = both;
    } else if (bytes > stage.prefetch_bytes) {
      stage.prefetch = place;
      stage.prefetch_bytes = bytes;
    }
  }

  int Bind(const plan::Binding& binding) {
    std::vector<plan::Binding>& bound = launch_.bindings;
    const auto number =
        std::ranges::find(bound, binding.memory, &plan::Binding::memory) - bound.begin();
    if (number == bound.size()) {
      const plan::Memory& memory = variant_.memories[binding.memory];
      bound.push_back({.memory = binding.memory, .bytes = memory.bytes});
      chain_.buffers.push_back(memory.pieces.empty() ? Access::kAliasedWrite : Access::kRead);
    }
    bound[number].is_written |= binding.is_written;
    return static_cast<int>(number);
  }

  const plan::Variant& variant_;
  const Graph& graph_;
  const GpuInfo& info_;
  Chain chain_;
  plan::Dispatch& launch_;
  std::vector<Use> in_stage_;
  int64_t tiles_in_stage_ = 0;
};

}  // namespace

absl::StatusOr<std::optional<plan::Variant>> Chained(const plan::Variant& variant,
                                                     const std::vector<Candidate>& chosen,
                                                     const TaskGraph& fused,
                                                     const Dialect& dialect) {
  const GpuInfo& info = fused.info;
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
  std::set<std::string> distinct;
  for (const Kernel& kernel : kernels) distinct.insert(dialect.Define(kernel, "any"));
  for (int i = 0; i < chosen.size() && distinct.size() > kMostInlinedKernels; ++i) {
    if (!IsLink(work[i], info)) continue;
    ASSIGN_OR_RETURN(kernels[i], Generate(chosen[i], dialect, false));
  }
  const std::vector<LaunchRange> ranges = FindChains(work, info);
  if (ranges.empty() || variant.max_batch > 0) return std::nullopt;

  ProgramSet programs(dialect, dialect.kernels_per_program(), sizes);
  // The counters follow the kernels' scratch, so that one launch clears both.
  const bool has_scratch = variant.dispatches.size() > tasks.size();
  if (!has_scratch) chained.memories.emplace_back();
  const int scratch = has_scratch ? variant.dispatches[0].bindings[0].memory
                                  : static_cast<int>(variant.memories.size());
  int64_t& scratch_bytes = chained.memories[scratch].bytes;
  int64_t counter = scratch_bytes;
  scratch_bytes += std::ssize(ranges) * kChainCounterBytes;
  const plan::Binding cleared = {.memory = scratch, .bytes = scratch_bytes, .is_written = true};
  const Candidate clearing = ClearingCandidate(scratch_bytes / 16, info);
  ASSIGN_OR_RETURN(const Kernel clear, Generate(clearing, dialect, true));
  chained.dispatches = {programs.Add(clear, {.bindings = {cleared}, .kernel = clearing.name})};

  GpuLimits& needed = chained.needed_limits;
  int next = 0;
  const auto keep_until = [&](int end) {
    for (; next < end; ++next)
      chained.dispatches.push_back(programs.Add(kernels[next], tasks[next]));
  };
  for (const auto [first, end] : ranges) {
    keep_until(first);
    plan::Dispatch launch = {.bindings = {cleared},
                             .kernel = absl::StrCat("chain_of_", end - first)};
    ChainBuilder builder(chained, fused.graph, info, EmptyChain(info, counter), launch);
    Size flops;
    Size bytes_moved;
    for (; next < end; ++next) {
      builder.Add(tasks[next], work[next]);
      flops += chosen[next].flops;
      bytes_moved += BytesMoved(kernels[next]);
    }
    const Chain& chain = builder.chain();
    SetWork(flops, bytes_moved, sizes, launch);
    if (std::ssize(chain.parameters) > kParametersInPlaceOfBuffer * info.limits.buffers)
      return std::nullopt;
    needed.buffers = std::max<int64_t>(needed.buffers, std::ssize(launch.bindings));
    chained.dispatches.push_back(programs.Add(chain, std::move(launch)));
    counter += kChainCounterBytes;
  }
  keep_until(static_cast<int>(kernels.size()));
  if (needed.buffers > info.limits.buffers) return std::nullopt;

  needed.buffer_bytes = std::max(needed.buffer_bytes, cleared.bytes);
  needed.work_group_size = std::max<int64_t>(needed.work_group_size, kChainThreads);
  needed.local_memory_bytes = info.limits.local_memory_bytes;
  chained.programs = programs.programs();
  std::set<std::string> extensions = info.ExtensionsFor(EmptyChain(info, 0).needs);
  extensions.insert(variant.needed_extensions.begin(), variant.needed_extensions.end());
  chained.needed_extensions = {extensions.begin(), extensions.end()};
  return chained;
}

Chain Repeated(const LaunchWork& work, int times, const Graph& graph, const GpuInfo& info) {
  Chain chain = EmptyChain(info, 0);
  Chain::Link link = {.kernel = work.kernel, .tiles_at_once = VirtualGroupCount(work, info)};
  for (const Resource& resource : work.kernel->resources) {
    if (resource.kind == Resource::Kind::kLocalBuffer) continue;
    link.places.push_back({.buffer = static_cast<int>(chain.buffers.size())});
    chain.buffers.push_back(IsConstant(graph, resource.contents) ? Access::kRead
                                                                 : Access::kAliasedWrite);
  }
  PassSizes(*work.kernel, chain);
  chain.stages.assign(times, {.links = {link}});
  return chain;
}

}  // namespace ingot::compiler
