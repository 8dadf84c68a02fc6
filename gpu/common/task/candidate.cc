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

std::array<int32_t, 2> WorkGroupCount(int64_t tiles) {
  const int64_t rows = DivideRoundUp(tiles, kMaxGroupsOnAnAxis);
  return {static_cast<int32_t>(DivideRoundUp(tiles, rows)), static_cast<int32_t>(rows)};
}

absl::StatusOr<Kernel> Generate(const Candidate& candidate, const Dialect& dialect,
                                bool inline_parameters) {
  absl::StatusOr<Kernel> kernel =
      candidate.args.Resolve(candidate.source, dialect, inline_parameters);
  if (!kernel.ok()) {
    return absl::InternalError(
        absl::StrCat("kernel ", candidate.name, ": ", kernel.status().message()));
  }
  kernel->needs = candidate.needs;
  kernel->resident_groups = candidate.resident_groups;
  kernel->threads = candidate.threads;
  kernel->tiles = candidate.tiles;
  kernel->groups = WorkGroupCount(candidate.tiles);
  return kernel;
}

Candidate ThreadForEach(const TaskContext& context, int64_t items) {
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
