#include "serialization/run_sizes.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "serialization/expressions.h"

namespace ingot::plan {
namespace {

int32_t EntryOf(const Port& port, int axis) {
  return port.sizes.empty() ? kFixed : port.sizes[axis];
}

std::string AxisText(const char* role, const Port& port, int axis, int64_t size) {
  return absl::StrCat("axis ", axis, " of ", role, " \"", port.name, "\" is ", size);
}

// The first input that has rows tells. The others are then held to it.
int BatchOf(const Variant& variant, absl::Span<const Shape> inputs) {
  for (size_t index = 0; variant.max_batch > 0 && index < inputs.size(); ++index) {
    const int64_t row = inputs[index].empty() ? 0 : variant.inputs[index].type.shape[0];
    if (row > 0) {
      return static_cast<int>(std::clamp<int64_t>(inputs[index][0] / row, 1, variant.max_batch));
    }
  }
  return 1;
}

}  // namespace

RunSizes::RunSizes(const Variant& variant)
    : variant_(&variant),
      sources_(variant.symbols.size()),
      symbols_(variant.symbols.size()),
      values_(variant.expressions.size()) {
  for (int input = 0; input < variant.inputs.size(); ++input) {
    const Port& port = variant.inputs[input];
    input_shapes_.push_back(port.type.shape);
    for (int axis = 0; axis < port.sizes.size(); ++axis) {
      if (port.sizes[axis] == kFixed) continue;
      const Expression& size = variant.expressions[port.sizes[axis]];
      if (size.kind == Expression::Kind::kSymbol && sources_[size.a].input < 0) {
        sources_[size.a] = {.input = input, .axis = axis};
      }
    }
  }
  for (const Port& port : variant.outputs) output_shapes_.push_back(port.type.shape);
  dispatches_.reserve(variant.dispatches.size());
}

absl::Status RunSizes::BindShapes(absl::Span<const Shape> inputs) {
  const std::vector<Port>& ports = variant_->inputs;
  if (inputs.size() != ports.size()) {
    return absl::InvalidArgumentError(absl::StrCat("the model has ", ports.size(),
                                                   ports.size() == 1 ? " input" : " inputs",
                                                   ", not ", inputs.size()));
  }
  for (size_t index = 0; index < ports.size(); ++index) {
    if (inputs[index].size() == ports[index].type.shape.size()) continue;
    return absl::InvalidArgumentError(absl::StrCat("input \"", ports[index].name,
                                                   "\" has the shape ",
                                                   RangesText(RangesOf(*variant_, ports[index])),
                                                   ", but was given ", ShapeText(inputs[index])));
  }
  batch_ = BatchOf(*variant_, inputs);
  for (size_t symbol = 0; symbol < symbols_.size(); ++symbol) {
    symbols_[symbol] = inputs[sources_[symbol].input][sources_[symbol].axis];
  }
  RETURN_IF_ERROR(CheckRanges());
  Evaluate(variant_->expressions, symbols_, absl::MakeSpan(values_));
  RETURN_IF_ERROR(CheckGivenAxes(inputs));
  return Finish();
}

absl::Status RunSizes::BindSymbols(absl::Span<const int64_t> symbols, int batch) {
  if (symbols.size() != symbols_.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the plan has ", symbols_.size(), " symbols, not ", symbols.size()));
  }
  batch_ = batch;
  std::copy(symbols.begin(), symbols.end(), symbols_.begin());
  RETURN_IF_ERROR(CheckRanges());
  Evaluate(variant_->expressions, symbols_, absl::MakeSpan(values_));
  return Finish();
}

absl::Status RunSizes::BindFirstSample(int batch) {
  if (variant_->samples.empty()) return BindSymbols({}, batch);
  return BindSymbols(variant_->samples[0], batch);
}

absl::Status RunSizes::Finish() {
  RETURN_IF_ERROR(CheckConditions());
  RETURN_IF_ERROR(FindShapes("input", variant_->inputs, input_shapes_));
  RETURN_IF_ERROR(FindShapes("output", variant_->outputs, output_shapes_));
  return FindDispatches();
}

std::string RunSizes::SymbolText(int symbol) const {
  const auto [input, axis] = sources_[symbol];
  const std::string& name = variant_->symbols[symbol].name;
  if (input < 0) return absl::StrCat(name, " is ", symbols_[symbol]);
  return absl::StrCat(AxisText("input", variant_->inputs[input], axis, symbols_[symbol]), " (",
                      name, ")");
}

std::string RunSizes::SymbolsText() const {
  std::vector<std::string> texts;
  texts.reserve(symbols_.size());
  for (int symbol = 0; symbol < symbols_.size(); ++symbol) texts.push_back(SymbolText(symbol));
  return absl::StrJoin(texts, " and ");
}

absl::Status RunSizes::CheckRanges() const {
  for (int number = 0; number < symbols_.size(); ++number) {
    const Symbol& symbol = variant_->symbols[number];
    if (symbols_[number] >= symbol.min && symbols_[number] <= symbol.max) continue;
    return absl::InvalidArgumentError(
        absl::StrCat(SymbolText(number), ", outside the range ", symbol.min, "..", symbol.max,
                     " that the model was compiled for. Compile it with a wider range"));
  }
  return absl::OkStatus();
}

absl::Status RunSizes::CheckGivenAxes(absl::Span<const Shape> inputs) const {
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Port& port = variant_->inputs[index];
    for (int axis = 0; axis < port.type.rank(); ++axis) {
      const int32_t entry = EntryOf(port, axis);
      const bool has_rows = axis == 0 && variant_->max_batch > 0;
      const int64_t needed = ValueOf(entry, port.type.shape[axis] * (has_rows ? batch_ : 1));
      if (inputs[index][axis] == needed) continue;
      std::string text = absl::StrCat(AxisText("input", port, axis, inputs[index][axis]),
                                      ", but must be ", needed);
      if (has_rows) {
        absl::StrAppend(&text, ": all inputs have one batch, of 1 to ", variant_->max_batch,
                        " rows");
      } else if (entry == kFixed) {
        text += ", the size that the model was compiled for";
      } else if (const Expression& size = variant_->expressions[entry];
                 size.kind == Expression::Kind::kSymbol) {
        absl::StrAppend(&text, ", as ", SymbolText(static_cast<int>(size.a)));
      } else {
        const std::string formula = ExpressionText(variant_->expressions, variant_->symbols, entry);
        absl::StrAppend(&text, formula.empty() ? "" : ", which is ", formula, ", as ",
                        SymbolsText());
      }
      return absl::InvalidArgumentError(text);
    }
  }
  return absl::OkStatus();
}

