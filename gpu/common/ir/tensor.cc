#include "gpu/common/ir/tensor.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/scalar.h"

namespace ingot {
namespace {

constexpr int64_t kLeastDeferredBytes = 64 << 10;
constexpr int64_t kSmallPart = 8;
// Loading recurses through the tensors that one is derived from.
constexpr int kMostDeferredSteps = 24;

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

struct Tensor::Recipe {
  std::function<SharedBytes()> make;
  int steps = 0;
  std::once_flag once;
  SharedBytes kept;
};

Tensor Tensor::Reshaped(Shape shape) const {
  Tensor reshaped = *this;
  reshaped.type_.shape = std::move(shape);
  return reshaped;
}

Tensor Tensor::Derived(TensorType type, std::function<SharedBytes(const Tensor&)> make) const {
  // Where one small part is cut out, many are: loading the whole for each would take too long.
  if (type.bytes() * kSmallPart < type_.bytes()) return {std::move(type), make(*this)};
  return Derived({*this}, std::move(type),
                 [make = std::move(make)](absl::Span<const Tensor> one) { return make(one[0]); });
}

Tensor Tensor::Derived(std::vector<Tensor> sources, TensorType type,
                       std::function<SharedBytes(absl::Span<const Tensor>)> make) {
  int steps = 1;
  for (const Tensor& source : sources) steps += source.recipe_ ? source.recipe_->steps : 0;
  const auto load_and_make = [sources = std::move(sources), make = std::move(make)] {
    std::vector<Tensor> loaded = sources;
    for (Tensor& source : loaded) source = source.Loaded();
    return make(loaded);
  };
  if (type.bytes() < kLeastDeferredBytes || steps > kMostDeferredSteps) {
    return {std::move(type), load_and_make()};
  }
  Tensor derived(std::move(type), {});
  derived.recipe_ = std::make_shared<Recipe>();
  derived.recipe_->make = load_and_make;
  derived.recipe_->steps = steps;
  return derived;
}

Tensor Tensor::Loaded() const { return recipe_ ? Tensor(type_, recipe_->make()) : *this; }

const SharedBytes& Tensor::KeptBytes() const {
  std::call_once(recipe_->once, [this] { recipe_->kept = recipe_->make(); });
  return recipe_->kept;
}

Tensor Tensor::OfFloats(Shape shape, std::vector<float> values) {
  return {{.scalar = ScalarType::kFloat32, .shape = std::move(shape)},
          SharedBytes::Own(std::move(values))};
}

Tensor Tensor::OfInts(Shape shape, std::vector<int32_t> values) {
  return {{.scalar = ScalarType::kInt32, .shape = std::move(shape)},
          SharedBytes::Own(std::move(values))};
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
