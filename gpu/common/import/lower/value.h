#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_VALUE_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_VALUE_H_

#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/import/lower/folder.h"
#include "gpu/common/import/lower/size_reader.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

// Lets importers write operators as formulas. Nothing here returns an error: the first one sticks
// to the graph, as in Builder, and every later result is a stand-in. Code that indexes or divides
// with a model's numbers must therefore check them first, with Require. Between operators, Recover
// lifts a refusal, so that one import finds the causes in all of them.
namespace ingot::lower {

class Value;

// The graph that an importer is making.
class Lowering {
 public:
  // `symbols` are those in the inputs' shapes, by their ids.
  explicit Lowering(Refusal known, absl::Span<const Symbol> symbols = {}, FlowOptions flow = {});
  Lowering(const Lowering&) = delete;
  Lowering& operator=(const Lowering&) = delete;

  Builder& builder() { return builder_; }
  Folder& folder() { return folder_; }
  SizeReader& reader() { return reader_; }
  const FlowOptions& flow() const { return flow_; }
  bool ok() const { return builder_.status().ok(); }

  // Each of these fails once its limit is passed. `bytes` is the size of an operator's or a call's
  // names, inputs and settings.
  void BeginOperator(Origin origin, int64_t bytes = 0);
  void CountStep(int64_t bytes = 0);
  void CountPrimitives();
  // These give whether the work may be done, and nothing has failed.
  bool Spend(Budget& budget, int64_t amount);
  bool ReserveTable(int64_t bytes) { return Spend(tables_, bytes); }

  // An input, or the constant that takes its place.
  Value Input(const Feed& feed, Quantization quantization = {});
  Value Constant(Tensor tensor);
  Value Constant(const absl::StatusOr<Tensor>& tensor);
  Value Filled(const ValueType& type, double value);
  Value Integers(absl::Span<const int64_t> values, ScalarType type = ScalarType::kInt64);
  Value Floats(std::vector<float> values);
  // A vector, and a scalar.
  Value SizeList(const Sizes& sizes, ScalarType type = ScalarType::kInt64);
  Value SizeValue(const Size& size, ScalarType type = ScalarType::kInt32);
  // 0, 1, ... `size - 1` as int32.
  Value Iota(const Size& size);
  // A node of the builder. If it follows from sizes alone, then a constant or a Range with the
  // same elements, where there is one.
  Value Adopt(ValueId id);

  Value Fail(const absl::Status& error);
  // The model breaks its format's rules.
  Value Invalid(absl::string_view problem);
  // The model is in order, but `feature` is beyond us.
  Value Refuse(absl::string_view feature);
  // Whether the condition holds and nothing has failed.
  bool Require(bool condition, absl::string_view problem);
  // The same, but each run checks what the ranges leave open.
  bool RequireEqual(const Size& a, const Size& b, absl::string_view problem);
  bool RequireEqual(const Sizes& a, const Sizes& b, absl::string_view problem);
  bool RequireAtMost(const Size& a, const Size& b, absl::string_view problem);
  // Refuses a size that varies, and then gives 1. `what` is a noun: "the number of steps".
  int64_t Fixed(const Size& size, absl::string_view what);
  // Whether the value is constant. If not, fails, naming the inputs or sizes that it depends on.
  // `other_way` is a further sentence for that message.
  bool RequireConstant(Value value, absl::string_view other_way = "");

  // For trying one way of lowering, and then another. What has been made since stays usable only if
  // it is a constant, and was made before anything failed.
  struct Mark {
    Builder::Mark builder;
    int reads = 0;
    Refusal refusal;
    int refusals = 0;
  };
  Mark mark() const;
  bool IsRefusedSince(const Mark& mark) const { return refusals_ > mark.refusals; }
  bool HasFailedSince(const Mark& mark) const { return !ok() || IsRefusedSince(mark); }
  void Rewind(const Mark& mark);

  // If the current operator was refused, notes why, lets the import go on, and gives true. The
  // caller then gives its outputs a Guess. An error that is no refusal ends the import; but once
  // the model is refused it is dropped instead, as it may come of a wrong guess.
  bool Recover();
  Value Guess(const ValueType& type);
  // Fails with every cause that was noted.
  absl::StatusOr<Graph> Finish() &&;

 private:
  const Origin& origin() const { return builder_.graph().origins[builder_.origin()]; }

  void NoteRefusal(const Origin& origin, absl::string_view cause);

  Builder builder_;
  Folder folder_;
  SizeReader reader_{&builder_, &folder_};
  FlowOptions flow_;
  Refusal refusal_;
  int refusals_ = 0;  // Also counts the errors that were dropped.
  std::set<ValueId> guesses_;
  Budget operators_{kOperatorLimit};
  Budget tables_{kTableLimit};
};

// Axes may count from the end.
class Value {
 public:
  Value(Lowering* graph, ValueId id) : graph_(graph), id_(id) {}

  Lowering& graph() const { return *graph_; }
  ValueId id() const { return id_; }

  ValueType type() const { return builder().type(id_); }
  ScalarType scalar() const { return builder().node(id_).type.scalar; }
  Sizes shape() const { return builder().shape(id_); }
  int rank() const { return builder().node(id_).type.rank(); }
  Size count() const { return ElementCount(shape()); }
  // These fail for an axis that is out of range, and then give 0 and 1.
  int Axis(int64_t axis) const;
  Size size(int64_t axis) const;
  // These also refuse a size that varies, and then give 1 for it.
  int64_t FixedSize(int64_t axis) const;
  Shape FixedShape() const;
  // In ascending order, each once.
  std::vector<int> Axes(absl::Span<const int64_t> axes) const;
  // The sizes of the axes from `first` up to `end`, as far as they exist.
  Sizes sizes(int64_t first, int64_t end = kMaxRank) const;
  // Whether the rank is `expected` and nothing has failed.
  bool RequireRank(int expected) const;

