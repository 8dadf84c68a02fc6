#include "gpu/common/schedule/blocks.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/symbols.h"

namespace ingot {
namespace {

using Kind = Statement::Kind;

constexpr int kNoSlot = -1;
// A second copy of a smaller constant costs too little to give up a kernel's own packing.
constexpr int64_t kFewestSharedElements = 1 << 16;

struct Write {
  ValueId value = 0;
  int slot = 0;
};

struct Draft {
  Block block;
  Conditions known;  // All that is sure to have been checked when it runs.
  std::vector<Write> writes;
  std::set<ValueId> values;  // Those that it computes or reads.
};

class Cutter {
 public:
  explicit Cutter(const Graph& graph)
      : graph_(graph),
        homes_(graph.size()),
        slots_(graph.size(), kNoSlot),
        is_of_inputs_(graph.size()),
        users_(graph.size()),
        known_({graph.conditions}) {
    for (const Port& port : graph.inputs) slots_[port.value] = slot_count_++;
  }

  absl::StatusOr<std::vector<Block>> Run(absl::FunctionRef<bool(const Port&)> is_dense) && {
    Divide();
    for (const Port& port : graph_.outputs)
      drafts_.back().writes.push_back({.value = port.value, .slot = slot_count_++});
    for (int block = static_cast<int>(drafts_.size()) - 1; block >= 0; --block) FindValues(block);
    for (const Port& port : graph_.inputs) {
      if (users_[port.value] == 0) drafts_.back().values.insert(port.value);
    }
    WriteOutputsInPlace(is_dense);

    std::vector<Block> blocks;
    for (int block = 0; block < drafts_.size(); ++block) RETURN_IF_ERROR(Finish(block, blocks));
    return blocks;
  }

 private:
  void Cut() {
    drafts_.push_back({.known = known_.back()});
    unread_.clear();
  }

  // A read is a wait, so it is put off until its result is needed.
  void CutIfUnread(const Sizes& sizes) {
    for (const Size& size : sizes) {
      for (const Symbol& symbol : size.Symbols()) {
        if (unread_.contains(symbol.id)) return Cut();
      }
    }
  }

  int SlotOfVariable(int variable) {
    const auto [known, is_new] = variables_.emplace(variable, slot_count_);
    if (is_new) ++slot_count_;
    return known->second;
  }

  void Place(Statement statement) {
    const Kind kind = statement.kind;
    if (kind == Kind::kLoad) {
      slots_[statement.value] = SlotOfVariable(statement.target);
    } else if (kind == Kind::kStore) {
      drafts_.back().writes.push_back(
          {.value = statement.value, .slot = SlotOfVariable(statement.target)});
    } else if (kind == Kind::kCheck) {
      for (const Condition& condition : statement.conditions) {
        CutIfUnread({condition.left, condition.right});
        drafts_.back().block.checks.push_back(condition);
        drafts_.back().known.Add(condition);
        known_.back().Add(condition);
      }
    } else if (kind == Kind::kRead) {
      statement.target = slot_count_++;
      drafts_.back().writes.push_back({.value = statement.value, .slot = statement.target});
      unread_.insert(statement.symbols.begin(), statement.symbols.end());
      drafts_.back().block.statements.push_back(std::move(statement));
    } else {
      if (kind == Kind::kElse || kind == Kind::kEnd) known_.pop_back();
      if (kind == Kind::kIf || kind == Kind::kElse || kind == Kind::kLoop)
        known_.push_back(known_.back());
      drafts_.back().block.statements.push_back(std::move(statement));
      Cut();
    }
  }

  void Divide() {
    Cut();
    auto next = graph_.statements.begin();
    for (ValueId value = 0;; ++value) {
      for (; next != graph_.statements.end() && next->position == value; ++next) Place(*next);
      if (value == graph_.size()) break;
      const Node& node = graph_[value];
      CutIfUnread(SizesIn(node));
      homes_[value] = static_cast<int>(drafts_.size()) - 1;
      is_of_inputs_[value] =
          node.Is<op::Input>() ||
          std::ranges::any_of(node.inputs, [&](ValueId input) { return is_of_inputs_[input]; });
    }
    if (!unread_.empty()) Cut();
  }

  // Whether the block finds the value in a slot. What costs nothing is done again instead.
  bool Reads(int block, ValueId value) const {
    const Node& node = graph_[value];
    return node.Is<op::Input>() || (homes_[value] != block && is_of_inputs_[value] &&
                                    !node.Is<op::View>() && !node.Is<op::Reshape>());
  }

  // Has earlier blocks write what this one reads.
  void FindValues(int block) {
    std::vector<ValueId> pending;
    for (const Write& write : drafts_[block].writes) pending.push_back(write.value);
    while (!pending.empty()) {
      const ValueId value = pending.back();
      pending.pop_back();
      if (!drafts_[block].values.insert(value).second) continue;
      ++users_[value];
      if (!Reads(block, value)) {
        pending.insert(pending.end(), graph_[value].inputs.begin(), graph_[value].inputs.end());
      } else if (slots_[value] == kNoSlot) {
        slots_[value] = slot_count_++;
        drafts_[homes_[value]].writes.push_back({.value = value, .slot = slots_[value]});
      }
    }
  }

