#include "gpu/common/compiler/functions.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/common/compiler/constant_pool.h"
#include "gpu/common/import/functions.h"
#include "gpu/common/import/port_names.h"
#include "serialization/validate.h"

namespace ingot::compiler {
namespace {

using Formats = std::map<std::string, TensorFormat>;
using Side = std::vector<DeclaredPort> DeclaredPorts::*;

// Those for one function's ports, by their names. One for no function's port stays with the first.
Formats FormatsOf(const Formats& given, const std::vector<DeclaredPorts>& functions, size_t index,
                  Side side) {
  Formats own;
  for (const auto& entry : given) {
    const auto has = [&](const DeclaredPorts& ports) {
      return FindPort(ports.*side, entry.first) != nullptr;
    };
    if (const DeclaredPort* port = FindPort(functions[index].*side, entry.first)) {
      own.emplace(port->name, entry.second);
    } else if (index == 0 && std::ranges::none_of(functions, has)) {
      own.insert(entry);
    }
  }
  return own;
}

absl::StatusOr<std::vector<Options>> OptionsFor(const ModelFile& model,
                                                const std::vector<ImportOptions>& functions,
                                                const Options& options) {
  std::vector<Options> all(functions.size(), options);
  if (functions.size() > 1) {
    // Functions must agree on how state lies, and only some may append to it.
    const bool has_pairs = std::ranges::any_of(
        functions, [](const ImportOptions& each) { return !each.state.empty(); });
    for (Options& own : all) {
      own.shares_weights = true;
      own.in_place &= !has_pairs;
    }
  }
  if (options.input_formats.empty() && options.output_formats.empty()) return all;
  std::vector<DeclaredPorts> ports;
  for (const ImportOptions& function : functions) {
    ASSIGN_OR_RETURN(ports.emplace_back(), ReadPorts(model, {.function = function.function}));
  }
  for (size_t index = 0; index < all.size(); ++index) {
    all[index].input_formats =
        FormatsOf(options.input_formats, ports, index, &DeclaredPorts::inputs);
    all[index].output_formats =
        FormatsOf(options.output_formats, ports, index, &DeclaredPorts::outputs);
  }
  return all;
}

void AddNotes(std::vector<std::string> more, std::vector<std::string>& notes) {
  for (std::string& note : more) {
    if (std::ranges::count(notes, note) == 0) notes.push_back(std::move(note));
  }
}

absl::Status InFirstOf(const std::vector<ImportOptions>& functions, const absl::Status& error) {
  if (functions.size() == 1 || absl::IsCancelled(error)) return error;
  const std::string names =
      absl::StrJoin(functions, ", ", [](std::string* text, const ImportOptions& each) {
        absl::StrAppend(text, "\"", each.function, "\"");
      });
  return {error.code(), absl::StrCat(error.message(), "\nThat is in the first of the functions ",
                                     names, ". To compile one alone, give --function NAME.")};
}

}  // namespace

absl::StatusOr<plan::Variant> CompileFunctions(const ModelFile& model,
                                               const ImportOptions& import_options,
                                               const Target& target, const Options& options) {
  ASSIGN_OR_RETURN(const std::vector<ImportOptions> functions,
                   OptionsOfFunctions(model, import_options));
  ASSIGN_OR_RETURN(const std::vector<Options> own_options, OptionsFor(model, functions, options));
  ConstantPool constants;
  std::vector<plan::Variant> variants;
  std::vector<std::string> notes;
  for (size_t index = 0; index < functions.size(); ++index) {
    const ImportOptions& function = functions[index];
    runtime::Resident built;
    Target own = target;
    own.has_other_functions = functions.size() > 1;
    if (index > 0 && target.built != nullptr) own.built = &built;
    absl::StatusOr<plan::Variant> variant =
        Compile(model, function, own, own_options[index], &constants);
    if (!variant.ok()) {
      if (index == 0 || absl::IsCancelled(variant.status()))
        return InFirstOf(functions, variant.status());
      notes.push_back(absl::StrCat("function \"", function.function,
                                   "\" is left out: ", variant.status().message()));
      continue;
    }
    if (own.built == &built) target.built->functions.push_back(std::move(built));
    ASSIGN_OR_RETURN(std::vector<std::string> remarks, ReadNotes(model, function));
    AddNotes(std::move(remarks), notes);
    AddNotes(std::exchange(variant->notes, {}), notes);
    variant->function = function.function;
    variants.push_back(*std::move(variant));
  }
  for (plan::Variant& variant : variants) constants.Complete(variant);

  plan::Variant first = std::move(variants[0]);
  first.functions.assign(std::make_move_iterator(variants.begin() + 1),
                         std::make_move_iterator(variants.end()));
  for (const plan::Variant& function : first.functions) first.is_tuned &= function.is_tuned;
  first.options = DescribeOptions(options);
  first.notes = std::move(notes);
  if (!first.functions.empty()) RETURN_IF_ERROR(plan::Validate(first));
  return first;
}

}  // namespace ingot::compiler
