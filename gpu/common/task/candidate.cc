#include "gpu/common/task/candidate.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/target/occupancy.h"

namespace ingot {
namespace {

constexpr int64_t kMaxGroupsOnAnAxis = 65535;

}  // namespace

std::array<Size, 2> WorkGroupCount(const Size& tiles) {
  const Size rows = Size::Max(DivideRoundUp(tiles, kMaxGroupsOnAnAxis), 1);
  return {DivideRoundUp(tiles, rows), rows};
}

absl::StatusOr<Kernel> Generate(const Candidate& candidate, const Dialect& dialect,
                                bool inline_parameters) {
  absl::StatusOr<Kernel> kernel =
      candidate.args.Resolve(candidate.source, dialect, inline_parameters);
  if (!kernel.ok()) {
    return absl::InternalError(
        absl::StrCat("kernel ", candidate.name, ": ", kernel.status().message()));
  }
  kernel->needs.insert(candidate.needs.begin(), candidate.needs.end());
  kernel->resident_groups = candidate.resident_groups;
  kernel->threads = candidate.threads;
  kernel->tiles = candidate.tiles;
  kernel->groups = WorkGroupCount(candidate.tiles);
  if (candidate.tiles.is_fixed()) {
    kernel->tiles_text = absl::StrCat(candidate.tiles.value());
  } else if (kernel->groups[1] != 1) {
    kernel->tiles_text = dialect.Parameter(static_cast<int>(kernel->parameters.size()));
    kernel->parameters.push_back(candidate.tiles);
    kernel->is_learned.push_back(false);
  }
  return kernel;
}

Candidate ThreadForEach(const TaskContext& context, const Size& items) {
  Candidate candidate = {.threads = DefaultWorkGroupSize(context.info)};
  candidate.tiles = DivideRoundUp(items, candidate.threads);
  candidate.args.AddConstant("THREADS", candidate.threads);
  return candidate;
}

std::vector<Candidate> Interleaved(std::vector<Candidate> first, std::vector<Candidate> second,
                                   size_t period) {
  for (size_t i = 0; i < second.size(); ++i) {
    const size_t place = std::min((i + 1) * period + i, first.size());
    first.insert(first.begin() + static_cast<int>(place), std::move(second[i]));
  }
  return first;
}

}  // namespace ingot
