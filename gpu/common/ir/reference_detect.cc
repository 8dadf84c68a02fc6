#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/reference.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::reference {
namespace {

struct Candidate {
  int32_t box = 0;
  float score = 0;
};

// In float32, as the models' own runtimes have it: a limit of 0.5 must meet an overlap of a half.
float Overlap(const float* a, const float* b) {
  const auto area = [](const float* box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  const auto shared = [&](int axis) {
    return std::max(std::min(a[axis + 2], b[axis + 2]) - std::max(a[axis], b[axis]), 0.0f);
  };
  const float intersection = shared(0) * shared(1);
  return intersection > 0 ? intersection / (area(a) + area(b) - intersection) : 0;
}

struct Tap {
  int64_t pixel = 0;
  double weight = 0;
};

// The pixels along one axis of a bin, two for each sample near the image. Where other samples lie
// outside it, one tap of no weight stands for them.
struct BinTaps {
  std::vector<Tap> taps;
  double samples = 0;
};

BinTaps TapsOf(float start, float size, int64_t samples, int64_t pixels) {
  constexpr float kMostSamples = 1 << 24;
  const float count = samples > 0 ? static_cast<float>(samples)
                                  : std::fmin(std::fmax(std::ceil(size), 0.0f), kMostSamples);
  const float pitch = size / std::max(count, 1.0f);
  const auto edge = static_cast<float>(pixels);
  // A vast region has vastly many samples, but few of them in the image.
  const auto index_at = [&](float at, float margin) {
    return static_cast<int64_t>(std::fmin(std::fmax((at - start) / pitch + margin, 0.0f), count));
  };
  const int64_t end = samples > 0 ? samples : index_at(edge, 2);
  BinTaps bin = {.samples = count};
  for (int64_t i = samples > 0 ? 0 : index_at(-1, -2); i < end; ++i) {
    const float at = start + (static_cast<float>(i) + 0.5f) * pitch;
    if (!(at >= -1 && at <= edge)) continue;
    const float inside = std::clamp(at, 0.0f, edge - 1);
    const auto low = static_cast<int64_t>(inside);
    const double part = inside - static_cast<float>(low);
    bin.taps.push_back({.pixel = low, .weight = 1 - part});
    bin.taps.push_back({.pixel = std::min(low + 1, pixels - 1), .weight = part});
  }
  if (bin.taps.empty() || static_cast<double>(bin.taps.size()) < 2 * bin.samples)
    bin.taps.emplace_back();
  return bin;
}

float PoolBin(const float* plane, int64_t width, const BinTaps& down, const BinTaps& across,
              bool takes_max) {
  double sum = 0;
  double best = -std::numeric_limits<double>::infinity();
  for (const Tap& y : down.taps) {
    for (const Tap& x : across.taps) {
      const double share = plane[y.pixel * width + x.pixel] * y.weight * x.weight;
      sum += share;
      best = std::max(best, share);
    }
  }
  return static_cast<float>(takes_max ? best : sum / std::max(down.samples * across.samples, 1.0));
}

}  // namespace

Tensor Run(const op::Suppress& suppress, Inputs inputs, const TensorType& type) {
  const int64_t length = inputs[1].shape()[2];
  const int64_t most = std::min(inputs[2].IntAt(0), suppress.count);
  const absl::Span<const float> settings = inputs[3].values<float>();
  const float limit = settings[0];
  const float floor = settings[1];
  const float decay = settings[2];
  std::vector<int32_t> picks(ElementCount(type.shape), -1);
  for (int64_t row = 0; row < type.shape[0] * type.shape[1]; ++row) {
    const float* boxes = &inputs[0].values<float>()[row / type.shape[1] * length * 4];
    const auto edges = [&](const Candidate& candidate) {
      return boxes + int64_t{4} * candidate.box;
    };
    std::vector<Candidate> left;
    for (int32_t box = 0; box < length; ++box) {
      const float score = inputs[1].values<float>()[row * length + box];
      if (score > floor) left.push_back({.box = box, .score = score});
    }
    for (int64_t rank = 0; rank < most && !left.empty(); ++rank) {
      const Candidate pick = *std::ranges::max_element(left, {}, &Candidate::score);
      picks[row * suppress.count + rank] = pick.box;
      for (Candidate other : std::exchange(left, {})) {
        const float overlap = Overlap(edges(pick), edges(other));
        other.score *= std::exp(decay * overlap * overlap);
        const bool is_dropped = overlap > limit || (suppress.drops_at_limit && overlap == limit);
        if (other.box != pick.box && !is_dropped && other.score > floor) left.push_back(other);
      }
    }
  }
  return Tensor::OfInts(type.shape, std::move(picks));
}

Tensor Run(const op::RoiAlign& align, Inputs inputs, const TensorType& type) {
  const Shape& x = inputs[0].shape();
  const int64_t bins = align.rows * align.columns;
  std::vector<float> result(ElementCount(type.shape));
  for (int64_t region = 0; region < type.shape[0]; ++region) {
    const float* box = &inputs[1].values<float>()[region * 4];
    const int64_t image = std::clamp<int64_t>(inputs[2].IntAt(region), 0, x[0] - 1);
    const auto taps = [&](int side, int64_t bin, int64_t count, int64_t pixels) {
      const float size = box[side + 2] / static_cast<float>(count);
      return TapsOf(box[side] + static_cast<float>(bin) * size, size, align.samples, pixels);
    };
    for (int64_t bin = 0; bin < bins; ++bin) {
      const BinTaps across = taps(0, bin % align.columns, align.columns, x[3]);
      const BinTaps down = taps(1, bin / align.columns, align.rows, x[2]);
      for (int64_t channel = 0; channel < x[1]; ++channel) {
        const float* plane = &inputs[0].values<float>()[(image * x[1] + channel) * x[2] * x[3]];
        result[(region * x[1] + channel) * bins + bin] =
            PoolBin(plane, x[3], down, across, align.takes_max);
      }
    }
  }
  return Tensor::OfFloats(type.shape, std::move(result));
}

}  // namespace ingot::reference
