#include "gpu/common/schedule/size_classes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "gpu/common/base/status_macros.h"
#include "gpu/common/ir/symbols.h"

namespace ingot {
namespace {

// Each class costs as much tuning, code and loading as a whole fixed plan.
constexpr int kMostClasses = 4;
// A kernel stays near its best within a factor of two either way.
constexpr double kLeastRatio = 4;
constexpr int kBisections = 24;

Size WorkOf(const TaskGraph& fused) {
  std::set<ValueId> written;
  for (const Task& task : fused.tasks) written.insert(task.output());
  Size work;
  for (const ValueId value : written) work += ElementCount(fused.graph[value].type.shape);
  return work;
}

// From the least sizes that are not empty, at 0, to the largest, at 1.
SymbolValues SizesAt(const Graph& graph, const Size& work, double scale) {
  SymbolValues values;
  for (const Symbol& symbol : graph.symbols) {
    const auto least = static_cast<double>(std::max<int64_t>(symbol.min, 1));
    const double ratio = std::max(static_cast<double>(symbol.max) / least, 1.0);
    values.push_back(std::min<int64_t>(std::llround(least * std::pow(ratio, scale)), symbol.max));
  }
  // One that can be negative is a position. A slice is longest where it starts at zero.
  for (const Symbol& symbol : graph.symbols) {
    if (symbol.min >= 0) continue;
    SymbolValues other = values;
    other[symbol.id] = std::min<int64_t>(symbol.max, 0);
    if (work.At(other) >= work.At(values)) values = std::move(other);
  }
  return values;
}

// To two leading bits: tiles that are chosen for 129 rows would not suit the usual 128.
SymbolValues Rounded(const Graph& graph, SymbolValues values) {
  for (const Symbol& symbol : graph.symbols) {
    int64_t& value = values[symbol.id];
    if (value <= 0) continue;
    const auto step =
        static_cast<int64_t>(std::max<uint64_t>(std::bit_floor<uint64_t>(value) / 2, 1));
    value = std::clamp((value + step / 2) / step * step, symbol.min, symbol.max);
  }
  return values;
}

SymbolValues SizesWithWork(const Graph& graph, const Size& work, double wanted) {
  double low = 0;
  double high = 1;
  for (int i = 0; i < kBisections; ++i) {
    const double middle = (low + high) / 2;
    (static_cast<double>(work.At(SizesAt(graph, work, middle))) < wanted ? low : high) = middle;
  }
  return Rounded(graph, SizesAt(graph, work, high));
}

}  // namespace

absl::StatusOr<std::vector<SizeClass>> ChooseSizeClasses(const TaskGraph& fused) {
  const Graph& graph = fused.graph;
  const Size work = WorkOf(fused);
  ASSIGN_OR_RETURN(const SymbolValues largest, FindValidSizes(graph, SizesAt(graph, work, 1)));
  std::vector<SizeClass> classes = {{.sample = largest}};
  // A processor's kernels have few threads to fill, and take long to build.
  if (graph.symbols.empty() || fused.info.is_software) return classes;

  const auto work_at = [&](const SymbolValues& values) {
    return static_cast<double>(std::max<int64_t>(work.At(values), 1));
  };
  const double ratio = std::max(
      kLeastRatio,
      std::pow(work_at(largest) / work_at(SizesAt(graph, work, 0)), 1.0 / (kMostClasses + 1)));
  while (classes.size() < kMostClasses) {
    const double above = work_at(classes.back().sample);
    const absl::StatusOr<SymbolValues> sample =
        FindValidSizes(graph, SizesWithWork(graph, work, above / ratio));
    if (!sample.ok() || 2 * work_at(*sample) > above) break;
    const int64_t border = std::llround(std::sqrt(above * work_at(*sample)));
    classes.back().serves = Size::Min(classes.back().serves, work - border);
    classes.push_back({.sample = *sample, .serves = border + 1 - work});
  }
  return classes;
}

}  // namespace ingot