absl::Status RunSizes::CheckConditions() const {
  for (const Condition& condition : variant_->conditions) {
    const int64_t left = values_[condition.left];
    const int64_t right = values_[condition.right];
    if (condition.is_equality ? left == right : left <= right) continue;
    const std::string causes =
        absl::StrJoin(condition.symbols, " and ",
                      [&](std::string* text, int32_t symbol) { *text += SymbolText(symbol); });
    return absl::InvalidArgumentError(absl::StrCat(
        causes.empty() ? SymbolsText() : causes, ", which the model cannot take: ", condition.rule,
        " (", left, condition.is_equality ? " is not " : " is more than ", right, ")"));
  }
  return absl::OkStatus();
}

// The memories have room for each port's largest shape, and no more.
absl::Status RunSizes::FindShapes(const char* role, absl::Span<const Port> ports,
                                  std::vector<Shape>& shapes) const {
  for (size_t index = 0; index < ports.size(); ++index) {
    const Port& port = ports[index];
    for (int axis = 0; axis < port.sizes.size(); ++axis) {
      const int64_t largest = port.type.shape[axis];
      const int64_t size = shapes[index][axis] = ValueOf(port.sizes[axis], largest);
      if (size >= 0 && size <= largest) continue;
      return absl::InvalidArgumentError(absl::StrCat(
          AxisText(role, port, axis, size), ", outside 0..", largest, ", as ", SymbolsText()));
    }
    if (variant_->max_batch > 0 && port.type.rank() > 0)
      shapes[index][0] = port.type.shape[0] * batch_;
  }
  return absl::OkStatus();
}

absl::Status RunSizes::FindDispatches() {
  dispatches_.clear();
  const auto fits = [this](int32_t entry) { return std::in_range<int32_t>(ValueOf(entry, 0)); };
  for (int index = 0; index < variant_->dispatches.size(); ++index) {
    const Dispatch& dispatch = variant_->dispatches[index];
    const DispatchSizes& sizes = dispatch.sizes;
    if (std::min({ValueOf(sizes.when, 1), ValueOf(sizes.groups[0], 1),
                  ValueOf(sizes.groups[1], 1)}) < 1) {
      continue;
    }
    if (!fits(sizes.groups[0]) || !fits(sizes.groups[1]) ||
        !std::all_of(sizes.parameters.begin(), sizes.parameters.end(), fits)) {
      return absl::InvalidArgumentError(absl::StrCat(SymbolsText(), ", for which kernel ",
                                                     dispatch.kernel, " would count past 32 bits"));
    }
    dispatches_.push_back(index);
  }
  return absl::OkStatus();
}

std::vector<SizeRange> RangesOf(const Variant& variant, const Port& port) {
  const std::vector<SizeRange> bounds = port.sizes.empty()
                                            ? std::vector<SizeRange>()
                                            : BoundsOf(variant.expressions, variant.symbols);
  std::vector<SizeRange> ranges;
  for (int axis = 0; axis < port.type.rank(); ++axis) {
    const int64_t largest = port.type.shape[axis];
    const int32_t entry = EntryOf(port, axis);
    ranges.push_back(
        {.min = entry == kFixed ? largest : std::clamp<int64_t>(bounds[entry].min, 0, largest),
         .max = largest});
  }
  return ranges;
}

std::vector<AxisInfo> AxesOf(const Variant& variant, const Port& port) {
  std::vector<AxisInfo> axes;
  if (std::all_of(port.sizes.begin(), port.sizes.end(), [](int32_t e) { return e == kFixed; })) {
    return axes;
  }
  for (const SizeRange& range : RangesOf(variant, port)) {
    const int32_t entry = port.sizes[axes.size()];
    axes.push_back({.range = range,
                    .name = entry == kFixed
                                ? ""
                                : ExpressionText(variant.expressions, variant.symbols, entry)});
  }
  return axes;
}

}  // namespace ingot::plan
