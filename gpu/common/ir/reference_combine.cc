#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/reference.h"
#include "gpu/common/ir/scalar.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::reference {
namespace {

// Values in the making: doubles for floats, int64 for the rest.
template <typename Number>
struct Numbers {
  Shape shape;
  std::vector<Number> values;

  Tensor As(ScalarType type) const {
    if constexpr (std::is_same_v<Number, double>) {
      return Tensor::OfDoubles({type, shape}, values);
    } else {
      return Tensor::OfInt64s({type, shape}, values);
    }
  }
};

template <typename Number>
Numbers<Number> Widen(const Tensor& tensor) {
  if constexpr (std::is_same_v<Number, double>) {
    return {tensor.shape(), tensor.ToDoubles()};
  } else {
    return {tensor.shape(), tensor.ToInts()};
  }
}

// Gives `function` the tensor's Numbers, and makes a tensor of those that it returns.
template <typename Function>
Tensor Compute(const Tensor& tensor, ScalarType result, Function function) {
  return IsFloat(tensor.type().scalar) ? function(Widen<double>(tensor)).As(result)
                                       : function(Widen<int64_t>(tensor)).As(result);
}

// Calls `function(from, to)` for each line along `axis`; the lines of the result have `size`.
template <typename Number, typename Function>
Numbers<Number> MapLines(const Numbers<Number>& input, int axis, int64_t size, Function function) {
  Numbers<Number> result{input.shape};
  result.shape[axis] = size;
  result.values.resize(ElementCount(result.shape));
  const int64_t stride = RowMajorStrides(input.shape)[axis];
  const int64_t length = input.shape[axis];
  std::vector<Number> from(length);
  std::vector<Number> to(size);
  for (int64_t line = 0; line < input.values.size() / length; ++line) {
    const int64_t outer = line / stride;
    const int64_t inner = line % stride;
    for (int64_t i = 0; i < length; ++i)
      from[i] = input.values[(outer * length + i) * stride + inner];
    function(from, to);
    for (int64_t i = 0; i < size; ++i) result.values[(outer * size + i) * stride + inner] = to[i];
  }
  return result;
}

auto Combiner(op::Combine combine) {
  constexpr MapOp kOps[] = {MapOp::kAdd, MapOp::kMultiply, MapOp::kMin, MapOp::kMax};
  return [op = kOps[static_cast<int>(combine)]](auto x, auto y) { return Apply(op, x, y); };
}

template <typename Number>
Numbers<Number> Reduced(Numbers<Number> x, op::Combine combine, const std::vector<int>& axes) {
  for (int axis : axes) {
    x = MapLines(x, axis, 1, [&](const auto& from, auto& to) {
      to[0] = std::accumulate(from.begin() + 1, from.end(), from[0], Combiner(combine));
    });
  }
  return x;
}

template <typename Number>
Number PoolWindow(const std::vector<Number>& line, const op::Window& window, int64_t position,
                  op::Pool::Kind kind, Number lowest) {
  const bool averages = kind == op::Pool::Kind::kAverage;
  Number result = averages ? 0 : lowest;
  int count = 0;
  const int64_t start = position * window.stride - window.pad_before;
  const int64_t end = std::min(start + window.span(), static_cast<int64_t>(line.size()));
  const int64_t skipped = RoundUp(std::max<int64_t>(-start, 0), window.dilation);
  for (int64_t at = start + skipped; at < end; at += window.dilation) {
    result = averages ? result + line[at] : std::max(result, line[at]);
    ++count;
  }
  return averages ? result / std::max(count, 1) : result;
}

// Replaces each x with `function(x, the mean over the axes of term(x))`.
template <typename Term, typename Function>
void UpdateWithMean(Numbers<double>& x, const std::vector<int>& axes, Term term,
                    Function function) {
  Numbers<double> sums = x;
  for (double& value : sums.values) value = term(value);
  sums = Reduced(std::move(sums), op::Combine::kSum, axes);
  const double count =
      static_cast<double>(x.values.size()) / static_cast<double>(sums.values.size());
  Shape position(x.shape.size());
  for (double& value : x.values) {
    value = function(value, sums.values[OffsetOf(position, sums.shape)] / count);
    Advance(position, x.shape);
  }
}

}  // namespace

Tensor Run(const op::Scatter& scatter, Inputs inputs, const TensorType& type) {
  const std::vector<int64_t> indices = inputs[1].ToInts();
  const int64_t size = type.shape[scatter.axis];
  return Compute(inputs[0], type.scalar, [&]<typename Number>(Numbers<Number> result) {
    Shape position(type.rank());
    for (Number update : Widen<Number>(inputs[2]).values) {
      const int64_t index = indices[OffsetOf(position, inputs[1].shape())];
      if (index >= -size && index < size) {
        Shape target = position;
        target[scatter.axis] = index < 0 ? index + size : index;
        Number& value = result.values[OffsetOf(target, type.shape)];
        value = scatter.replaces ? update : Combiner(scatter.combine)(value, update);
      }
      Advance(position, inputs[2].shape());
    }
    return result;
  });
}

