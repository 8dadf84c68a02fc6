#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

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

// Triangles whose corners are evenly spaced in mels, and then rounded down to bins.
Results ImportMelWeightMatrix(Node& node) {
  Lowering& graph = node.graph();
  const int64_t bands = node[0].Int();
  const int64_t length = node[1].Int();
  const double rate = node[2].Double();
  const double low = std::log1p(node[3].Double() / 700);
  const double high = std::log1p(node[4].Double() / 700);
  if (!node.Require(bands > 0 && length > 0 && rate > 0 && std::isfinite(low + high),
                    "a setting is out of range") ||
      !graph.ReserveTable(bands * int64_t{sizeof(float)})) {
    return node.Failed();
  }
  std::vector<float> bins(bands + 2);
  for (size_t i = 0; i < bins.size(); ++i) {
    const double hertz = 700 * std::expm1(low + (high - low) * static_cast<double>(i) /
                                                    static_cast<double>(bins.size()));
    bins[i] = static_cast<float>(std::floor(static_cast<double>(length + 1) * hertz / rate));
  }
  const Value corners = graph.Floats(std::move(bins));
  const Value bin = graph.Iota(length / 2 + 1).Float().Along(0, 2);
  const Value peak = corners.Slice(0, 1, bands);
  const Value foot =
      Select(Less(bin, peak), corners.Slice(0, 0, bands), corners.Slice(0, 2, bands));
  const Value height = Select(Equal(foot, peak), 0, Max((bin - foot) / (peak - foot), 0));
  return Select(Equal(bin, peak), 1, height)
      .Cast(node.Type("output_datatype", ScalarType::kFloat32));
}

constexpr Operator kOperators[] = {
    {"DFT", ImportDft},
    {"MelWeightMatrix", ImportMelWeightMatrix},
    {"STFT", ImportStft},
};

}  // namespace

absl::Span<const Operator> FourierOperators() { return kOperators; }

}  // namespace ingot::onnx
