#include <cstdint>

#include "absl/types/span.h"
#include "gpu/common/import/lower/fourier.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"

// Fourier transforms.
namespace ingot::onnx {
namespace {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

constexpr char kLength[] = "the length of a transform";

Results ImportDft(Node& node) {
  // Set 20 made the axis an input, and changed its default.
  const int64_t axis = node.Has(2) ? node[2].Int() : node.Int("axis", node.opset() < 20 ? 1 : -2);
  Transform transform = {.inverse = node.Flag("inverse"), .one_sided = node.Flag("onesided")};
  const Size given = node[0].size(axis);
  const Size natural = transform.inverse && transform.one_sided ? 2 * (given - 1) : given;
  transform.length = node.Has(1) ? node[1].Int() : node.graph().Fixed(natural, kLength);
  return Fourier(node[0], axis, transform);
}

Results ImportStft(Node& node) {
  const Value signal = node[0].rank() == 2 ? Unsqueeze(node[0], {2}) : node[0];
  const int64_t step = node[1].Int();
  const int64_t length =
      node.Has(3) ? node[3].Int()
                  : node.graph().Fixed(node.Has(2) ? node[2].count() : signal.size(1), kLength);
  constexpr char kProblem[] = "the frames do not fit the signal";
  if (!node.Require(step > 0 && length > 0, kProblem) ||
      !node.graph().RequireAtMost(length, signal.size(1), kProblem)) {
    return node.Failed();
  }
  const Size count = (signal.size(1) - length) / step + 1;
  Value frames = signal.Apply(op::View{.axes = {{.size = signal.size(0), .source = 0},
                                                {.size = count, .source = 1, .step = step},
                                                {.size = length, .source = 1},
                                                {.size = signal.size(2), .source = 2}},
                                       .start = {0, 0, 0}});
  if (node.Has(2)) frames = frames * node[2].Along(0, 2);
  return Fourier(frames, -2, {.length = length, .one_sided = node.Flag("onesided", true)});
}

constexpr Operator kOperators[] = {
    {"DFT", ImportDft},
    {"STFT", ImportStft},
};

}  // namespace

absl::Span<const Operator> FourierOperators() { return kOperators; }

}  // namespace ingot::onnx
