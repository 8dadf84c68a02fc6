#include "gpu/common/import/input_sizes.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/import_options.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/size_formula.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

namespace ingot {
namespace {

// Beyond kMaxModelRank, some operators fail for the ranks that their lowering needs.
constexpr int kMaxInputRank = 8;

using Ranges = std::vector<SizeRange>;
using Names = std::set<std::string, std::less<>>;

bool HasSymbol(const Dimension& dimension) {
  return dimension.is_open() && dimension.symbol != "?";
}

std::string NameOfAxis(const DeclaredPort& input, int axis) {
  return absl::StrCat(input.name, ".axis", axis);
}

// What --dim calls an open dimension.
std::string NameOfDimension(const DeclaredPort& input, int axis) {
  return HasSymbol(input.dimensions[axis]) ? input.dimensions[axis].symbol
                                           : NameOfAxis(input, axis);
}

std::string ForShell(absl::string_view word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::string_view("_.:/=-").find(c) != absl::string_view::npos;
  };
  if (std::all_of(word.begin(), word.end(), is_plain)) return std::string(word);
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

absl::Status CheckRange(const SizeRange& range, absl::string_view option) {
  if (range.min >= 0 && range.min <= range.max && range.max <= kMaxElements)
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(option, ": ", RangeText(range),
                   range.min > range.max
                       ? " is an empty range; put the least size first"
                       : absl::StrCat(" is out of range; a size is from 0 to ", kMaxElements)));
}

absl::Status CheckFits(const DeclaredPort& input, const Ranges& ranges) {
  const std::string problem =
      absl::StrCat("input \"", input.name, "\" has the shape ", DimensionsText(input), ", which ",
                   RangesText(ranges), " does not fit");
  if (ranges.size() != input.dimensions.size()) return absl::InvalidArgumentError(problem);
  for (int axis = 0; axis < ranges.size(); ++axis) {
    const Dimension& dimension = input.dimensions[axis];
    RETURN_IF_ERROR(CheckRange(ranges[axis], absl::StrCat("--shape ", input.name)));
    if (dimension.is_open() ||
        ranges[axis] == SizeRange{.min = dimension.size, .max = dimension.size})
      continue;
    return absl::InvalidArgumentError(
        absl::StrCat(problem, ": the model fixes axis ", axis, " at ", dimension.size));
  }
  return absl::OkStatus();
}

Ranges RangesOf(const Shape& shape) {
  Ranges ranges;
  for (const int64_t size : shape) ranges.push_back({.min = size, .max = size});
  return ranges;
}

// What the options give the input by position, if anything.
absl::StatusOr<std::optional<Ranges>> GivenRanges(const DeclaredPort& input,
                                                  const ImportOptions& options) {
  const auto shape = options.input_shapes.find(input.name);
  const auto ranges = options.input_ranges.find(input.name);
  if (shape != options.input_shapes.end() && ranges != options.input_ranges.end()) {
    return absl::InvalidArgumentError(
        absl::StrCat("input \"", input.name, "\" is given both a shape and ranges; give one"));
  }
  if (shape != options.input_shapes.end()) return RangesOf(shape->second);
  if (ranges != options.input_ranges.end()) return ranges->second;
  const auto constant = options.constants.find(input.name);
  if (constant == options.constants.end()) return std::nullopt;
  const Ranges own = RangesOf(constant->second.shape());
  return CheckFits(input, own).ok() ? std::optional(own) : std::nullopt;
}

absl::Status CheckDeclaration(const DeclaredPort& input, bool is_batched) {
  const std::vector<Dimension>& dimensions = input.dimensions;
  if (!input.has_rank) {
    return absl::UnimplementedError(
        absl::StrCat("input \"", input.name, "\": an unknown rank is not supported"));
  }
  if (dimensions.size() > kMaxInputRank) {
    return absl::UnimplementedError(absl::StrCat("input \"", input.name, "\" has rank ",
                                                 dimensions.size(), "; the limit is ",
                                                 kMaxInputRank));
  }
  if (is_batched && (dimensions.empty() || (!dimensions[0].is_open() && dimensions[0].size != 1))) {
    return absl::FailedPreconditionError(
        absl::StrCat("the batch cannot be dynamic: input \"", input.name, "\" has the shape ",
                     DimensionsText(input), ", whose first axis is neither open nor 1"));
  }
  return absl::OkStatus();
}

class Chooser {
 public:
  Chooser(const std::vector<DeclaredPort>& inputs, const ImportOptions& options)
      : inputs_(inputs), options_(options), shapes_(inputs.size()) {
    for (const DeclaredPort& input : inputs) {
      for (int axis = 0; axis < input.dimensions.size(); ++axis) {
        if (input.dimensions[axis].is_open()) declared_.insert(NameOfDimension(input, axis));
      }
    }
  }

