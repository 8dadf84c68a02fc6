#include "gpu/common/import/lower/size_reader.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "gpu/common/import/limits.h"
#include "gpu/common/ir/integer_ranges.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/statement.h"

namespace ingot::lower {
namespace {

constexpr int kMostDepth = 32;
constexpr int kNodesInStep = 16;
// A looser one says little about what a model needs, and would waste memory.
constexpr int64_t kMostInferredBound = 1 << 14;

bool KeepsIntegers(const Graph& graph, const Node& node) {
  const auto* map = node.As<op::Map>();
  return node.Is<op::Reshape>() || node.Is<op::Concat>() ||
         (map != nullptr && map->expression.back().op == MapOp::kCast &&
          SizeOf(node.type.scalar) >= 4 && !IsFloat(graph[node.inputs[0]].type.scalar));
}

}  // namespace

std::optional<Sizes> SizeReader::SizesOf(ValueId value, const std::optional<Bounds>& bounds) {
  if (IsFloat(builder_.type(value).scalar)) return std::nullopt;
  bounds_ = bounds;
  unknown_.clear();
  const std::optional<SizeElements> elements =
      Find(value, bounds ? Leave::kAnything : Leave::kNothing, 0);
  if (!elements || !builder_.status().ok()) return std::nullopt;
  Sizes sizes;
  for (const SizeElement& element : *elements) {
    const Size& size = element.numerator;
    sizes.push_back(size.is_fixed() ? AsSetting(size.value()) : size);
  }
  return sizes;
}

std::optional<SizeElements> SizeReader::Known(ValueId value, Leave leave) const {
  if (std::optional<SizeElements> elements = folder_.Elements(value)) return elements;
  for (const Read& read : reads_) {
    const bool is_clamped_alike =
        leave != Leave::kNothing && bounds_->clamps && read.clamped_at == bounds_->max;
    if (read.value == value && (!read.clamped_at || is_clamped_alike)) return read.elements;
  }
  return std::nullopt;
}

std::optional<SizeElements> SizeReader::Find(ValueId value, Leave leave, int depth) {
  const Node node = builder_.node(value);
  if (!IsSmall(node.type) || (leave == Leave::kNothing && unknown_.contains(value)))
    return std::nullopt;
  std::optional<SizeElements> elements = Known(value, leave);
  if (!elements) elements = FromInputs(value, Leave::kNothing, depth);
  if (elements) return elements;
  unknown_.insert(value);
  if (leave == Leave::kNothing || IsFloat(node.type.scalar)) return std::nullopt;

  const bool is_scalar = ElementCount(node.type.shape) == 1;
  const bool picks = node.Is<op::View>() || node.Is<op::Gather>();
  const bool calculates = node.Is<op::Map>() && !is_scalar && !bounds_->clamps;
  if (picks || calculates || KeepsIntegers(builder_.graph(), node)) {
    const Builder::Mark mark = builder_.mark();
    const int known = count();
    elements = FromInputs(value, picks ? Leave::kScalars : leave, depth);
    // Bounds are for results, so read operands only if that keeps some element known.
    const auto is_known = [&](const SizeElement& element) {
      const std::vector<Symbol> symbols = element.numerator.Symbols();
      return symbols.empty() || symbols.back().id < mark.symbols;
    };
    const bool is_in_vain = calculates && !KeepsIntegers(builder_.graph(), node) && elements &&
                            std::ranges::none_of(*elements, is_known);
    if ((elements && !is_in_vain) || !builder_.status().ok()) return elements;
    builder_.Rewind(mark);
    KeepFirst(known);
  }
  return is_scalar || leave == Leave::kAnything ? ReadAll(value) : std::nullopt;
}

std::optional<SizeElements> SizeReader::FromInputs(ValueId value, Leave leave, int depth) {
  const Node node = builder_.node(value);
  if (node.inputs.empty() || depth == kMostDepth || !folder_.steps().Spend(1).ok())
    return std::nullopt;
  std::vector<SizeElements> inputs;
  for (const ValueId input : node.inputs) {
    std::optional<SizeElements> elements = Find(input, leave, depth + 1);
    if (!elements) return std::nullopt;
    inputs.push_back(*std::move(elements));
  }
  return EvaluateOnSizes(builder_.graph(), node, inputs, folder_.steps());
}

std::optional<SizeElements> SizeReader::ReadAll(ValueId value) {
  const ValueType type = builder_.type(value);
  const bool is_affordable = folder_.steps().Spend(builder_.size() / kNodesInStep).ok();
  const IntegerRange own =
      is_affordable ? FindIntegerRanges(builder_.graph())[value] : IntegerRange::Of(type.scalar);
  if (!bounds_->max && own.max > kMostInferredBound) return std::nullopt;
  const int64_t least = std::clamp<int64_t>(own.min, bounds_->min, 0);
  const int64_t most = std::clamp<int64_t>(own.max, 0, bounds_->max.value_or(kMostInferredBound));
  // What is too large must not wrap around into the range.
  const IntegerRange kept = bounds_->clamps ? IntegerRange{.min = least, .max = most}
                                            : IntegerRange::Of(ScalarType::kInt32);
  const ScalarType wide = type.scalar == ScalarType::kInt64 ? type.scalar : ScalarType::kInt32;
  ValueId numbers = builder_.Cast(value, wide);
  for (const auto& [op, limit] :
       {std::pair(MapOp::kMax, kept.min), std::pair(MapOp::kMin, kept.max)}) {
    numbers = builder_.Map(op, {numbers, builder_.Scalar(wide, static_cast<double>(limit))});
  }
  Statement statement = {.kind = Statement::Kind::kRead,
                         .value = builder_.Cast(numbers, ScalarType::kInt32)};
  Read read = {.value = value};
  if (bounds_->clamps && type.scalar != ScalarType::kBool) read.clamped_at = bounds_->max;
  for (int64_t i = 0; i < ElementCount(type.shape).value(); ++i) {
    const Symbol symbol = builder_.NewComputedSymbol(least, most, bounds_->rule);
    statement.symbols.push_back(symbol.id);
    read.elements.push_back({.numerator = Size::Of(symbol)});
  }
  builder_.AddStatement(std::move(statement));
  reads_.push_back(read);
  return read.elements;
}

}  // namespace ingot::lower
