#include "gpu/cl/nvidia/chain.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/substitute.h"
#include "gpu/cl/dialect/interface.h"
#include "gpu/cl/nvidia/sources.h"
#include "gpu/common/base/arithmetic.h"

namespace ingot::cl::nvidia {
namespace {

constexpr int64_t kPoolAlignment = 2048;
constexpr int64_t kLargestTable = 24 << 10;
constexpr size_t kFewLinks = 16;

// A function that runs one work-group's share of the link's tiles: see chain.cl.
std::string DefineLink(const Chain::Link& link, const std::string& name) {
  Kernel kernel = *link.kernel;
  kernel.constants["LINK_THREADS"] = absl::StrCat(kernel.threads);
  Interface interface;
  interface.AddToContext("Turn*", "turn");
  interface.AddToContext("int", "virtual_group");
  std::string parameters = "Turn* turn, ";
  std::string statements = "  int virtual_group = QUOTIENT(member, LINK_THREADS);\n";
  if (!absl::StrContains(kernel.code, "AWAIT_INPUTS")) statements += "  Await(turn);\n";
  int64_t local_offset = 0;
  for (const Resource& resource : kernel.resources) {
    interface.AddToContext(TypeOf(resource), resource.name);
    std::string address = resource.name + "_address";
    if (resource.kind == Resource::Kind::kLocalBuffer) {
      address = absl::Substitute("(local char*)pool + virtual_group * $0 + $1",
                                 kernel.local_bytes(), local_offset);
      local_offset += resource.bytes();
    } else {
      absl::StrAppend(&parameters, "global char* ", address, ", ");
    }
    absl::SubstituteAndAppend(&statements, "  $0 $1 = ($0)($2);\n", TypeOf(resource), resource.name,
                              address);
  }
  for (int i = 0; i < kernel.parameters.size(); ++i) {
    absl::StrAppend(&parameters, "int ", ParameterName(i), ", ");
    interface.AddToContext("int", ParameterName(i));
  }
  return Scoped(
      kernel, interface, name,
      absl::Substitute("FUNCTION void $0($1int tiles, local vec4* pool, int share, int member) {\n"
                       "$2  RUN_TILES(tiles, $3, $4)\n}\n",
                       name, parameters, statements, link.tiles_at_once, local_offset > 0 ? 1 : 0));
}

// The operands in which equal stages differ. Choosing among many takes longer than a short stage,
// so they lie in a table in local memory, which starts with where each stage's row is.
class Operands {
 public:
  // A place, or with kNoBuffer a number.
  using Value = Chain::Place;
  static constexpr int kNoBuffer = -1;

  Operands(const Chain& chain, absl::string_view entry, int64_t room)
      : chain_(chain), places_(absl::StrCat(entry, "_places")), room_(room / 8) {}

  // Starts with the operands of these stages.
  void Begin(const std::vector<int>& stages) {
    stages_ = stages;
    columns_ = 0;
  }

  std::string Choice(absl::FunctionRef<Value(const Chain::Stage&)> value) {
    const auto text = [&](int stage) {
      const auto [buffer, offset] = value(chain_.stages[stage]);
      return buffer == kNoBuffer ? absl::StrCat(offset)
                                 : absl::Substitute("(global char*)buffer_$0 + $1", buffer, offset);
    };
    const auto others =
        std::ranges::count_if(stages_, [&](int stage) { return text(stage) != text(stages_[0]); });
    const auto size =
        std::ssize(chain_.stages) + chain_.buffers.size() + 1 + entries_ + stages_.size();
    const bool fits_words = std::ranges::all_of(
        stages_, [&](int stage) { return value(chain_.stages[stage]).offset <= UINT32_MAX; });
    if (others <= kMostSelects || size > room_ || !fits_words) return Selected(text);
    for (const int stage : stages_) rows_[stage].push_back(value(chain_.stages[stage]));
    entries_ += std::ssize(stages_);
    return absl::Substitute("($0)table[(int)table[stage] + $1]",
                            rows_[stages_[0]].back().buffer == kNoBuffer ? "int" : "global char*",
                            columns_++);
  }

  std::string Number(absl::FunctionRef<Size(const Chain::Stage&)> size) {
    if (std::ranges::all_of(stages_, [&](int s) { return size(chain_.stages[s]).is_fixed(); }))
      return Choice([&](const Chain::Stage& stage) {
        return Value{kNoBuffer, size(stage).value()};
      });
    return Selected([&](int stage) {
      const Size own = size(chain_.stages[stage]);
      const auto place = std::ranges::find(chain_.parameters, own) - chain_.parameters.begin();
      return own.is_fixed() ? absl::StrCat(own.value()) : ParameterName(static_cast<int>(place));
    });
  }

  // What comes before the kernel.
  std::string Definitions() const {
    if (rows_.empty()) return "";
    std::string starts;
    std::string rows;
    size_t next = chain_.stages.size();
    for (int stage = 0; stage < chain_.stages.size(); ++stage) {
      absl::StrAppend(&starts, "0, ", next, ", ");
      if (!rows_.contains(stage)) continue;
      for (const auto [buffer, offset] : rows_.at(stage))
        absl::StrAppend(&rows, buffer + 1, ", ", offset, "u, ");
      rows += "\n";
      next += rows_.at(stage).size();
    }
    return absl::StrCat("constant uint ", places_, "[] = {", starts, "\n", rows, "};\n");
  }