  std::optional<std::vector<Sizes>> Choose(Refusal& refusal) && {
    bool ok = true;
    const auto note = [&](const absl::Status& status) {
      if (!status.ok()) refusal.Add({}, status);
      ok &= status.ok();
    };
    const Names known = KnownNames();
    for (const auto& [name, range] : options_.dims) {
      note(known.contains(name) ? CheckRange(range, absl::StrCat("--dim ", name))
                                : UnknownName(name));
    }
    if (!ok) return std::nullopt;
    for (int input = 0; input < inputs_.size(); ++input) note(ChooseGiven(input));
    // Formulas come after the symbols that they use, and constants after all that makes symbols.
    for (const bool of_constants : {false, true}) {
      for (const Axis& axis : pending_) {
        if (IsConstant(axis.input) == of_constants) note(ChoosePending(axis));
      }
    }
    if (!open_.empty()) note(OpenSizes());
    if (options_.max_batch > 0 && !symbols_.empty()) {
      note(absl::InvalidArgumentError(absl::StrCat(
          "--dynamic-batch does not go with sizes that vary, such as \"", symbols_[0].name,
          "\". Give the batch a range instead, with --dim or --shape.")));
    }
    return ok ? std::optional(std::move(shapes_)) : std::nullopt;
  }

 private:
  struct Axis {
    int input = 0;
    int axis = 0;
  };

  bool IsConstant(int input) const { return options_.constants.contains(inputs_[input].name); }
  bool IsBatched(int input) const { return options_.max_batch > 0 && !IsConstant(input); }

  // The names in a formula, if it is one of such names alone.
  static Names PartsOf(const std::string& text,
                       absl::FunctionRef<bool(absl::string_view)> is_name) {
    Names parts;
    const auto size_of = [&](absl::string_view name) -> std::optional<Size> {
      if (!is_name(name)) return std::nullopt;
      parts.emplace(name);
      return Size::Of({.id = static_cast<int>(parts.size()), .min = 1, .max = kMaxElements});
    };
    return EvaluateFormula(text, size_of) ? parts : Names();
  }

  bool IsGiven(absl::string_view name) const { return options_.dims.contains(std::string(name)); }

  Names KnownNames() const {
    Names known = declared_;
    if (options_.dims.empty()) return known;
    for (const std::string& name : declared_) {
      known.merge(PartsOf(
          name, [&](absl::string_view part) { return IsGiven(part) || declared_.contains(part); }));
    }
    return known;
  }

  absl::Status UnknownName(const std::string& name) const {
    return absl::InvalidArgumentError(
        absl::StrCat("--dim: the model's inputs have no dimension \"", name, "\"; ",
                     declared_.empty()
                         ? "none is open"
                         : absl::StrCat("they have \"", absl::StrJoin(declared_, "\", \""), "\"")));
  }

  Size NewSymbol(std::string name, const SizeRange& range) {
    if (range.min == range.max) return range.min;
    symbols_.push_back({.id = static_cast<int>(symbols_.size()),
                        .name = std::move(name),
                        .min = range.min,
                        .max = range.max});
    return Size::Of(symbols_.back());
  }

  const Size& Named(const std::string& name, const SizeRange& range) {
    const auto found = named_.find(name);
    return found != named_.end() ? found->second : named_[name] = NewSymbol(name, range);
  }

  absl::Status ConstantVaries(int input) const {
    return absl::InvalidArgumentError(absl::StrCat(
        "input \"", inputs_[input].name,
        "\" is a --constant, so no run can choose its sizes; give it one shape with --shape"));
  }

  // Settles the axes that the model or an option gives a size, and leaves the others pending.
  absl::Status ChooseGiven(int index) {
    const DeclaredPort& input = inputs_[index];
    if (!input.has_rank && !input.unsupported_type.empty())
      return absl::OkStatus();  // Refused for that.
    RETURN_IF_ERROR(CheckDeclaration(input, IsBatched(index)));
    ASSIGN_OR_RETURN(std::optional<Ranges> ranges, GivenRanges(input, options_));
    Sizes& shape = shapes_[index];
    if (ranges) {
      if (IsBatched(index) && !ranges->empty() && ranges->front().min == ranges->front().max)
        ranges->front() = {.min = 1, .max = 1};
      RETURN_IF_ERROR(CheckFits(input, *ranges));
      for (int axis = 0; axis < ranges->size(); ++axis)
        shape.push_back(NewSymbol(NameOfAxis(input, axis), (*ranges)[axis]));
      return shape.is_fixed() || !IsConstant(index) ? absl::OkStatus() : ConstantVaries(index);
    }
    for (int axis = 0; axis < input.dimensions.size(); ++axis) {
      Size& size = shape.emplace_back(input.dimensions[axis].size);
      if (!input.dimensions[axis].is_open()) continue;
      const std::string name = NameOfDimension(input, axis);
      const auto given = options_.dims.find(name);
      const bool is_given = given != options_.dims.end() && !IsConstant(index);
      if (is_given) size = Named(name, given->second);
      if (axis == 0 && IsBatched(index)) {
        size = 1;
      } else if (!is_given) {
        pending_.push_back({.input = index, .axis = axis});
      }
    }
    return absl::OkStatus();
  }

