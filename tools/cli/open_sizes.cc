#include "tools/cli/open_sizes.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "gpu/api/compiler.h"
#include "gpu/api/tensor.h"
#include "gpu/common/base/tensor_type.h"

namespace ingot::cli {
namespace {

constexpr char kNoSymbol[] = "?";
constexpr char kAnyRange[] = "MIN..MAX";

// As --dim calls it.
std::string NameOfAxis(const DeclaredPort& input, int axis) {
  const std::string& symbol = input.dimensions[axis].symbol;
  return symbol == kNoSymbol ? absl::StrCat(input.name, ".axis", axis) : symbol;
}

// As "past + new" does from "past".
bool FollowsFromOthers(const std::string& symbol, const Subject& subject) {
  if (symbol.find_first_of("+-*/(") == std::string::npos) return false;
  const auto is_part = [&](const std::string& other) {
    return !other.empty() && other != symbol && absl::StrContains(symbol, other);
  };
  for (const auto& [name, range] : subject.options.dims) {
    if (is_part(name)) return true;
  }
  for (const DeclaredPort& input : subject.inputs) {
    for (const Dimension& dimension : input.dimensions) {
      if (is_part(dimension.symbol)) return true;
    }
  }
  return false;
}

bool IsBatched(const Subject& subject) {
  return subject.options.max_batch > 0 && !subject.is_compiled();
}

std::string Option(const char* flag, const std::string& name, const std::string& value) {
  const std::string word = absl::StrCat(name, "=", value);
  const bool is_plain = std::all_of(word.begin(), word.end(), [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_.:/=-", c);
  });
  if (is_plain) return absl::StrCat(flag, " ", word);
  return absl::StrCat(flag, " '", absl::StrReplaceAll(word, {{"'", R"('\'')"}}), "'");
}

// The axes that are left to the input's file.
std::vector<int> OpenAxes(const DeclaredPort& input, const Subject& subject) {
  const CompileOptions& options = subject.options;
  std::vector<int> axes;
  if (options.input_shapes.contains(input.name) || options.input_ranges.contains(input.name)) {
    return axes;
  }
  for (int axis = 0; axis < input.dimensions.size(); ++axis) {
    if (input.dimensions[axis].is_open() && !options.dims.contains(NameOfAxis(input, axis))) {
      axes.push_back(axis);
    }
  }
  return axes;
}

std::string RangesAdvice(const Subject& subject) {
  std::vector<std::string> advice;
  const auto add = [&](std::string option) {
    if (std::count(advice.begin(), advice.end(), option) == 0) advice.push_back(std::move(option));
  };
  for (const DeclaredPort& input : subject.inputs) {
    const std::vector<int> axes = OpenAxes(input, subject);
    if (std::any_of(axes.begin(), axes.end(),
                    [&](int axis) { return input.dimensions[axis].symbol == kNoSymbol; })) {
      add(Option("--shape", input.name,
                 absl::StrJoin(input.dimensions, "x", [](std::string* text, const Dimension& each) {
                   *text += each.is_open() ? kAnyRange : absl::StrCat(each.size);
                 })));
      continue;
    }
    for (const int axis : axes) {
      const std::string& symbol = input.dimensions[axis].symbol;
      if (!FollowsFromOthers(symbol, subject)) add(Option("--dim", symbol, kAnyRange));
    }
  }
  return absl::StrJoin(advice, " ");
}

}  // namespace

DeclaredPort Expected(DeclaredPort input, const Subject& subject) {
  const CompileOptions& options = subject.options;
  const auto within = [](SizeRange range) {
    return Dimension{.size = range.max, .symbol = range.min == range.max ? "" : RangeText(range)};
  };
  if (const auto shape = options.input_shapes.find(input.name);
      shape != options.input_shapes.end()) {
    input.dimensions.clear();
    for (const int64_t size : shape->second) input.dimensions.push_back({.size = size});
  } else if (const auto ranges = options.input_ranges.find(input.name);
             ranges != options.input_ranges.end()) {
    input.dimensions.clear();
    for (const SizeRange& range : ranges->second) input.dimensions.push_back(within(range));
  } else {
    for (int axis = 0; axis < input.dimensions.size(); ++axis) {
      const auto given = options.dims.find(NameOfAxis(input, axis));
      if (given != options.dims.end()) input.dimensions[axis] = within(given->second);
    }
  }
  if (IsBatched(subject) && !input.dimensions.empty()) input.dimensions[0].symbol = "batch";
  return input;
}

bool HasOpenDimensions(const Subject& subject) { return !RangesAdvice(subject).empty(); }

void FixOpenDimensions(absl::Span<const Tensor> tensors, Subject& subject) {
  CompileOptions& options = subject.options;
  if (!subject.is_compiled() && !IsBatched(subject)) subject.ranges_advice = RangesAdvice(subject);
  const bool has_dims = !options.dims.empty();
  for (int index = 0; index < tensors.size(); ++index) {
    const DeclaredPort& input = subject.inputs[index];
    const std::vector<int> axes = OpenAxes(input, subject);
    if (axes.empty()) continue;
    Shape shape = tensors[index].shape();
    // One plan, and so one cache entry, serves every batch.
    if (IsBatched(subject)) shape[0] = input.dimensions[0].is_open() ? 1 : input.dimensions[0].size;
    if (!has_dims) {
      options.input_shapes[input.name] = std::move(shape);
      continue;
    }
    // A whole shape would fix the axes that --dim lets vary.
    for (const int axis : axes) {
      if (FollowsFromOthers(input.dimensions[axis].symbol, subject)) continue;
      options.dims[NameOfAxis(input, axis)] = {.min = shape[axis], .max = shape[axis]};
    }
  }
}

}  // namespace ingot::cli
