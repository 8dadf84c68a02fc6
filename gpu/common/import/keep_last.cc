#include "gpu/common/import/keep_last.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gpu/common/import/port_names.h"
#include "gpu/common/ir/ops.h"

namespace ingot {
namespace {

// So that the option means the same where the symbol is given one size.
bool HasSymbolOfInput(const DeclaredPorts& ports, const DeclaredPort& output, int axis) {
  const std::string& symbol = output.dimensions[axis].symbol;
  return !symbol.empty() && symbol != "?" &&
         std::ranges::any_of(ports.inputs, [&](const DeclaredPort& input) {
           return std::ranges::count(input.dimensions, symbol, &Dimension::symbol) > 0;
         });
}

}  // namespace

absl::Status KeepLast(const std::string& output, const DeclaredPorts& ports, Graph& graph) {
  const auto refuse = [&](absl::string_view cause) {
    return absl::InvalidArgumentError(absl::StrCat("--keep-last ", output, ": ", cause));
  };
  const auto port = std::ranges::find(graph.outputs, output, &Port::name);
  if (port == graph.outputs.end()) return refuse("--keep-output drops that output");
  if (std::ranges::count(graph.states, output, &StatePair::output) > 0)
    return refuse("that output is state, which a session keeps whole");

  ValueType type = graph[port->value].type;
  const DeclaredPort& declared = *FindPort(ports.outputs, output);
  const bool has_symbols = declared.dimensions.size() == type.rank();
  int axis = type.rank() - 1;
  while (axis >= 0 && type.shape[axis].is_fixed() &&
         !(has_symbols && HasSymbolOfInput(ports, declared, axis))) {
    --axis;
  }
  if (axis < 0) {
    return refuse(absl::StrCat("no axis of its shape ", ShapeText(type.shape),
                               " varies. Give an input a range with --dim or --shape"));
  }
  if (type.shape[axis].min() < 1 || ElementCount(type.shape) == 0) {
    return refuse(absl::StrCat("its shape ", ShapeText(type.shape),
                               " may be empty, and then has no last place. Start the range at 1"));
  }
  op::View view = op::IdentityView(type.shape);
  view.start[axis] = type.shape[axis] - 1;
  view.axes[axis].size = type.shape[axis] = 1;
  Node last = {.op = std::move(view),
               .inputs = {port->value},
               .type = std::move(type),
               .origin = graph[port->value].origin};
  port->value = graph.size();
  graph.nodes.push_back(std::move(last));
  return absl::OkStatus();
}

}  // namespace ingot