Tensor Run(const op::Reduce& reduce, Inputs inputs, const TensorType& type) {
  return Compute(inputs[0], type.scalar,
                 [&](auto x) { return Reduced(std::move(x), reduce.combine, reduce.axes); });
}

Tensor Run(const op::Scan& scan, Inputs inputs, const TensorType& type) {
  return Compute(inputs[0], type.scalar, [&](const auto& x) {
    return MapLines(x, scan.axis, type.shape[scan.axis], [&](const auto& from, auto& to) {
      std::partial_sum(from.begin(), from.end(), to.begin(), Combiner(scan.combine));
    });
  });
}

Tensor Run(const op::TopK& top, Inputs inputs, const TensorType& type) {
  return Compute(inputs[0], type.scalar, [&]<typename Number>(Numbers<Number> x) {
    for (Number& value : x.values) {
      if (std::isnan(value)) value = std::numeric_limits<Number>::infinity();
    }
    const int64_t count = top.count.value();
    return MapLines(x, top.axis, count, [&](const auto& from, auto& to) {
      std::vector<int> order(from.size());
      std::iota(order.begin(), order.end(), 0);
      std::partial_sort(order.begin(), order.begin() + count, order.end(), [&](int a, int b) {
        return from[a] == from[b] ? a < b : (from[a] > from[b]) == top.largest;
      });
      std::copy_n(order.begin(), count, to.begin());
    });
  });
}

// Windows are boxes, so pooling one axis after another gives the same result.
Tensor Run(const op::Pool& pool, Inputs inputs, const TensorType& type) {
  return Compute(inputs[0], type.scalar, [&]<typename Number>(Numbers<Number> x) {
    const auto lowest = ConvertScalar<Number>(op::IdentityOf(op::Combine::kMax, type.scalar));
    for (int axis = 0; axis < type.rank(); ++axis) {
      if (pool.windows[axis] == op::Window{}) continue;
      x = MapLines(x, axis, type.shape[axis], [&](const auto& from, auto& to) {
        for (int64_t i = 0; i < to.size(); ++i) {
          to[i] = PoolWindow(from, pool.windows[axis], i, pool.kind, lowest);
        }
      });
    }
    return x;
  });
}

Tensor Run(const op::Resample& resample, Inputs inputs, const TensorType& type) {
  Numbers<double> x = Widen<double>(inputs[0]);
  for (const op::Resample::Axis& axis : resample.axes) {
    x = MapLines(x, axis.axis, type.shape[axis.axis], [&](const auto& from, auto& to) {
      std::fill(to.begin(), to.end(), 0);
      for (size_t tap = 0; tap < axis.indices.size(); ++tap) {
        to[tap / axis.taps] += axis.weights[tap] * from[axis.indices[tap]];
      }
    });
  }
  return x.As(type.scalar);
}

Tensor Run(const op::Softmax& softmax, Inputs inputs, const TensorType& type) {
  const auto normalize = [&](const std::vector<double>& from, std::vector<double>& to) {
    const double largest = *std::max_element(from.begin(), from.end());
    const auto is_masked = [](double x) { return std::isinf(x) && x < 0; };
    if (softmax.zeroes_masked_rows && std::all_of(from.begin(), from.end(), is_masked)) {
      std::fill(to.begin(), to.end(), 0);
      return;
    }
    double sum = 0;
    for (size_t i = 0; i < to.size(); ++i) {
      to[i] = std::exp(from[i] - largest);
      sum += to[i];
    }
    for (size_t i = 0; i < to.size(); ++i) {
      to[i] = softmax.logarithm ? from[i] - largest - std::log(sum) : to[i] / sum;
    }
  };
  return MapLines(Widen<double>(inputs[0]), softmax.axis, type.shape[softmax.axis], normalize)
      .As(type.scalar);
}

Tensor Run(const op::Norm& norm, Inputs inputs, const TensorType& type) {
  Numbers<double> numbers = Widen<double>(inputs[0]);
  if (norm.centered) {
    UpdateWithMean(
        numbers, norm.axes, [](double x) { return x; },
        [](double x, double mean) { return x - mean; });
  }
  UpdateWithMean(
      numbers, norm.axes, [](double x) { return x * x; },
      [&](double x, double variance) { return x / std::sqrt(variance + norm.epsilon); });
  return numbers.As(type.scalar);
}

Tensor Run(const op::Moments& moments, Inputs inputs, const TensorType& type) {
  const auto means = [&](Numbers<double> x) {
    for (const int axis : moments.axes) {
      x = MapLines(x, axis, 1, [](const std::vector<double>& from, std::vector<double>& to) {
        to[0] = std::accumulate(from.begin(), from.end(), 0.0) / static_cast<double>(from.size());
      });
    }
    return x.values;
  };
  Numbers<double> numbers = Widen<double>(inputs[0]);
  std::vector<double> both = means(numbers);
  UpdateWithMean(
      numbers, moments.axes, [](double x) { return x; },
      [](double x, double mean) { return (x - mean) * (x - mean); });
  const std::vector<double> variances = means(numbers);
  both.insert(both.end(), variances.begin(), variances.end());
  return Tensor::OfDoubles(type, both);
}

}  // namespace ingot::reference
