#include "gpu/common/import/state_pairs.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/import/port_names.h"
#include "gpu/common/ir/value_type.h"

namespace ingot {
namespace {

using Texts = std::vector<absl::string_view>;

// What the stars stand for. Each but the last takes as little as it can.
std::optional<Texts> Capture(absl::string_view pattern, absl::string_view name) {
  const Texts parts = absl::StrSplit(pattern, '*');
  if (parts.size() == 1) return name == pattern ? std::optional(Texts()) : std::nullopt;
  if (name.substr(0, parts[0].size()) != parts[0]) return std::nullopt;
  name.remove_prefix(parts[0].size());
  Texts captures;
  for (size_t next = 1; next < parts.size(); ++next) {
    const size_t at = next + 1 < parts.size() ? name.find(parts[next]) : name.rfind(parts[next]);
    if (at == absl::string_view::npos) return std::nullopt;
    captures.push_back(name.substr(0, at));
    name.remove_prefix(at + parts[next].size());
  }
  return name.empty() ? std::optional(captures) : std::nullopt;
}

std::optional<Texts> Capture(absl::string_view pattern, const DeclaredPort& port) {
  std::optional<Texts> captures = Capture(pattern, port.name);
  return captures || port.alias.empty() ? captures : Capture(pattern, port.alias);
}

std::string Fill(absl::string_view pattern, const Texts& captures) {
  std::string name;
  for (size_t next = 0; const absl::string_view part : absl::StrSplit(pattern, '*')) {
    absl::StrAppend(&name, part, next < captures.size() ? captures[next++] : "");
  }
  return name;
}

absl::Status Lacks(absl::string_view role, absl::string_view name,
                   const std::vector<DeclaredPort>& ports) {
  const std::string names = absl::StrJoin(ports, ", ", [](std::string* text, const auto& port) {
    absl::StrAppend(text, "\"", port.name, "\"");
  });
  return absl::InvalidArgumentError(absl::StrCat("--state OUTPUT=INPUT: the model has no ", role,
                                                 " \"", name, "\"; it has ",
                                                 names.empty() ? "none" : names));
}

absl::Status CheckPatterns(const DeclaredPorts& ports, const ImportOptions& options) {
  for (const auto& pair : options.state) {
    if (std::ranges::count(pair.first, '*') != std::ranges::count(pair.second, '*')) {
      return absl::InvalidArgumentError(absl::StrCat("--state ", pair.first, "=", pair.second,
                                                     ": both sides need the same number of stars"));
    }
    const auto matches = [&](const DeclaredPort& output) { return Matches(pair.first, output); };
    if (std::ranges::none_of(ports.outputs, matches)) {
      return Lacks("output", pair.first, ports.outputs);
    }
  }
  return absl::OkStatus();
}

bool MayAgree(const Size& a, const Size& b) { return a.min() <= b.max() && b.min() <= a.max(); }

absl::Status CheckFeeds(const Graph& graph, const Port& output, const Port& input) {
  const ValueType& gives = graph[output.value].type;
  const ValueType& takes = graph[input.value].type;
  const bool is_scaled_alike = output.quantization.scale == input.quantization.scale &&
                               output.quantization.zero_point == input.quantization.zero_point;
  if (gives.scalar == takes.scalar && is_scaled_alike &&
      std::equal(gives.shape.begin(), gives.shape.end(), takes.shape.begin(), takes.shape.end(),
                 MayAgree)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "--state: output \"", output.name, "\" (", NameOf(gives.scalar), " ", ShapeText(gives.shape),
      ") cannot be input \"", input.name, "\" (", NameOf(takes.scalar), " ", ShapeText(takes.shape),
      ")",
      is_scaled_alike ? ". If the state grows, give the input a range with --dim or --shape"
                      : ", as they are quantized differently"));
}

void MoveToEnd(const std::string& name, std::vector<Port>& ports) {
  const auto port = std::ranges::find(ports, name, &Port::name);
  std::rotate(port, port + 1, ports.end());
}

}  // namespace

bool Matches(const std::string& pattern, const DeclaredPort& port) {
  return Capture(pattern, port).has_value();
}

absl::StatusOr<std::vector<StatePair>> FindStatePairs(const DeclaredPorts& ports,
                                                      const ImportOptions& options) {
  RETURN_IF_ERROR(CheckPatterns(ports, options));
  std::vector<StatePair> pairs;
  std::set<std::string> fed;
  std::set<std::string> kept;
  for (const DeclaredPort& output : ports.outputs) {
    for (const auto& [from, to] : options.state) {
      const std::optional<Texts> captures = Capture(from, output);
      if (!captures) continue;
      const std::string name = Fill(to, *captures);
      const DeclaredPort* input = FindPort(ports.inputs, name);
      if (input == nullptr) return Lacks("input", name, ports.inputs);
      const char* fault = options.constants.contains(input->name) ? "the input is a --constant"
                          : !fed.insert(input->name).second  ? "another output feeds that input"
                          : !kept.insert(output.name).second ? "the output feeds another input"
                                                             : nullptr;
      if (fault != nullptr) {
        return absl::InvalidArgumentError(
            absl::StrCat("--state ", output.name, "=", input->name, ": ", fault));
      }
      pairs.push_back({.input = input->name, .output = output.name});
    }
  }
  return pairs;
}

absl::Status AddStatePairs(const std::vector<StatePair>& pairs, Graph& graph) {
  for (const StatePair& pair : pairs) {
    RETURN_IF_ERROR(CheckFeeds(graph, *std::ranges::find(graph.outputs, pair.output, &Port::name),
                               *std::ranges::find(graph.inputs, pair.input, &Port::name)));
    graph.states.push_back(pair);
  }
  for (const StatePair& pair : graph.states) {
    MoveToEnd(pair.input, graph.inputs);
    MoveToEnd(pair.output, graph.outputs);
  }
  return absl::OkStatus();
}

}  // namespace ingot
