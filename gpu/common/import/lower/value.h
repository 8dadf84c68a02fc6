#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_VALUE_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_VALUE_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/import/lower/folder.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/type_check.h"

// Lets importers write operators as formulas. Nothing here returns an error: the first one sticks
// to the graph, as in Builder, and every later result is a stand-in. Code that indexes or divides
// with a model's numbers must therefore check them first, with Require. Between operators, Recover
// lifts a refusal, so that one import finds the causes in all of them.
namespace ingot::lower {

class Value;

// The graph that an importer is making.
class Lowering {
 public:
  explicit Lowering(Refusal known)
      : folder_(&builder_.graph(), kFoldingLimit), refusal_(std::move(known)) {}
  Lowering(const Lowering&) = delete;
  Lowering& operator=(const Lowering&) = delete;

  Builder& builder() { return builder_; }
  Folder& folder() { return folder_; }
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
  Value Filled(const TensorType& type, double value);
  Value Integers(absl::Span<const int64_t> values, ScalarType type = ScalarType::kInt64);
  // 0, 1, ... `size - 1` as int32.
  Value Iota(int64_t size);

  Value Fail(const absl::Status& error);
  // The model breaks its format's rules.
  Value Invalid(absl::string_view problem);
  // The model is in order, but `feature` is beyond us.
  Value Refuse(absl::string_view feature);
  // Whether the condition holds and nothing has failed.
  bool Require(bool condition, absl::string_view problem);
  // Whether the value is constant. If not, fails, naming the inputs that it depends on.
  bool RequireConstant(Value value);

  // If the current operator was refused, notes why, lets the import go on, and gives true. The
  // caller then gives its outputs a Guess. An error that is no refusal ends the import; but once
  // the model is refused it is dropped instead, as it may come of a wrong guess.
  bool Recover();
  Value Guess(const TensorType& type);
  // Fails with every cause that was noted.
  absl::StatusOr<Graph> Finish() &&;

 private:
  const Origin& origin() const { return builder_.graph().origins[builder_.origin()]; }

  Builder builder_;
  Folder folder_;
  Refusal refusal_;
  Budget operators_{kOperatorLimit};
  Budget tables_{kTableLimit};
};

// Axes may count from the end.
class Value {
 public:
  Value(Lowering* graph, ValueId id) : graph_(graph), id_(id) {}

  Lowering& graph() const { return *graph_; }
  ValueId id() const { return id_; }

  TensorType type() const { return builder().type(id_); }
  ScalarType scalar() const { return builder().node(id_).type.scalar; }
  Shape shape() const { return builder().shape(id_); }
  int rank() const { return builder().node(id_).type.rank(); }
  int64_t count() const { return ElementCount(shape()); }
  // These fail for an axis that is out of range, and then give 0 and 1.
  int Axis(int64_t axis) const;
  int64_t size(int64_t axis) const;
  // In ascending order, each once.
  std::vector<int> Axes(absl::Span<const int64_t> axes) const;
  // The sizes of the axes from `first` up to `end`, as far as they exist.
  Shape sizes(int64_t first, int64_t end = kMaxRank) const;
  // Whether the rank is `expected` and nothing has failed.
  bool RequireRank(int expected) const;

  // The rest of this group fail unless the value is constant. Int and Double want one element.
  // Integers are clamped, by AsSetting.
  bool IsConstant() const { return graph_->folder().IsConstant(id_); }
  std::vector<int64_t> Ints() const;
  std::vector<double> Doubles() const;
  int64_t Int() const;
  double Double() const;

  // The primitive's inputs are this value and then `others`.
  Value Apply(op::Any op, absl::Span<const Value> others = {}) const;
  Value Cast(ScalarType type) const { return With(builder().Cast(id_, type)); }
  Value Float() const { return Cast(ScalarType::kFloat32); }
  Value Reshape(Shape shape) const { return With(builder().Reshape(id_, std::move(shape))); }
  Value Flatten() const { return Reshape({count()}); }
  // Lays the elements along one axis of a tensor of that rank.
  Value Along(int axis, int rank) const;
  // Adds leading axes of size 1.
  Value WithRank(int rank) const;
  Value Transpose(absl::Span<const int64_t> order) const;
  Value MoveAxis(int64_t from, int64_t to) const;
  Value Slice(int64_t axis, int64_t start, int64_t size, int64_t step = 1) const;
  // Removes the axis.
  Value At(int64_t axis, int64_t index) const;
  Value Pad(const Shape& before, const Shape& after, op::Border border = op::Border::kFill,
            double fill = 0) const;
  Value Broadcast(const Shape& shape) const { return With(builder().Broadcast(id_, shape)); }

 private:
  Builder& builder() const { return graph_->builder(); }
  Value With(ValueId id) const;
  Tensor Fold() const;
  Tensor FoldScalar() const;

  Lowering* graph_;
  ValueId id_;
};

// A value, or a number that takes the type of the value beside it.
struct Operand {
  Operand(Value value) : value(value) {}      // NOLINT(google-explicit-constructor)
  Operand(double number) : number(number) {}  // NOLINT(google-explicit-constructor)

  std::optional<Value> value;
  double number = 0;
};

// These broadcast as NumPy does. At least one operand is a value.
Value Map(MapOp op, Value x);
Value Map(MapOp op, Operand x, Operand y);
// Two numbers are float32.
Value Select(Value condition, Operand if_true, Operand if_false);

inline Value operator-(Value x) { return Map(MapOp::kNegate, x); }
inline Value operator!(Value x) { return Map(MapOp::kEqual, x, 0); }
inline Value operator+(Operand x, Operand y) { return Map(MapOp::kAdd, x, y); }
inline Value operator-(Operand x, Operand y) { return Map(MapOp::kSubtract, x, y); }
inline Value operator*(Operand x, Operand y) { return Map(MapOp::kMultiply, x, y); }
inline Value operator/(Operand x, Operand y) { return Map(MapOp::kDivide, x, y); }
inline Value operator&(Operand x, Operand y) { return Map(MapOp::kAnd, x, y); }
inline Value Min(Operand x, Operand y) { return Map(MapOp::kMin, x, y); }
inline Value Max(Operand x, Operand y) { return Map(MapOp::kMax, x, y); }
inline Value Less(Operand x, Operand y) { return Map(MapOp::kLess, x, y); }
inline Value LessEqual(Operand x, Operand y) { return Map(MapOp::kLessEqual, x, y); }
inline Value Greater(Operand x, Operand y) { return Less(y, x); }
inline Value GreaterEqual(Operand x, Operand y) { return LessEqual(y, x); }
inline Value Equal(Operand x, Operand y) { return Map(MapOp::kEqual, x, y); }
inline Value NotEqual(Operand x, Operand y) { return !Equal(x, y); }

// The sizes of all the parts in turn.
Shape Join(absl::Span<const Shape> parts);
// Does nothing for an axis that is out of range.
Shape WithSize(Shape shape, int axis, int64_t size);
// `first`, `first + 1`, ... `end - 1`.
std::vector<int64_t> AxisRange(int first, int end);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_VALUE_H_
