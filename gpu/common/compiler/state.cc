#include "gpu/common/compiler/state.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace ingot::compiler {
namespace {

void CopyAliases(const std::vector<Port>& from, std::vector<plan::Port>& to) {
  for (size_t index = 0; index < from.size(); ++index) to[index].alias = from[index].alias;
}

plan::Port Take(const std::string& name, std::vector<plan::Port>& ports) {
  const auto found = std::ranges::find(ports.rbegin(), ports.rend(), name, &plan::Port::name);
  plan::Port port = std::move(*found);
  ports.erase(found.base() - 1);
  return port;
}

}  // namespace

absl::Status CheckState(const Graph& graph, const Options& options) {
  for (const StatePair& pair : graph.states) {
    if (options.input_formats.contains(pair.input) ||
        options.output_formats.contains(pair.output)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "\"", pair.input, "\" is state, which stays in the session and so takes no format"));
    }
  }
  return absl::OkStatus();
}

void SeparateState(const Graph& graph, plan::Variant& variant) {
  CopyAliases(graph.inputs, variant.inputs);
  CopyAliases(graph.outputs, variant.outputs);
  for (const StatePair& pair : graph.states) {
    variant.states.push_back({.name = pair.input,
                              .input = Take(pair.input, variant.inputs),
                              .output = Take(pair.output, variant.outputs),
                              .start = pair.start ? pair.start->bytes() : SharedBytes()});
  }
}

}  // namespace ingot::compiler
