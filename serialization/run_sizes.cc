#include "serialization/run_sizes.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "serialization/expressions.h"

namespace ingot::plan {
namespace {

constexpr absl::string_view kInput = "input";
constexpr absl::string_view kState = "state";

int64_t StartOf(const Symbol& symbol) { return std::clamp<int64_t>(0, symbol.min, symbol.max); }

int32_t EntryOf(const Port& port, int axis) {
  return port.sizes.empty() ? kFixed : port.sizes[axis];
}

std::string AxisText(absl::string_view role, const Port& port, int axis, int64_t size) {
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
      is_computed_(FindComputed(variant.expressions, variant.symbols)),
      sources_(variant.symbols.size()),
      symbols_(variant.symbols.size()),
      values_(variant.expressions.size()) {
  for (int32_t entry = 0; entry < is_computed_.size(); ++entry) {
    if (is_computed_[entry]) computed_entries_.push_back(entry);
  }
  for (const Port& port : variant.inputs) {
    TakeSymbols(kInput, port, input_shapes_.emplace_back(port.type.shape));
  }
  for (const Port& port : variant.outputs) output_shapes_.push_back(port.type.shape);
  for (const State& state : variant.states) {
    state_shapes_.push_back(state.input.type.shape);
    next_state_shapes_.push_back(state.output.type.shape);
  }
  dispatches_.reserve(variant.dispatches.size());
}

void RunSizes::TakeSymbols(absl::string_view role, const Port& port, const Shape& shape) {
  for (int axis = 0; axis < port.sizes.size(); ++axis) {
    const int32_t entry = port.sizes[axis];
    if (entry == kFixed || is_computed_[entry]) continue;
    const Expression& size = variant_->expressions[entry];
    if (size.kind != Expression::Kind::kSymbol || sources_[size.a].port != nullptr) continue;
    sources_[size.a] = {.role = role, .port = &port, .axis = axis};
    symbols_[size.a] = shape[axis];
  }
}

absl::Status RunSizes::BindShapes(absl::Span<const Shape> inputs,
                                  absl::Span<const Shape* const> states) {
  const std::vector<Port>& ports = variant_->inputs;
  if (inputs.size() != ports.size()) {
    return absl::InvalidArgumentError(absl::StrCat("the model has ", ports.size(),
                                                   ports.size() == 1 ? " input" : " inputs",
                                                   ", not ", inputs.size()));
  }
  const auto for_each_given = [&](auto visit) {
    for (size_t index = 0; index < ports.size(); ++index) {
      RETURN_IF_ERROR(visit(kInput, ports[index], inputs[index]));
    }
    for (size_t index = 0; index < states.size(); ++index) {
      if (states[index] == nullptr) continue;
      RETURN_IF_ERROR(visit(kState, variant_->states[index].input, *states[index]));
    }
    return absl::OkStatus();
  };
  for (size_t symbol = 0; symbol < symbols_.size(); ++symbol) {
    sources_[symbol] = {};
    symbols_[symbol] = StartOf(variant_->symbols[symbol]);
  }
  RETURN_IF_ERROR(
      for_each_given([this](absl::string_view role, const Port& port, const Shape& shape) {
        RETURN_IF_ERROR(CheckRank(role, port, shape));
        TakeSymbols(role, port, shape);
        return absl::OkStatus();
      }));
  batch_ = BatchOf(*variant_, inputs);
  RETURN_IF_ERROR(EvaluateAll());
  RETURN_IF_ERROR(
      for_each_given([this](absl::string_view role, const Port& port, const Shape& shape) {
        return CheckAxes(role, port, shape);
      }));
  return Finish();
}

absl::Status RunSizes::BindSymbols(absl::Span<const int64_t> symbols, int batch) {
  if (symbols.size() != symbols_.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the plan has ", symbols_.size(), " symbols, not ", symbols.size()));
  }
  batch_ = batch;
  std::copy(symbols.begin(), symbols.end(), symbols_.begin());
  RETURN_IF_ERROR(EvaluateAll());
  return Finish();
}

absl::Status RunSizes::BindFirstSample(int batch) {
  if (variant_->samples.empty()) return BindSymbols({}, batch);
  return BindSymbols(variant_->samples[0], batch);
}

absl::Status RunSizes::BindFirstRun(int batch) {
  if (variant_->states.empty() || variant_->samples.empty()) return BindFirstSample(batch);
  std::vector<int64_t> symbols = variant_->samples[0];
  for (const State& state : variant_->states) {
    for (const int32_t entry : state.input.sizes) {
      if (entry == kFixed || variant_->expressions[entry].kind != Expression::Kind::kSymbol)
        continue;
      const int64_t symbol = variant_->expressions[entry].a;
      if (sources_[symbol].role != kInput) symbols[symbol] = variant_->symbols[symbol].min;
    }
  }
  return BindSymbols(symbols, batch).ok() ? absl::OkStatus() : BindFirstSample(batch);
}

absl::Status RunSizes::EvaluateAll() {
  for (int symbol = 0; symbol < symbols_.size(); ++symbol) RETURN_IF_ERROR(CheckRange(symbol));
  Evaluate(variant_->expressions, symbols_, absl::MakeSpan(values_));
  return absl::OkStatus();
}

absl::Status RunSizes::Finish() {
  const bool is_straight = variant_->steps.empty();
  RETURN_IF_ERROR(Check(variant_->conditions));
  for (size_t index = 0; index < input_shapes_.size(); ++index) {
    RETURN_IF_ERROR(FindShape(kInput, variant_->inputs[index], true, input_shapes_[index]));
  }
  for (size_t index = 0; index < state_shapes_.size(); ++index) {
    RETURN_IF_ERROR(FindShape(kState, variant_->states[index].input, true, state_shapes_[index]));
  }
  RETURN_IF_ERROR(FindResults(/*knows_computed=*/is_straight));
  dispatches_.clear();
  for (int index = 0; index < variant_->dispatches.size(); ++index) {
    const absl::StatusOr<bool> runs = Runs(variant_->dispatches[index]);
    if (is_straight) RETURN_IF_ERROR(runs.status());  // Steps may never come to it.
    if (runs.value_or(false)) dispatches_.push_back(index);
  }
  return absl::OkStatus();
}

void RunSizes::StartSteps() {
  for (size_t number = 0; number < symbols_.size(); ++number) {
    const Symbol& symbol = variant_->symbols[number];
    if (symbol.is_computed()) symbols_[number] = StartOf(symbol);
  }
  Evaluate(variant_->expressions, symbols_, computed_entries_, absl::MakeSpan(values_));
  FindResults(/*knows_computed=*/false).IgnoreError();  // Binding has passed the other sizes.
}

absl::Status RunSizes::SetComputed(absl::Span<const int32_t> symbols,
                                   absl::Span<const int64_t> values) {
  bool has_changed = false;
  for (size_t index = 0; index < symbols.size(); ++index) {
    has_changed |= std::exchange(symbols_[symbols[index]], values[index]) != values[index];
    RETURN_IF_ERROR(CheckRange(symbols[index]));
  }
  if (has_changed) {
    Evaluate(variant_->expressions, symbols_, computed_entries_, absl::MakeSpan(values_));
  }
  return absl::OkStatus();
}

absl::Status RunSizes::FinishSteps() { return FindResults(/*knows_computed=*/true); }

std::string RunSizes::SymbolText(int symbol) const {
  const auto [role, port, axis] = sources_[symbol];
  const std::string& name = variant_->symbols[symbol].name;
  if (port == nullptr) return absl::StrCat(name, " is ", symbols_[symbol]);
  return absl::StrCat(AxisText(role, *port, axis, symbols_[symbol]), " (", name, ")");
}

std::string RunSizes::SymbolsText() const {
  std::vector<std::string> texts;
  for (int symbol = 0; symbol < symbols_.size(); ++symbol) {
    if (!variant_->symbols[symbol].is_computed()) texts.push_back(SymbolText(symbol));
  }
  return texts.empty() ? "the run has computed sizes" : absl::StrJoin(texts, " and ");
}

absl::Status RunSizes::CheckRank(absl::string_view role, const Port& port,
                                 const Shape& shape) const {
  if (shape.size() == port.type.shape.size()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(role, " \"", port.name, "\" has the shape ",
                                                 RangesText(RangesOf(*variant_, port)),
                                                 ", but was given ", ShapeText(shape)));
}

absl::Status RunSizes::CheckRange(int symbol) const {
  const auto& [name, min, max, rule] = variant_->symbols[symbol];
  const int64_t value = symbols_[symbol];
  if (value >= min && value <= max) return absl::OkStatus();
  if (!rule.empty()) {
    return absl::OutOfRangeError(
        absl::StrCat(rule, " (", value, " is outside ", min, "..", max, ")"));
  }
  const std::string fault = absl::StrCat(SymbolText(symbol), ", outside the range ", min, "..", max,
                                         " that the model was compiled for. ");
  if (sources_[symbol].role == kState && value > max) {
    return absl::OutOfRangeError(absl::StrCat(
        "the state is full: ", fault, "Reset the session, or compile it with a wider range"));
  }
  return absl::InvalidArgumentError(absl::StrCat(fault, "Compile it with a wider range"));
}

absl::Status RunSizes::CheckAxes(absl::string_view role, const Port& port,
                                 const Shape& shape) const {
  for (int axis = 0; axis < port.type.rank(); ++axis) {
    const int32_t entry = EntryOf(port, axis);
    const bool has_rows = axis == 0 && variant_->max_batch > 0;
    const int64_t needed = ValueOf(entry, port.type.shape[axis] * (has_rows ? batch_ : 1));
    if (shape[axis] == needed) continue;
    std::string text =
        absl::StrCat(AxisText(role, port, axis, shape[axis]), ", but must be ", needed);
    if (has_rows) {
      absl::StrAppend(&text, ": all inputs have one batch, of 1 to ", variant_->max_batch, " rows");
    } else if (entry == kFixed) {
      text += ", the size that the model was compiled for";
    } else if (const Expression& size = variant_->expressions[entry];
               size.kind == Expression::Kind::kSymbol) {
      absl::StrAppend(&text, ", as ", SymbolText(static_cast<int>(size.a)));
    } else {
      const std::string formula = ExpressionText(variant_->expressions, variant_->symbols, entry);
      absl::StrAppend(&text, formula.empty() ? "" : ", which is ", formula, ", as ", SymbolsText());
    }
    if (role == kState) text += ". Reset the session, or write its state";
    return absl::InvalidArgumentError(text);
  }
  return absl::OkStatus();
}

absl::Status RunSizes::Check(absl::Span<const Condition> conditions) const {
  for (const Condition& condition : conditions) {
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
absl::Status RunSizes::FindShape(absl::string_view role, const Port& port, bool knows_computed,
                                 Shape& shape) const {
  for (int axis = 0; axis < port.sizes.size(); ++axis) {
    const int32_t entry = port.sizes[axis];
    const int64_t largest = port.type.shape[axis];
    const bool is_known = entry != kFixed && (knows_computed || !is_computed_[entry]);
    const int64_t size = is_known ? values_[entry] : largest;
    if (size < 0 || size > largest) {
      return absl::InvalidArgumentError(absl::StrCat(
          AxisText(role, port, axis, size), ", outside 0..", largest, ", as ", SymbolsText()));
    }
    shape[axis] = size;
  }
  if (variant_->max_batch > 0 && port.type.rank() > 0) shape[0] = port.type.shape[0] * batch_;
  return absl::OkStatus();
}

absl::Status RunSizes::FindResults(bool knows_computed) {
  for (size_t index = 0; index < output_shapes_.size(); ++index) {
    RETURN_IF_ERROR(
        FindShape("output", variant_->outputs[index], knows_computed, output_shapes_[index]));
  }
  for (size_t index = 0; index < next_state_shapes_.size(); ++index) {
    RETURN_IF_ERROR(FindShape(kState, variant_->states[index].output, knows_computed,
                              next_state_shapes_[index]));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> RunSizes::Runs(const Dispatch& dispatch) const {
  const DispatchSizes& sizes = dispatch.sizes;
  if (std::min({ValueOf(sizes.when, 1), ValueOf(sizes.groups[0], 1), ValueOf(sizes.groups[1], 1)}) <
      1) {
    return false;
  }
  const auto fits = [this](int32_t entry) { return std::in_range<int32_t>(ValueOf(entry, 0)); };
  if (fits(sizes.groups[0]) && fits(sizes.groups[1]) &&
      std::all_of(sizes.parameters.begin(), sizes.parameters.end(), fits)) {
    return true;
  }
  return absl::InvalidArgumentError(absl::StrCat(SymbolsText(), ", for which kernel ",
                                                 dispatch.kernel, " would count past 32 bits"));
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
