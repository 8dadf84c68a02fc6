#include "gpu/common/import/functions.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/import/import.h"
#include "gpu/common/import/port_names.h"
#include "gpu/common/import/state_pairs.h"

namespace ingot {
namespace {

using Test = bool (*)(const DeclaredPorts&, const std::string& key);

bool HasInput(const DeclaredPorts& ports, const std::string& name) {
  return FindPort(ports.inputs, name) != nullptr;
}

bool HasOutput(const DeclaredPorts& ports, const std::string& name) {
  return FindPort(ports.outputs, name) != nullptr;
}

bool HasState(const DeclaredPorts& ports, const std::string& pattern) {
  return std::ranges::any_of(ports.outputs,
                             [&](const auto& port) { return Matches(pattern, port); });
}

bool HasDimension(const DeclaredPorts& ports, const std::string& name) {
  return std::ranges::any_of(ports.inputs, [&](const DeclaredPort& input) {
    return absl::StartsWith(name, absl::StrCat(input.name, ".axis")) ||
           std::ranges::count(input.dimensions, name, &Dimension::symbol) > 0;
  });
}

}  // namespace

absl::StatusOr<std::vector<ImportOptions>> OptionsOfFunctions(const ModelFile& model,
                                                              const ImportOptions& options) {
  if (!options.function.empty()) return std::vector{options};
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFunctions(model));
  if (names.empty()) return std::vector{options};
  std::vector<DeclaredPorts> ports;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(ports.emplace_back(), ReadPorts(model, {.function = name}));
  }
  std::vector<ImportOptions> all;
  for (size_t index = 0; index < names.size(); ++index) {
    // Its key would find the earlier one.
    if (std::ranges::count(all, names[index], &ImportOptions::function) > 0 ||
        (index > 0 && names[index].empty()))
      continue;
    const auto drops = [&](Test has, const std::string& key) {
      const auto is_its = [&](const DeclaredPorts& function) { return has(function, key); };
      return !is_its(ports[index]) && (index > 0 || std::ranges::any_of(ports, is_its));
    };
    const auto narrow = [&](auto& settings, Test has) {
      std::erase_if(settings, [&](const auto& setting) { return drops(has, setting.first); });
    };
    ImportOptions& own = all.emplace_back(options);
    own.function = names[index];
    narrow(own.input_shapes, HasInput);
    narrow(own.input_ranges, HasInput);
    narrow(own.constants, HasInput);
    narrow(own.dims, HasDimension);
    narrow(own.state, HasState);
    for (std::vector<std::string>* outputs : {&own.outputs, &own.keep_last})
      std::erase_if(*outputs, [&](const std::string& name) { return drops(HasOutput, name); });
  }
  return all;
}

}  // namespace ingot
