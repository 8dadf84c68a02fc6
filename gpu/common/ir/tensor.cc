#include "gpu/common/ir/tensor.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/scalar.h"

namespace ingot {
namespace {

template <typename To, typename From>
std::vector<To> ConvertAll(absl::Span<const From> values) {
  std::vector<To> result(values.size());
  std::transform(values.begin(), values.end(), result.begin(), ConvertScalar<To, From>);
  return result;
}

template <typename From>
SharedBytes Encode(ScalarType type, absl::Span<const From> values) {
  return VisitScalar(type, [&]<typename T>(T) { return SharedBytes::Own(ConvertAll<T>(values)); });
}

template <typename To>
std::vector<To> Decode(const Tensor& tensor) {
  return VisitScalar(tensor.type().scalar,
                     [&]<typename T>(T) { return ConvertAll<To>(tensor.values<T>()); });
}

template <typename To>
To DecodeOne(const Tensor& tensor, int64_t index) {
  return VisitScalar(tensor.type().scalar,
                     [&]<typename T>(T) { return ConvertScalar<To>(tensor.values<T>()[index]); });
}

}  // namespace

Tensor Tensor::OfFloats(Shape shape, std::vector<float> values) {
  return {{ScalarType::kFloat32, std::move(shape)}, SharedBytes::Own(std::move(values))};
}

Tensor Tensor::OfInts(Shape shape, std::vector<int32_t> values) {
  return {{ScalarType::kInt32, std::move(shape)}, SharedBytes::Own(std::move(values))};
}

Tensor Tensor::OfDoubles(TensorType type, absl::Span<const double> values) {
  SharedBytes bytes = Encode(type.scalar, values);
  return {std::move(type), std::move(bytes)};
}

Tensor Tensor::OfInt64s(TensorType type, absl::Span<const int64_t> values) {
  SharedBytes bytes = Encode(type.scalar, values);
  return {std::move(type), std::move(bytes)};
}

double Tensor::DoubleAt(int64_t index) const { return DecodeOne<double>(*this, index); }
int64_t Tensor::IntAt(int64_t index) const { return DecodeOne<int64_t>(*this, index); }
std::vector<double> Tensor::ToDoubles() const { return Decode<double>(*this); }
std::vector<int64_t> Tensor::ToInts() const { return Decode<int64_t>(*this); }

}  // namespace ingot
