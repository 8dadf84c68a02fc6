#include "gpu/common/compiler/link.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gpu/common/compiler/size_table.h"
#include "gpu/common/ir/statement.h"

namespace ingot::compiler {
namespace {

// As many as a file may hold.
constexpr size_t kMostSamples = 256;

bool IsArena(const plan::Memory& memory) {
  return !memory.is_shared() && memory.kind == plan::MemoryKind::kBuffer;
}

// Whether one memory can stand for both. An arena grows to suit.
bool AreAlike(const plan::Memory& a, const plan::Memory& b) {
  if (IsArena(a) && IsArena(b)) return true;
  return a.kind == b.kind && a.size() == b.size() && a.width == b.width && a.texel == b.texel &&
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

class Linker {
 public:
  // Starts with the plan's target, symbols and needs.
  explicit Linker(plan::Variant first) : joined_(Emptied(std::move(first))), sizes_(joined_) {}

  plan::Variant& joined() { return joined_; }
  SizeTable& sizes() { return sizes_; }

  // Adds the other's dispatches, and leaves its ports and conditions with the numbers that they
  // have here. Ports with one slot share a memory.
  void Append(plan::Variant& other, const std::vector<int>& input_slots,
              const std::vector<int>& output_slots, const Size& when = 1) {
    std::vector<int32_t> entries;
    for (plan::Expression expression : other.expressions) {
      if (expression.kind >= plan::Expression::Kind::kAdd) {
        expression.a = entries[expression.a];
        expression.b = entries[expression.b];
      }
      entries.push_back(sizes_.Add(expression));
    }
    const auto renumber = [&](int32_t& entry) {
      entry = entry == plan::kFixed ? entry : entries[entry];
    };
    for (plan::Condition& condition : other.conditions) {
      renumber(condition.left);
      renumber(condition.right);
    }

    std::map<int32_t, int32_t> memories;
    for (const auto& [ports, slots] :
         {std::pair(&other.inputs, &input_slots), std::pair(&other.outputs, &output_slots)}) {
      for (int i = 0; i < ports->size(); ++i) {
        plan::Port& port = (*ports)[i];
        const int32_t memory = AddToSlot((*slots)[i], other.memories[port.memory]);
        memories[std::exchange(port.memory, memory)] = memory;
        for (int32_t& entry : port.sizes) renumber(entry);
      }
    }
    std::set<int32_t> taken;
    for (int32_t memory = 0; memory < other.memories.size(); ++memory) {
      if (!memories.contains(memory)) memories[memory] = Share(other.memories[memory], taken);
    }

    std::vector<int32_t> programs;
    for (plan::Program& program : other.programs) programs.push_back(Share(std::move(program)));
    for (plan::Dispatch& dispatch : other.dispatches) {
      dispatch.program = programs[dispatch.program];
      for (plan::Binding& binding : dispatch.bindings) binding.memory = memories[binding.memory];
      for (int32_t& entry : dispatch.sizes.groups) renumber(entry);
      for (int32_t& entry : dispatch.sizes.parameters) renumber(entry);
      renumber(dispatch.sizes.flops);
      renumber(dispatch.sizes.bytes_moved);
      renumber(dispatch.sizes.when);
      if (when != 1) dispatch.sizes.when = sizes_.Add(when);
      joined_.dispatches.push_back(std::move(dispatch));
    }
    for (const std::vector<int64_t>& sample : other.samples) {
      if (joined_.samples.size() < kMostSamples && std::ranges::count(joined_.samples, sample) == 0)
        joined_.samples.push_back(sample);
    }
    JoinNeeds(other, joined_);
  }

  int32_t MemoryOf(int slot) const { return slots_.at(slot); }

 private:
  static plan::Variant Emptied(plan::Variant plan) {
    plan.programs.clear();
    plan.memories.clear();
    plan.dispatches.clear();
    plan.expressions.clear();
    plan.samples.clear();
    return plan;
  }

  int32_t Add(const plan::Memory& memory) {
    joined_.memories.push_back(memory);
    return static_cast<int32_t>(joined_.memories.size()) - 1;
  }

  int32_t Grow(int32_t number, const plan::Memory& needs) {
    joined_.memories[number].bytes = std::max(joined_.memories[number].bytes, needs.bytes);
    return number;
  }

  int32_t AddToSlot(int slot, const plan::Memory& needs) {
    return slots_.contains(slot) ? Grow(slots_[slot], needs) : slots_[slot] = Add(needs);
  }

  int32_t Share(const plan::Memory& memory, std::set<int32_t>& taken) {
    auto same = std::ranges::find_if(pooled_, [&](int32_t known) {
      return !taken.contains(known) && AreAlike(memory, joined_.memories[known]);
    });
    if (same == pooled_.end()) same = pooled_.insert(same, Add(memory));
    taken.insert(*same);
    return Grow(*same, memory);
  }

  int32_t Share(plan::Program program) {
    const auto number = static_cast<int32_t>(
        std::ranges::find(joined_.programs, program.source, &plan::Program::source) -
        joined_.programs.begin());
    if (number == joined_.programs.size()) joined_.programs.push_back(std::move(program));
    return number;
  }

  plan::Variant joined_;
  SizeTable sizes_;
  std::map<int, int32_t> slots_;
  std::vector<int32_t> pooled_;  // The memories that are no slots.
};

// Appends the blocks' steps. A jump is to a statement's number until all are there.
class StepWriter {
 public:
  StepWriter(const std::vector<Block>& blocks, Linker& linker)
      : linker_(linker), steps_(linker.joined().steps) {
    std::vector<Statement> all;
    for (const Block& block : blocks)
      all.insert(all.end(), block.statements.begin(), block.statements.end());
    targets_ = JumpTargets(all);
  }

  void Add(const Block& block, int32_t first_dispatch) {
    SizeTable& sizes = linker_.sizes();
    if (!block.checks.empty()) steps_.push_back({.kind = Kind::kCheck});
    for (const Condition& check : block.checks)
      steps_.back().conditions.push_back(sizes.Add(check));
    const auto end = static_cast<int32_t>(linker_.joined().dispatches.size());
    if (end > first_dispatch)
      steps_.push_back({.kind = Kind::kLaunch, .first = first_dispatch, .end = end});
    for (const Statement& statement : block.statements) {
      plan::Step step = {.symbols = statement.symbols};
      if (const int target = targets_[ends_.size()]; target >= 0) {
        step.kind = Kind::kJump;
        step.first = target;
        if (!statement.sizes.empty()) step.unless = sizes.Add(statement.sizes[0]);
      } else if (statement.kind == Statement::Kind::kRead) {
        step.kind = Kind::kRead;
        step.memory = linker_.MemoryOf(statement.target);
      } else if (statement.kind == Statement::Kind::kAssign) {
        step.kind = Kind::kAssign;
        for (const Size& size : statement.sizes) step.entries.push_back(sizes.Add(size));
      }
      if (step.kind != Kind::kLaunch) steps_.push_back(std::move(step));
      ends_.push_back(static_cast<int32_t>(steps_.size()));
    }
  }

  void ResolveJumps() {
    for (plan::Step& step : steps_) {
      if (step.kind == Kind::kJump) step.first = ends_[step.first - 1];
    }
  }

 private:
  using Kind = plan::Step::Kind;

  Linker& linker_;
  std::vector<plan::Step>& steps_;
  std::vector<int> targets_;
  std::vector<int32_t> ends_;  // For each statement so far, the step that follows it.
};

}  // namespace

plan::Variant LinkAlternatives(std::vector<plan::Variant> plans,
                               const std::vector<SizeClass>& classes) {
  if (plans.size() == 1) return std::move(plans[0]);
  std::vector<int> inputs(plans[0].inputs.size());
  std::vector<int> outputs(plans[0].outputs.size());
  std::iota(inputs.begin(), inputs.end(), 0);
  std::iota(outputs.begin(), outputs.end(), inputs.size());
  Linker linker(plans[0]);
  for (int i = 0; i < plans.size(); ++i)
    linker.Append(plans[i], inputs, outputs, classes[i].serves);
  plan::Variant& joined = linker.joined();
  joined.inputs = std::move(plans[0].inputs);
  joined.outputs = std::move(plans[0].outputs);
  joined.conditions = std::move(plans[0].conditions);
  return std::move(joined);
}

plan::Variant LinkBlocks(const Graph& graph, const std::vector<Block>& blocks,
                         std::vector<plan::Variant> plans) {
  Linker linker(plans.back());
  plan::Variant& joined = linker.joined();
  StepWriter steps(blocks, linker);
  std::map<int, plan::Port> inputs;
  for (int i = 0; i < blocks.size(); ++i) {
    const auto first_dispatch = static_cast<int32_t>(joined.dispatches.size());
    linker.Append(plans[i], blocks[i].inputs, blocks[i].outputs);
    steps.Add(blocks[i], first_dispatch);
    for (int input = 0; input < blocks[i].inputs.size(); ++input) {
      const plan::Port& port = plans[i].inputs[input];
      inputs.emplace(blocks[i].inputs[input], port).first->second.has_64_bits &= port.has_64_bits;
    }
  }
  steps.ResolveJumps();

  joined.inputs.clear();
  for (int slot = 0; slot < graph.inputs.size(); ++slot) joined.inputs.push_back(inputs[slot]);
  joined.outputs = std::move(plans.back().outputs);
  joined.conditions.clear();
  for (const Condition& condition : graph.conditions.all())
    joined.conditions.push_back(linker.sizes().Add(condition));
  return std::move(joined);
}

}  // namespace ingot::compiler