  void WriteOutputsInPlace(absl::FunctionRef<bool(const Port&)> is_dense) {
    const int last = static_cast<int>(drafts_.size()) - 1;
    std::set<int> taken;
    for (int i = 0; i < graph_.outputs.size(); ++i) {
      Write& write = drafts_[last].writes[i];
      const int slot = slots_[write.value];
      if (Reads(last, write.value) && slot >= std::ssize(graph_.inputs) &&
          is_dense(graph_.outputs[i]) && taken.insert(slot).second) {
        write.slot = slot;
      }
    }
  }

  // Whether the value starts with all that its slot holds.
  bool Extends(int block, const Write& write) const {
    const auto* concat = graph_[write.value].As<op::Concat>();
    const bool appends = concat != nullptr && concat->axis == 0 && !Reads(block, write.value);
    const ValueId start = appends ? graph_[write.value].inputs[0] : write.value;
    return Reads(block, start) && slots_[start] == write.slot;
  }

  Builder NewBuilder(const Draft& draft) const {
    return Builder::Like({.origins = graph_.origins,
                          .symbols = graph_.symbols,
                          .conditions = draft.known,
                          .sample = graph_.sample});
  }

  // What replaces a variable that the block reads goes to a spare slot, for a second block to copy.
  absl::Status Finish(int number, std::vector<Block>& blocks) {
    const Draft& draft = drafts_[number];
    Block block = draft.block;
    Builder builder = NewBuilder(draft);
    std::map<ValueId, ValueId> renamed;
    for (const ValueId value : draft.values) {
      Node node = graph_[value];
      builder.ResumeOrigin(node.origin);
      if (Reads(number, value)) {
        const int slot = slots_[value];
        const Port port = slot < graph_.inputs.size() ? graph_.inputs[slot] : Port();
        renamed[value] = builder.Input(port.name, node.type, port.quantization);
        block.inputs.push_back(slot);
        continue;
      }
      block.shares_weights |= node.IsConstant() && users_[value] > 1 &&
                              ElementCount(node.type.shape).value() >= kFewestSharedElements;
      for (ValueId& input : node.inputs) input = renamed[input];
      renamed[value] = builder.Add(std::move(node.op), std::move(node.inputs));
    }

    Block copies;
    Builder copier = NewBuilder(draft);
    for (const Write& write : draft.writes) {
      const bool is_last = number + 1 == drafts_.size();
      const Port port = is_last ? graph_.outputs[block.outputs.size()] : Port();
      builder.Output(port.name, renamed[write.value], port.quantization);
      block.outputs.push_back(write.slot);
      if (std::ranges::count(block.inputs, write.slot) == 0 || Extends(number, write)) continue;
      block.outputs.back() = slot_count_;
      copier.ResumeOrigin(graph_[write.value].origin);
      copier.Output("", copier.Input("", graph_[write.value].type));
      copies.inputs.push_back(slot_count_++);
      copies.outputs.push_back(write.slot);
    }
    ASSIGN_OR_RETURN(block.graph, std::move(builder).Finish());
    ASSIGN_OR_RETURN(copies.graph, std::move(copier).Finish());
    if (!copies.outputs.empty()) std::swap(copies.statements, block.statements);
    blocks.push_back(std::move(block));
    if (!copies.outputs.empty()) blocks.push_back(std::move(copies));
    return absl::OkStatus();
  }

  const Graph& graph_;
  // For each value.
  std::vector<int> homes_;
  std::vector<int> slots_;
  std::vector<bool> is_of_inputs_;
  std::vector<int> users_;  // How many blocks need it.

  std::vector<Draft> drafts_;
  std::vector<Conditions> known_;  // Outside all branches and loops, and in each that is open.
  std::set<int> unread_;           // Symbols that the last draft's reads will give values.
  std::map<int, int> variables_;
  int slot_count_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<Block>> CutIntoBlocks(const Graph& graph,
                                                 absl::FunctionRef<bool(const Port&)> is_dense) {
  return Cutter(graph).Run(is_dense);
}

void DropCopiesInPlace(const Block& block, TaskGraph& fused) {
  const Graph& graph = fused.graph;
  for (int i = 0; i < block.outputs.size(); ++i) {
    const auto same = std::ranges::find(block.inputs, block.outputs[i]);
    if (same == block.inputs.end()) continue;
    const ValueId source = graph.inputs[same - block.inputs.begin()].value;
    std::erase_if(fused.tasks, [&](const Task& task) {
      if (task.output() != graph.outputs[i].value) return false;
      if (task.epilogue.empty())
        return graph[task.root].inputs == std::vector{source} && graph[task.root].Is<op::Map>();
      return task.root == source && task.epilogue.size() == 1 && task.epilogue[0].input == 0;
    });
  }
}

}  // namespace ingot
