#include "gpu/common/compiler/alternatives.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gpu/common/compiler/size_table.h"

namespace ingot::compiler {
namespace {

bool AreAlike(const plan::Memory& a, const plan::Memory& b) {
  return a.kind == b.kind && a.size() == b.size() && a.width == b.width &&
         std::equal(a.pieces.begin(), a.pieces.end(), b.pieces.begin(), b.pieces.end(),
                    [](const plan::Piece& x, const plan::Piece& y) {
                      return x.offset == y.offset && x.data.data() == y.data.data();
                    });
}

void JoinNeeds(const plan::Variant& other, plan::Variant& joined) {
  for (const auto limit :
       {&GpuLimits::work_group_size, &GpuLimits::local_memory_bytes, &GpuLimits::buffer_bytes,
        &GpuLimits::constant_buffer_bytes, &GpuLimits::texture_size, &GpuLimits::buffers,
        &GpuLimits::constant_buffers, &GpuLimits::images, &GpuLimits::sampled_textures}) {
    joined.needed_limits.*limit = std::max(joined.needed_limits.*limit, other.needed_limits.*limit);
  }
  joined.needed_loop_iterations =
      std::max(joined.needed_loop_iterations, other.needed_loop_iterations);
  std::set<std::string> extensions(joined.needed_extensions.begin(),
                                   joined.needed_extensions.end());
  extensions.insert(other.needed_extensions.begin(), other.needed_extensions.end());
  joined.needed_extensions = {extensions.begin(), extensions.end()};
}

void Append(plan::Variant other, int32_t when, SizeTable& sizes, plan::Variant& joined) {
  std::vector<int32_t> entries;
  for (plan::Expression expression : other.expressions) {
    if (expression.kind >= plan::Expression::Kind::kAdd) {
      expression.a = entries[expression.a];
      expression.b = entries[expression.b];
    }
    entries.push_back(sizes.Add(expression));
  }
  // The plans list their memories in one order, so the ports' and the arenas' numbers stay.
  std::vector<int32_t> memories;
  for (plan::Memory& memory : other.memories) {
    const size_t same = memories.size();
    const bool is_shared = same < joined.memories.size() && AreAlike(memory, joined.memories[same]);
    memories.push_back(static_cast<int32_t>(is_shared ? same : joined.memories.size()));
    if (!is_shared) joined.memories.push_back(std::move(memory));
  }
  std::vector<int32_t> programs;
  for (plan::Program& program : other.programs) {
    const auto same =
        std::find_if(joined.programs.begin(), joined.programs.end(),
                     [&](const plan::Program& known) { return known.source == program.source; });
    programs.push_back(static_cast<int32_t>(same - joined.programs.begin()));
    if (same == joined.programs.end()) joined.programs.push_back(std::move(program));
  }

  const auto renumber = [&](int32_t& entry) {
    entry = entry == plan::kFixed ? entry : entries[entry];
  };
  for (plan::Dispatch& dispatch : other.dispatches) {
    dispatch.program = programs[dispatch.program];
    for (plan::Binding& binding : dispatch.bindings) binding.memory = memories[binding.memory];
    for (int32_t& entry : dispatch.sizes.groups) renumber(entry);
    for (int32_t& entry : dispatch.sizes.parameters) renumber(entry);
    renumber(dispatch.sizes.flops);
    renumber(dispatch.sizes.bytes_moved);
    dispatch.sizes.when = when;
    joined.dispatches.push_back(std::move(dispatch));
  }
  joined.samples.push_back(other.samples[0]);
  JoinNeeds(other, joined);
}

}  // namespace

plan::Variant JoinAlternatives(std::vector<plan::Variant> plans,
                               const std::vector<SizeClass>& classes) {
  plan::Variant joined = std::move(plans[0]);
  SizeTable sizes(joined);
  const int32_t first = sizes.EntryOf(classes[0].serves);
  for (plan::Dispatch& dispatch : joined.dispatches) dispatch.sizes.when = first;
  for (int i = 1; i < plans.size(); ++i)
    Append(std::move(plans[i]), sizes.Add(classes[i].serves), sizes, joined);
  return joined;
}

}  // namespace ingot::compiler