  // Takes the size from a formula, or else the one that the model suggests.
  absl::Status ChoosePending(const Axis& axis) {
    const std::string name = NameOfDimension(inputs_[axis.input], axis.axis);
    Size& size = shapes_[axis.input][axis.axis];
    // No run tells the value of a name that is not the whole size of an axis.
    std::map<std::string, int> hidden;
    const auto size_of = [&](absl::string_view part) -> std::optional<Size> {
      const auto given = options_.dims.find(std::string(part));
      if (given == options_.dims.end()) return std::nullopt;
      if (const auto found = named_.find(given->first); found != named_.end()) return found->second;
      const auto [min, max] = given->second;
      if (min == max) return min;
      const int id = hidden.emplace(part, symbols_.size() + hidden.size()).first->second;
      return Size::Of({.id = id, .min = min, .max = max});
    };
    const std::optional<Size> found = named_.contains(name) ? named_[name]
                                      : IsGiven(name)       ? size_of(name)
                                                            : EvaluateFormula(name, size_of);
    if (!found) {
      if (size == 0) open_.push_back(axis);
      return absl::OkStatus();
    }
    const SizeRange range = {.min = std::max<int64_t>(found->min(), 0), .max = found->max()};
    if (range.max < 0 || range.max > kMaxElements)
      return CheckRange({.min = range.max, .max = range.max},
                        absl::StrCat("the dimension \"", name, "\""));
    if (!hidden.empty() && IsConstant(axis.input)) return ConstantVaries(axis.input);
    size = hidden.empty() ? *found : Named(name, range);
    return absl::OkStatus();
  }

  // Shows the options that would settle every open size.
  absl::Status OpenSizes() const {
    std::vector<std::string> inputs;
    std::vector<std::string> options;
    Names shown;
    bool may_vary = false;
    const auto is_settled_by_dims = [&](absl::string_view name) {
      return declared_.contains(name) || IsGiven(name);
    };
    for (auto first = open_.begin(); first != open_.end();) {
      const auto end = std::find_if(first, open_.end(),
                                    [&](const Axis& axis) { return axis.input != first->input; });
      const DeclaredPort& input = inputs_[first->input];
      inputs.push_back(absl::StrCat("\"", input.name, "\" (", DimensionsText(input), ")"));
      const bool is_fixed = IsConstant(first->input) || options_.max_batch > 0;
      may_vary |= !is_fixed;
      const char* size = is_fixed ? "N" : "MIN..MAX";
      std::vector<std::string> shape;
      for (const Size& known : shapes_[first->input])
        shape.push_back(RangeText({.min = known.min(), .max = known.max()}));
      const bool by_name = std::all_of(
          first, end, [&](const Axis& axis) { return HasSymbol(input.dimensions[axis.axis]); });
      for (; first != end; ++first) {
        shape[first->axis] = size;
        if (!by_name) continue;
        const std::string& symbol = input.dimensions[first->axis].symbol;
        Names names = PartsOf(symbol, is_settled_by_dims);
        if (names.empty()) names = {symbol};
        for (const std::string& name : names) {
          if (IsGiven(name) || !shown.insert(name).second) continue;
          options.push_back(absl::StrCat("--dim ", ForShell(absl::StrCat(name, "=", size))));
        }
      }
      if (!by_name)
        options.push_back(absl::StrCat(
            "--shape ", ForShell(absl::StrCat(input.name, "=", absl::StrJoin(shape, "x")))));
    }
    return absl::InvalidArgumentError(absl::StrCat(
        inputs.size() == 1 ? "input " : "inputs ", absl::StrJoin(inputs, ", "),
        inputs.size() == 1 ? " has" : " have", " open dimensions; give each a size",
        may_vary ? ", or a range that one plan serves" : "", ": ", absl::StrJoin(options, " ")));
  }

  const std::vector<DeclaredPort>& inputs_;
  const ImportOptions& options_;
  Names declared_;
  std::vector<Sizes> shapes_;
  std::vector<Symbol> symbols_;
  std::map<std::string, Size> named_;  // The names that are the whole size of an axis.
  std::vector<Axis> pending_;
  std::vector<Axis> open_;
};

}  // namespace

std::optional<std::vector<Sizes>> ChooseSizes(const std::vector<DeclaredPort>& inputs,
                                              const ImportOptions& options, Refusal& refusal) {
  return Chooser(inputs, options).Choose(refusal);
}

std::string DimensionsText(const DeclaredPort& input) {
  if (input.dimensions.empty()) return "scalar";
  return absl::StrJoin(input.dimensions, " x ", [](std::string* text, const Dimension& dimension) {
    absl::StrAppend(text, dimension.is_open() ? dimension.symbol : absl::StrCat(dimension.size));
  });
}

}  // namespace ingot
