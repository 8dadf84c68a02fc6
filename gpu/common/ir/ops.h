#ifndef INGOT_GPU_COMMON_IR_OPS_H_
#define INGOT_GPU_COMMON_IR_OPS_H_

#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/value_type.h"

// The primitives that every model is lowered to. Each has one result. Axes are never negative.
// Only Input, Constant, Map, View, Reshape and Concat take float16; importers cast to float32.
// Where inputs "broadcast", they have equal rank, and an axis of size 1 is repeated.
// Sizes that must agree are equal as expressions; a Builder makes them so. Only a size that is
// fixed at 1 broadcasts. Weights, windows and the axes that a Resample filters have fixed sizes.
namespace ingot::op {

struct Input {
  ValueType type;
};

struct Constant {
  Tensor tensor;
};

// A constant that stays in four or eight bits, on the device too. An element is
// `(code - zero) * scale`, with the zero and the scale of the block that it lies in.
struct Quantized {
  ScalarType scalar = ScalarType::kFloat32;  // For an integer, scales are 1 and zeros are whole.
  int bits = 8;
  Tensor codes;  // uint8, each below 2 to the `bits`.
  Shape block;   // Its size along each axis. The last one along an axis may be cut short.
  Tensor zeros;  // These two are float32, with one element for each block.
  Tensor scales;
};

// The int32 vector `start + step * i`. With a count of 1, it is how a size becomes a value.
struct Range {
  Size start;
  Size count = 1;
  int64_t step = 1;
};

// An element-wise expression over inputs that broadcast.
struct Map {
  Expression expression;
};

// What a View reads outside its input, for the row `a b c`.
enum class Border {
  kFill,       // f f | a b c | f f
  kEdge,       // a a | a b c | c c
  kReflect,    // c b | a b c | b a
  kSymmetric,  // b a | a b c | c b
  kWrap,       // b c | a b c | a b
};

// Transposes, slices, reverses, pads, tiles, broadcasts or cuts into windows. The coordinate read
// on input axis `a` is `start[a]` plus `step * i` for each result axis whose `source` is `a`.
struct View {
  static constexpr int kNoSource = -1;
  struct Axis {
    Size size = 1;
    int source = kNoSource;
    int64_t step = 1;
  };

  std::vector<Axis> axes;  // One for each axis of the result.
  Sizes start;             // One for each axis of the input.
  Border border = Border::kFill;
  double fill = 0;
};

// Keeps the row-major order.
struct Reshape {
  Sizes shape;
};

struct Concat {
  int axis = 0;
};

// (data, indices): result[.., i, ..] = data[.., indices[.., i, ..], ..]. The other axes broadcast.
// A negative index counts from the end; one that is still outside is clamped.
struct Gather {
  int axis = 0;
};

enum class Combine { kSum, kProduct, kMin, kMax };

// (data, indices, updates): a copy of data, then for each i in order
// result[.., indices[.., i, ..], ..] = updates[.., i, ..], or combined with what is there.
// Updates match data on the other axes, and indices broadcast to updates. A negative index counts
// from the end; one that is still outside is skipped.
struct Scatter {
  int axis = 0;
  bool replaces = true;
  Combine combine = Combine::kSum;
};

// The reduced axes, which ascend, stay with size 1.
struct Reduce {
  Combine combine = Combine::kSum;
  std::vector<int> axes;
};

// Element i of the result combines elements 0 to i.
struct Scan {
  Combine combine = Combine::kSum;
  int axis = 0;
};

// The int32 indices of the `count` largest or smallest elements, best first. Of equal elements the
// earlier comes first. NaN ranks as infinity.
struct TopK {
  int axis = 0;
  Size count = 1;
  bool largest = true;
};

// Greedy non-maximum suppression of (boxes [B, N, 4], scores [B, C, N], most [1], settings [3]). A
// box is its two low edges and its two high ones. The settings are a limit, a floor and a decay.
// Each row of scores picks its best box above the floor, the earlier of equals, up to `most` times.
// A pick drops each box whose intersection over union with it, x, is above the limit, and
// multiplies the others' scores by exp(decay * x * x). The result is the int32 [B, C, count]
// indices of the picks, and then -1.
struct Suppress {
  int64_t count = 1;
  bool drops_at_limit = false;
};

// (x [N, C, H, W], regions [R, 4], int32 images [R]) gives [R, C, rows, columns]. A region is its
// left, top, width and height in pixels; its image's index is clamped. Each of its bins is the mean
// of a grid of bilinear samples, or with `takes_max` the greatest of their weighted pixels. Samples
// more than a pixel outside the image are zero.
struct RoiAlign {
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t samples = 0;  // Along each axis of a bin; 0 for its size, rounded up.
  bool takes_max = false;
};

// A window that slides along one axis.
struct Window {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  int64_t span() const { return (size - 1) * dilation + 1; }
  bool operator==(const Window&) const = default;
};

// (input, weights[, bias]) in float32 or int32, padded with zeros. Axis 0 is the batch, channels
// are on axis 1 or the last, and each other axis has a window. Weights have the input's rank: all
// output channels on axis 0, and one group's input channels on `channel_axis`. Bias has rank 1.
// Without a bias, it also takes bytes as MatMul does.
struct Conv {
  int channel_axis = 1;
  std::vector<Window> windows;
  int64_t groups = 1;
};

// Takes inputs as Conv does, output channels on the weights' axis 0 included. Input position i and
// tap k add to output position `i * stride + k * dilation - pad_before`. Padding crops the result,
// or extends it where negative.
struct ConvTranspose {
  int channel_axis = 1;
  std::vector<Window> windows;
  int64_t groups = 1;
};

// [.., M, K] times [.., K, N] in float32 or int32. The leading axes broadcast. On bytes, it takes
// uint8 times int8 and gives int32.
struct MatMul {};

// Has a window for every axis. Padding takes no part, in an average's divisor either.
struct Pool {
  enum class Kind { kMax, kAverage };

