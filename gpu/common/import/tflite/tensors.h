#ifndef INGOT_GPU_COMMON_IMPORT_TFLITE_TENSORS_H_
#define INGOT_GPU_COMMON_IMPORT_TFLITE_TENSORS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/ir/tensor.h"

// Reads the tensors of a verified TFLite file.
namespace ingot::tflite {

// A list that is absent counts as empty.
template <typename T>
auto ToVector(const flatbuffers::Vector<T>* list) {
  using Stored = typename flatbuffers::Vector<T>::return_type;
  using Element = std::conditional_t<std::is_integral_v<T>, int64_t, Stored>;
  return list ? std::vector<Element>(list->begin(), list->end()) : std::vector<Element>();
}

// Null for an index that is out of range.
template <typename Table>
const Table* Find(const flatbuffers::Vector<flatbuffers::Offset<Table>>* list, int64_t index) {
  return list && index >= 0 && index < list->size() ? list->Get(index) : nullptr;
}

std::string NameOf(const schema::Tensor& tensor);
std::string TypeName(const schema::Tensor& tensor);
// int4 counts as int8.
absl::StatusOr<ScalarType> ScalarTypeOf(const schema::Tensor& tensor);

// The value that the file holds for a tensor, made dense; nothing if it holds none.
absl::StatusOr<std::optional<Tensor>> ReadConstant(const SharedBytes& file,
                                                   const schema::Tensor& tensor);

// real = scale * (raw - zero_point), with one pair for the tensor or one for each index on `axis`.
struct Scales {
  std::vector<float> scales;  // Empty if the tensor is not quantized, or is so in blocks.
  std::vector<int64_t> zero_points;
  int axis = 0;

  bool operator==(const Scales&) const = default;
};

absl::StatusOr<Scales> ScalesOf(const schema::Tensor& tensor);

}  // namespace ingot::tflite

#endif  // INGOT_GPU_COMMON_IMPORT_TFLITE_TENSORS_H_