  // What starts it.
  std::string Statements() const {
    if (rows_.empty()) return "";
    std::string bases = "bases[0] = 0;";
    for (int i = 0; i < chain_.buffers.size(); ++i)
      absl::SubstituteAndAppend(&bases, " bases[$0] = (ulong)buffer_$1;", i + 1, i);
    return absl::Substitute(
        "  local ulong bases[$0], table[$1];\n  if (get_local_id(0) == 0) { $2 }\n"
        "  FILL_TABLE(table, $3, $1, bases)\n",
        chain_.buffers.size() + 1, chain_.stages.size() + entries_, bases, places_);
  }

 private:
  static constexpr int kMostSelects = 5;

  std::string Selected(absl::FunctionRef<std::string(int)> text) const {
    std::string choice = text(stages_[0]);
    for (const int stage : stages_) {
      if (text(stage) != text(stages_[0]))
        choice = absl::Substitute("stage == $0 ? $1 : $2", stage, text(stage), choice);
    }
    return choice;
  }

  const Chain& chain_;
  std::string places_;  // The table's name in constant memory.
  int64_t room_;        // In entries.
  std::vector<int> stages_;
  int columns_ = 0;
  int64_t entries_ = 0;
  std::map<int, std::vector<Value>> rows_;
};

// Runs any of these stages, whose links differ only in their addresses and parameters.
std::string StageCase(const Chain& chain, const std::vector<int>& stages,
                      const std::vector<std::string>& names, Operands& operands) {
  using Stage = const Chain::Stage&;
  operands.Begin(stages);
  std::string text;
  for (const int stage : stages) absl::StrAppend(&text, "  case ", stage, ":\n");
  const std::string bytes = operands.Number([&](Stage stage) { return stage.prefetch_bytes; });
  if (bytes != "0") {
    absl::SubstituteAndAppend(&text, "    Prefetch($0, $1, share, member);\n",
                              operands.Choice([&](Stage stage) { return stage.prefetch; }), bytes);
  }
  bool uses_pool = false;
  for (int i = 0; i < names.size(); ++i) {
    const Chain::Link& link = chain.stages[stages[0]].links[i];
    if (link.kernel->local_bytes() > 0 && std::exchange(uses_pool, true)) text += "    MEET();\n";
    absl::StrAppend(&text, "    ", names[i], "(turn, ");
    for (int k = 0; k < link.places.size(); ++k)
      text += operands.Choice([&](Stage stage) { return stage.links[i].places[k]; }) + ", ";
    for (int k = 0; k <= link.kernel->parameters.size(); ++k) {
      text += operands.Number([&](Stage stage) {
        const Kernel& kernel = *stage.links[i].kernel;
        return k < kernel.parameters.size() ? kernel.parameters[k] : kernel.tiles;
      }) + ", ";
    }
    absl::SubstituteAndAppend(&text, "pool, MODULO(share + ($0), GROUPS), member);\n",
                              operands.Number([&](Stage stage) {
                                return (chain.groups - stage.links[i].first_share) % chain.groups;
                              }));
  }
  return text + "    break;\n";
}

}  // namespace

std::string DefineChain(const Chain& chain, absl::string_view entry) {
  const bool is_hopper = chain.needs.contains(Ability::kLargeLocalMemory);
  std::string text =
      absl::Substitute("#ifndef GROUPS\n#define GROUPS $0\n#define GROUP_SIZE $1\n$2#endif\n",
                       chain.groups, chain.threads, sources::kChain);
  std::map<std::string, std::string> link_names;
  std::map<std::vector<std::string>, std::vector<int>> equal_stages;
  Resource pool = {.kind = Resource::Kind::kLocalBuffer, .count = 1, .name = "pool"};
  for (int stage = 0; stage < chain.stages.size(); ++stage) {
    std::vector<std::string> names;
    for (const Chain::Link& link : chain.stages[stage].links) {
      const auto [known, is_new] = link_names.emplace(
          DefineLink(link, "any"), absl::StrCat(entry, "_link_", link_names.size()));
      if (is_new) text += DefineLink(link, known->second);
      names.push_back(known->second);
      pool.count = std::max<int64_t>(
          pool.count, DivideRoundUp(link.kernel->local_bytes() * link.tiles_at_once, int64_t{16}));
    }
    equal_stages[names].push_back(stage);
  }
  Interface interface;
  for (int i = 0; i < chain.buffers.size(); ++i) {
    interface.Add({.access = chain.buffers[i], .name = absl::StrCat("buffer_", i)});
  }
  for (int i = 0; i < chain.parameters.size(); ++i)
    interface.AddEntryParameter("int " + ParameterName(i));
  interface.Add(pool, is_hopper);

  Operands operands(chain, entry,
                    std::min(chain.local_bytes - pool.bytes() - kPoolAlignment, kLargestTable));
  std::string cases;
  for (const auto& [names, stages] : equal_stages)
    cases += StageCase(chain, stages, names, operands);
  return absl::Substitute(
      "$0$1kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))\nvoid $2($3) {\n$4$5"
      "  FOR_EACH_TICKET(((global char*)buffer_0 + $6), $8, $9) {\n$7  }\n  END_OF_TICKET\n}\n",
      text, operands.Definitions(), entry, interface.entry_parameters, interface.entry_statements,
      operands.Statements(), chain.counter, cases, chain.stages.size(),
      link_names.size() > kFewLinks);
}

}  // namespace ingot::cl::nvidia