  Kind kind = Kind::kMax;
  std::vector<Window> windows;
};

// A separable float32 filter, which covers every way of resizing: along each listed axis,
// result[i] is the sum over t of `weights[i * taps + t] * input[indices[i * taps + t]]`.
struct Resample {
  struct Axis {
    int axis = 0;
    int taps = 1;
    std::vector<int32_t> indices;  // All inside the input.
    std::vector<float> weights;
  };

  std::vector<Axis> axes;  // They ascend.
};

// The rest are composites: the primitives could express them, but a kernel of their own is faster.

struct Softmax {
  int axis = 0;
  bool logarithm = false;
  // A row that is all minus infinity gives zeros, and not NaN. Not with `logarithm`.
  bool zeroes_masked_rows = false;
};

// (x - mean) / sqrt(variance + epsilon) over the axes, which ascend. Without `centered` the mean
// counts as zero.
struct Norm {
  std::vector<int> axes;
  float epsilon = 0;
  bool centered = true;
};

// The mean over the axes and then the variance, along axis 0. That must have size 1 in the input,
// and be among the axes, which ascend. The others get size 1.
struct Moments {
  std::vector<int> axes;
};

// The steps of a recurrent layer, for B rows, D directions, G gates and H units. Its inputs:
//   sums     [T, B, D, G, H]: each step's inputs times their weights, with the biases.
//   weights  [D, K, G, H], for the last output, which is K wide. K is H unless it is projected.
//   start    [S, B, D, W]: the output and, for an LSTM, the memory. W is the larger of K and H.
// Then come those that it has, in this order:
//   lengths  int32 [1, B]. From this step on, a row keeps its state and gives zeros.
//   terms    [D, N, H], with the rows that TermRow names.
//   projection  [D, H + 1, K]. The last row is the bias.
// The result is [T + S, B, D, W]: each step's output, then the last state, padded with zeros.
struct Recurrent {
  enum Input { kSums, kWeights, kStart };
  // The gates of a GRU are update, reset and candidate; those of an LSTM input, output, forget
  // and candidate.
  enum class Cell { kSimple, kGru, kLstm };
  enum class Direction { kForward, kBackward, kBoth };
  // Which of an LSTM's input and forget gates is one minus the other.
  enum class Coupled { kNone, kInput, kForget };
  // A GRU that `resets_product` has the bias of its candidate's product. An LSTM has three
  // peepholes and, if it `normalizes`, a scale and a bias for each gate.
  enum TermRow { kResetBias = 0, kPeepholes = 0, kNormScales = 3, kNormBiases = 7, kAllTerms = 11 };

  Cell cell = Cell::kSimple;
  Direction direction = Direction::kForward;
  // Functions of one float32. A simple cell has only a candidate, and only an LSTM shows its memory
  // through `output`.
  Expression gate;
  Expression candidate;
  Expression output;

  bool gives_state = true;  // Without it, the result ends with the last step.
  bool has_lengths = false;
  bool resets_product = false;  // The reset gate scales the product, not the state that enters it.
  bool has_peepholes = false;
  bool normalizes = false;  // Each gate over its units. Needs `has_peepholes`.
  bool projects = false;
  Coupled coupled = Coupled::kNone;
  float epsilon = 0;
  float memory_limit = 0;  // For these two, zero is none.
  float projection_limit = 0;

  int gates() const { return cell == Cell::kLstm ? 4 : (cell == Cell::kGru ? 3 : 1); }
  int states() const { return cell == Cell::kLstm ? 2 : 1; }
  int directions() const { return direction == Direction::kBoth ? 2 : 1; }
  bool has_terms() const { return resets_product || has_peepholes; }
  int lengths_input() const { return kStart + 1; }
  int terms_input() const { return lengths_input() + (has_lengths ? 1 : 0); }
  int projection_input() const { return terms_input() + (has_terms() ? 1 : 0); }
};

using Any = std::variant<Input, Constant, Quantized, Range, Map, View, Reshape, Concat, Gather,
                         Scatter, Reduce, Scan, TopK, Suppress, RoiAlign, Conv, ConvTranspose,
                         MatMul, Pool, Resample, Softmax, Norm, Moments, Recurrent>;

// The name of the primitive's struct.
const char* NameOf(const Any& op);

// The view that reads a tensor of this shape as it is: the one to start from.
View IdentityView(const Sizes& shape);
// Axis i of the result is axis `order[i]` of the input.
View TransposingView(const Sizes& shape, const std::vector<int>& order);
// The shapes have equal rank.
View BroadcastingView(const Sizes& from, const Sizes& to);
// Whether it is known that no element of the result comes from the border.
bool StaysInside(const View& view, const Sizes& input);
bool StaysInsideAlong(const View& view, const Sizes& input, int source);

// The least and the greatest coordinate that the view reads on an axis of its input.
std::pair<Size, Size> ReadRange(const View& view, int source);

// How many blocks cover each axis.
Shape BlockCounts(Shape shape, const Shape& block);

// The axes of a Conv's or ConvTranspose's input that have windows.
std::vector<int> WindowedAxes(int rank, int channel_axis);

// The result of combining no elements.
double IdentityOf(Combine combine, ScalarType type);

}  // namespace ingot::op

#endif  // INGOT_GPU_COMMON_IR_OPS_H_