  // The rest of this group fail unless the value is constant. Int and Double want one element.
  // Integers are clamped, by AsSetting.
  bool IsConstant() const { return graph_->folder().IsConstant(id_); }
  std::vector<int64_t> Ints() const;
  std::vector<double> Doubles() const;
  int64_t Int() const;
  double Double() const;
  // As IsConstant, Ints and Int, but integers may also follow from sizes that vary.
  // What only a run knows, it reads. Its own range or max_computed_size must bound that.
  bool IsSizes() const;
  Sizes AsSizes() const;
  Size AsSize() const;
  // These two need no such option. The first is for a count that cannot exceed `most`.
  Size AsCount(const Size& most) const;
  // For places in a list of up to `most` elements: all that lie beyond it are alike.
  Sizes AsPositions(int64_t most) const;

  // The primitive's inputs are this value and then `others`.
  Value Apply(op::Any op, absl::Span<const Value> others = {}) const;
  Value Cast(ScalarType type) const { return With(builder().Cast(id_, type)); }
  Value Float() const { return Cast(ScalarType::kFloat32); }
  Value Reshape(Sizes shape) const { return With(builder().Reshape(id_, std::move(shape))); }
  Value Flatten() const { return Reshape({count()}); }
  // Lays the elements along one axis of a tensor of that rank.
  Value Along(int axis, int rank) const;
  // Adds leading axes of size 1.
  Value WithRank(int rank) const;
  Value Transpose(absl::Span<const int64_t> order) const;
  Value MoveAxis(int64_t from, int64_t to) const;
  Value Slice(int64_t axis, const Size& start, const Size& size, int64_t step = 1) const;
  // Removes the axis.
  Value At(int64_t axis, const Size& index) const;
  Value Pad(const Sizes& before, const Sizes& after, op::Border border = op::Border::kFill,
            double fill = 0) const;
  Value Broadcast(const Sizes& shape) const { return With(builder().Broadcast(id_, shape)); }

 private:
  Builder& builder() const { return graph_->builder(); }
  Value With(ValueId id) const { return graph_->Adopt(id); }
  Sizes Read(const SizeReader::Bounds& bounds) const;
  Tensor Fold() const;
  Tensor FoldScalar() const;

  Lowering* graph_;
  ValueId id_;
};

// A value, or a number or a size that takes the type of the value beside it.
struct Operand {
  Operand(Value value) : value(value) {}      // NOLINT(google-explicit-constructor)
  Operand(double number) : number(number) {}  // NOLINT(google-explicit-constructor)
  Operand(const Size& size) : size(size) {}   // NOLINT(google-explicit-constructor)

  std::optional<Value> value;
  Size size;  // At most one of these two is not zero.
  double number = 0;
};

// These broadcast as NumPy does. At least one operand is a value.
Value Map(MapOp op, Value x);
Value Map(MapOp op, const Operand& x, const Operand& y);
// Two numbers are float32.
Value Select(Value condition, const Operand& if_true, const Operand& if_false);

inline Value operator-(Value x) { return Map(MapOp::kNegate, x); }
inline Value operator!(Value x) { return Map(MapOp::kEqual, x, 0); }
inline Value operator+(const Operand& x, const Operand& y) { return Map(MapOp::kAdd, x, y); }
inline Value operator-(const Operand& x, const Operand& y) { return Map(MapOp::kSubtract, x, y); }
inline Value operator*(const Operand& x, const Operand& y) { return Map(MapOp::kMultiply, x, y); }
inline Value operator/(const Operand& x, const Operand& y) { return Map(MapOp::kDivide, x, y); }
inline Value operator&(const Operand& x, const Operand& y) { return Map(MapOp::kAnd, x, y); }
inline Value Min(const Operand& x, const Operand& y) { return Map(MapOp::kMin, x, y); }
inline Value Max(const Operand& x, const Operand& y) { return Map(MapOp::kMax, x, y); }
// For two sizes there are Size::Min and Size::Max.
void Min(const Size&, const Size&) = delete;
void Max(const Size&, const Size&) = delete;
inline Value Less(const Operand& x, const Operand& y) { return Map(MapOp::kLess, x, y); }
inline Value LessEqual(const Operand& x, const Operand& y) { return Map(MapOp::kLessEqual, x, y); }
inline Value Greater(const Operand& x, const Operand& y) { return Less(y, x); }
inline Value GreaterEqual(const Operand& x, const Operand& y) { return LessEqual(y, x); }
inline Value Equal(const Operand& x, const Operand& y) { return Map(MapOp::kEqual, x, y); }
inline Value NotEqual(const Operand& x, const Operand& y) { return !Equal(x, y); }

// The sizes of all the parts in turn.
Sizes Join(absl::Span<const Sizes> parts);
// Does nothing for an axis that is out of range.
Sizes WithSize(Sizes shape, int axis, const Size& size);
// `first`, `first + 1`, ... `end - 1`.
std::vector<int64_t> AxisRange(int first, int end);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_VALUE_H_
