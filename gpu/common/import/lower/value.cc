#include "gpu/common/import/lower/value.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/import/lower/folder.h"
#include "gpu/common/import/lower/size_arithmetic.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

namespace ingot::lower {
namespace {

ValueId Materialize(Lowering& graph, const Operand& operand, const Operand& other) {
  if (operand.value) return operand.value->id();
  const ScalarType type = other.value ? other.value->scalar() : ScalarType::kFloat32;
  return operand.size != 0 ? graph.SizeValue(operand.size, type).id()
                           : graph.builder().Scalar(type, operand.number);
}

std::optional<op::Range> AsRange(const SizeElements& elements) {
  const Size step = elements.size() > 1 ? elements[1].numerator - elements[0].numerator : 1;
  if (!step.is_fixed()) return std::nullopt;
  Size next = elements[0].numerator;
  for (const SizeElement& element : elements) {
    if (element.numerator != next || element.denominator != 1 ||
        std::max(next.max(), -next.min()) > kMaxElements / 2) {
      return std::nullopt;
    }
    next += step;
  }
  return op::Range{
      .start = elements[0].numerator, .count = std::ssize(elements), .step = step.value()};
}

std::string WayToFix(const std::vector<Symbol>& symbols) {
  if (std::ranges::any_of(symbols, &Symbol::is_computed)) return "A run's values decide it.";
  const auto quote = [](std::string* text, const Symbol& symbol) {
    absl::StrAppend(text, "\"", symbol.name, "\"");
  };
  return absl::StrCat("Give ", absl::StrJoin(symbols, " and ", quote), " one value",
                      symbols.size() > 1 ? " each" : "", ", with --dim or --shape.");
}

}  // namespace

Lowering::Lowering(Refusal known, absl::Span<const Symbol> symbols, FlowOptions flow)
    : folder_(&builder_.graph(), kFoldingLimit), flow_(flow), refusal_(std::move(known)) {
  for (const Symbol& symbol : symbols) builder_.NewSymbol(symbol.name, symbol.min, symbol.max);
}

bool Lowering::Spend(Budget& budget, int64_t amount) {
  if (const absl::Status spent = budget.Spend(amount); !spent.ok()) Fail(spent);
  return ok();
}

void Lowering::BeginOperator(Origin origin, int64_t bytes) {
  bytes += std::ssize(origin.kind) + std::ssize(origin.name);
  if (ok()) builder_.BeginOrigin(std::move(origin));
  CountStep(bytes);
}

void Lowering::CountStep(int64_t bytes) {
  Spend(operators_, 1 + bytes / kBytesPerOperator);
  CountPrimitives();
}

void Lowering::CountPrimitives() {
  if (builder_.size() > kPrimitiveLimit.most) Fail(kPrimitiveLimit.Passed());
}

Value Lowering::Input(const Feed& feed, Quantization quantization) {
  if (feed.value) return Constant(*feed.value).Broadcast(feed.type.shape);
  return {this, builder_.Input(feed.name, feed.type, quantization)};
}

Value Lowering::Constant(Tensor tensor) { return {this, builder_.Constant(std::move(tensor))}; }

Value Lowering::Constant(const absl::StatusOr<Tensor>& tensor) {
  return tensor.ok() ? Constant(*tensor) : Fail(tensor.status());
}

Value Lowering::Filled(const ValueType& type, double value) {
  return {this, builder_.Filled(type, value)};
}

Value Lowering::Integers(absl::Span<const int64_t> values, ScalarType type) {
  return Constant(
      Tensor::OfInt64s({.scalar = type, .shape = {static_cast<int64_t>(values.size())}}, values));
}

Value Lowering::Floats(std::vector<float> values) {
  const Shape shape = {std::ssize(values)};
  return Constant(Tensor::OfFloats(shape, std::move(values)));
}

Value Lowering::SizeList(const Sizes& sizes, ScalarType type) {
  if (sizes.is_fixed()) return Integers(sizes.value(), type);
  std::vector<ValueId> parts;
  for (const Size& size : sizes) parts.push_back(SizeValue(size, type).Reshape({1}).id());
  return Adopt(builder_.Add(op::Concat{}, std::move(parts)));
}

Value Lowering::SizeValue(const Size& size, ScalarType type) {
  if (size.is_fixed()) return {this, builder_.Scalar(type, static_cast<double>(size.value()))};
  return {this, builder_.Cast(builder_.SizeValue(size), type)};
}

Value Lowering::Adopt(ValueId id) {
  CountPrimitives();
  if (builder_.graph().symbols.empty() || !ok()) return {this, id};
  const ValueType type = builder_.type(id);
  for (const Size& size : type.shape) {
    if (size.Complexity() > kSizeComplexityLimit.most) return Fail(kSizeComplexityLimit.Passed());
  }
  const SizeElements* elements = folder_.Expressions(id);
  if (elements == nullptr) return {this, id};
  if (std::optional<Tensor> tensor = TensorOf(*elements, type.value()))
    return Constant(*std::move(tensor));
  if (const std::optional<op::Range> range = AsRange(*elements)) {
    id = builder_.Cast(builder_.Reshape(builder_.Add(*range, {}), type.shape), type.scalar);
  }
  return {this, id};
}

Value Lowering::Iota(const Size& size) {
  if (!size.is_fixed()) return Adopt(builder_.Add(op::Range{.start = 0, .count = size}, {}));
  return Filled(ValueType(ScalarType::kInt32, {size}), 1).Apply(op::Scan{}) - 1;
}

Value Lowering::Fail(const absl::Status& error) { return {this, builder_.Fail(error)}; }

Value Lowering::Invalid(absl::string_view problem) {
  return Fail(absl::InvalidArgumentError(problem));
}

Value Lowering::Refuse(absl::string_view feature) {
  return Fail(absl::UnimplementedError(absl::StrCat(feature, " is not supported")));
}

bool Lowering::Require(bool condition, absl::string_view problem) {
  if (!condition) Invalid(problem);
  return ok();
}

bool Lowering::RequireEqual(const Size& a, const Size& b, absl::string_view problem) {
  return ok() && builder_.RequireEqual(a, b, problem);
}

bool Lowering::RequireEqual(const Sizes& a, const Sizes& b, absl::string_view problem) {
  Require(a.size() == b.size(), problem);
  for (int axis = 0; axis < a.size() && ok(); ++axis) RequireEqual(a[axis], b[axis], problem);
  return ok();
}

bool Lowering::RequireAtMost(const Size& a, const Size& b, absl::string_view problem) {
  return ok() && builder_.RequireAtMost(a, b, problem);
}

int64_t Lowering::Fixed(const Size& size, absl::string_view what) {
  if (size.is_fixed()) return size.value();
  Fail(absl::UnimplementedError(
      absl::StrCat(what, " must be fixed, but is ", size.Text(), ". ", WayToFix(size.Symbols()))));
  return 1;
}

void Lowering::NoteRefusal(const Origin& origin, absl::string_view cause) {
  refusal_.Add(origin, absl::UnimplementedError(cause));
  ++refusals_;
}

bool Lowering::RequireConstant(Value value, absl::string_view other_way) {
  if (folder_.IsConstant(value.id())) return true;
  const absl::StatusOr<Folder::Sources> sources = folder_.SourcesOf(value.id());
  if (!sources.ok()) {
    Fail(sources.status());
    return false;
  }
  std::vector<std::string> names;
  bool is_guessed = false;
  const std::vector<Port>& ports = builder_.graph().inputs;
  for (ValueId source : sources->inputs) {
    const auto port = std::ranges::lower_bound(ports, source, {}, &Port::value);
    if (port != ports.end() && port->value == source) names.push_back(port->name);
    is_guessed |= guesses_.contains(source);
  }
  std::string cause = "a shape, setting or condition depends on ";
  if (sources->inputs.empty()) {
    std::vector<Symbol> symbols;
    for (const auto& [id, symbol] : sources->symbols) symbols.push_back(symbol);
    absl::StrAppend(&cause, "sizes that vary, in a way that is not supported. ", WayToFix(symbols));
  } else if (names.size() < sources->inputs.size()) {
    absl::StrAppend(&cause, "what a branch or a loop computes.", other_way);
  } else {
    const bool is_one = names.size() == 1;
    absl::StrAppend(&cause, "the input", is_one ? " \"" : "s \"", absl::StrJoin(names, "\", \""),
                    "\". Fix ", is_one ? "its value" : "their values", " with --constant ",
                    absl::StrJoin(names, "=VALUE --constant "), "=VALUE.", other_way);
  }
  // The operator of a guess is refused already.
  if (!is_guessed) {
    NoteRefusal(origin(), cause);
    CountStep(std::ssize(cause));
  }
  Invalid("a value is not constant");
  return false;
}

Lowering::Mark Lowering::mark() const {
  return {.builder = builder_.mark(),
          .reads = reader_.count(),
          .refusal = refusal_,
          .refusals = refusals_};
}

void Lowering::Rewind(const Mark& mark) {
  builder_.Rewind(mark.builder);
  reader_.KeepFirst(mark.reads);
  refusal_ = mark.refusal;
  refusals_ = mark.refusals;
}

bool Lowering::Recover() {
  const absl::Status error = builder_.status();
  const bool is_refusal = absl::IsUnimplemented(error);
  if (ok() || absl::IsResourceExhausted(error) || (!is_refusal && refusal_.empty())) return false;
  if (is_refusal) {
    absl::string_view cause = error.message();
    const bool names_origin = absl::ConsumePrefix(&cause, origin().Text() + ": ");
    NoteRefusal(names_origin ? origin() : Origin{}, cause);
  }
  ++refusals_;
  builder_.ClearError();
  CountStep(std::ssize(error.message()));
  return ok();
}

Value Lowering::Guess(const ValueType& type) {
  const ValueId guess =
      builder_.Add(op::Input{CheckShape(type.shape).ok() ? type : ValueType()}, {});
  guesses_.insert(guess);
  return {this, guess};
}

absl::StatusOr<Graph> Lowering::Finish() && {
  if (!refusal_.empty()) return refusal_.status();
  return std::move(builder_).Finish();
}

int Value::Axis(int64_t axis) const {
  if (axis >= -rank() && axis < rank()) return static_cast<int>(axis < 0 ? axis + rank() : axis);
  graph_->Invalid(absl::StrCat("a tensor of shape ", ShapeText(shape()), " has no axis ", axis));
  return 0;
}

Size Value::size(int64_t axis) const {
  const int index = Axis(axis);
  return graph_->ok() ? shape()[index] : 1;
}

int64_t Value::FixedSize(int64_t axis) const {
  const Size own = size(axis);
  if (own.is_fixed()) return own.value();
  return graph_->Fixed(
      own, absl::StrCat("axis ", Axis(axis), " of a tensor of shape ", ShapeText(shape())));
}

Shape Value::FixedShape() const {
  Shape fixed(rank());
  for (int axis = 0; axis < rank(); ++axis) fixed[axis] = FixedSize(axis);
  return fixed;
}

std::vector<int> Value::Axes(absl::Span<const int64_t> axes) const {
  std::vector<int> result;
  for (int64_t axis : axes) result.push_back(Axis(axis));
  if (!graph_->ok()) return {};
  std::sort(result.begin(), result.end());
  result.erase(std::unique(result.begin(), result.end()), result.end());
  return result;
}

Sizes Value::sizes(int64_t first, int64_t end) const {
  const Sizes all = shape();
  first = std::clamp<int64_t>(first, 0, rank());
  return {all.begin() + first, all.begin() + std::clamp<int64_t>(end, first, rank())};
}

bool Value::RequireRank(int expected) const {
  return graph_->Require(rank() == expected, absl::StrCat("a tensor of shape ", ShapeText(shape()),
                                                          " should have rank ", expected));
}

Tensor Value::Fold() const {
  // Reading the result takes steps too, each time.
  if (!graph_->RequireConstant(*this) ||
      !graph_->Spend(graph_->folder().steps(), count().value())) {
    return {};
  }
  absl::StatusOr<Tensor> tensor = graph_->folder().Fold(id_);
  if (tensor.ok()) return *std::move(tensor);
  graph_->Fail(tensor.status());
  return {};
}

// After a failure Reshape gives a stand-in, which would hide a second input that must be constant.
Tensor Value::FoldScalar() const {
  return graph_->RequireConstant(*this) ? Reshape({}).Fold() : Tensor();
}

std::vector<int64_t> Value::Ints() const { return AsSettings(Fold().ToInts()); }
std::vector<double> Value::Doubles() const { return Fold().ToDoubles(); }

int64_t Value::Int() const {
  const Tensor tensor = FoldScalar();
  return graph_->ok() ? AsSetting(tensor.IntAt(0)) : 0;
}

double Value::Double() const {
  const Tensor tensor = FoldScalar();
  return graph_->ok() ? tensor.DoubleAt(0) : 0;
}

bool Value::IsSizes() const {
  return IsConstant() || (!IsFloat(scalar()) && graph_->folder().Expressions(id_) != nullptr);
}

Sizes Value::Read(const SizeReader::Bounds& bounds) const {
  if (IsConstant()) return Ints();
  const bool may_read = graph_->flow().allows_statements;
  if (!graph_->ok() && (IsSizes() || (may_read && bounds.max))) return {};
  if (std::optional<Sizes> sizes =
          graph_->reader().SizesOf(id_, may_read ? std::optional(bounds) : std::nullopt)) {
    return *std::move(sizes);
  }
  const bool lacks_bound = may_read && !bounds.max && !IsFloat(scalar());
  graph_->RequireConstant(*this,
                          lacks_bound ? " Or bound the size with --max-computed-size N." : "");
  return {};
}

Sizes Value::AsSizes() const {
  const int64_t most = graph_->flow().max_computed_size;
  if (most == 0) return Read({.rule = "a size that the model computes is negative"});
  return Read(
      {.max = most,
       .rule = absl::StrCat("a size that the model computes must be from 0 to ", most,
                            ". For larger ones, compile with a larger --max-computed-size")});
}

Size Value::AsSize() const {
  if (IsConstant()) return Int();
  const Sizes sizes = Reshape({}).AsSizes();
  return graph_->ok() ? sizes[0] : 0;
}

Size Value::AsCount(const Size& most) const {
  if (IsConstant()) return Int();
  const int64_t bound = std::clamp<int64_t>(most.max(), 0, kMaxElements - 1);
  const Sizes sizes =
      Reshape({}).Read({.max = bound, .rule = absl::StrCat("a count must be from 0 to ", bound)});
  return graph_->ok() ? sizes[0] : 0;
}

Sizes Value::AsPositions(int64_t most) const {
  const int64_t beyond = std::min(most + 1, kMaxElements);
  return Read(
      {.min = -beyond, .max = beyond, .clamps = true, .rule = "a position is out of range"});
}

Value Value::Apply(op::Any op, absl::Span<const Value> others) const {
  std::vector<ValueId> inputs = {id_};
  for (Value other : others) inputs.push_back(other.id_);
  return With(builder().Add(std::move(op), std::move(inputs)));
}

Value Value::Along(int axis, int rank) const {
  return Reshape(WithSize(Sizes(rank, 1), axis, count()));
}

Value Value::WithRank(int rank) const {
  return Reshape(Join({Sizes(std::max(rank - this->rank(), 0), 1), shape()}));
}

Value Value::Transpose(absl::Span<const int64_t> order) const {
  std::vector<int> axes;
  for (int64_t axis : order) axes.push_back(Axis(axis));
  return With(builder().Transpose(id_, axes));
}

Value Value::MoveAxis(int64_t from, int64_t to) const {
  const int source = Axis(from);
  const int target = Axis(to);
  if (!graph_->ok()) return *this;
  std::vector<int64_t> order = AxisRange(0, rank());
  order.erase(order.begin() + source);
  order.insert(order.begin() + target, source);
  return Transpose(order);
}

Value Value::Slice(int64_t axis, const Size& start, const Size& size, int64_t step) const {
  return With(builder().Slice(id_, Axis(axis), start, size, step));
}

Value Value::At(int64_t axis, const Size& index) const {
  const int at = Axis(axis);
  return Slice(at, index, 1).Reshape(Join({sizes(0, at), sizes(at + 1)}));
}

Value Value::Pad(const Sizes& before, const Sizes& after, op::Border border, double fill) const {
  return With(builder().Pad(id_, before, after, border, fill));
}

Value Map(MapOp op, Value x) { return x.graph().Adopt(x.graph().builder().Map(op, {x.id()})); }

Value Map(MapOp op, const Operand& x, const Operand& y) {
  Lowering& graph = (x.value ? x : y).value->graph();
  return graph.Adopt(graph.builder().Map(op, {Materialize(graph, x, y), Materialize(graph, y, x)}));
}

Value Select(Value condition, const Operand& if_true, const Operand& if_false) {
  Lowering& graph = condition.graph();
  return graph.Adopt(
      graph.builder().Map(MapOp::kSelect, {condition.id(), Materialize(graph, if_true, if_false),
                                           Materialize(graph, if_false, if_true)}));
}

Sizes Join(absl::Span<const Sizes> parts) {
  Sizes result;
  for (const Sizes& part : parts) result.insert(result.end(), part.begin(), part.end());
  return result;
}

Sizes WithSize(Sizes shape, int axis, const Size& size) {
  if (axis >= 0 && axis < shape.size()) shape[axis] = size;
  return shape;
}

std::vector<int64_t> AxisRange(int first, int end) {
  std::vector<int64_t> axes(std::max(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace ingot::lower
