#ifndef INGOT_GPU_COMMON_IMPORT_ONNX_TENSORS_H_
#define INGOT_GPU_COMMON_IMPORT_ONNX_TENSORS_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/onnx/proto.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::onnx {

// Values of TensorProto::data_type that have no ScalarType of their own.
inline constexpr int64_t kFloat64 = 11;
inline constexpr int64_t kUint4 = 21;
inline constexpr int64_t kInt4 = 22;

inline bool IsFourBits(int64_t data_type) { return data_type == kUint4 || data_type == kInt4; }

absl::StatusOr<ScalarType> ScalarTypeOf(int64_t data_type);
std::string TypeName(int64_t data_type);

// Reads the tensors of a model that was parsed from `file.bytes`.
class TensorReader {
 public:
  explicit TensorReader(ModelFile file) : file_(std::move(file)) {}

  // Four-bit values widen to eight bits, and float64 narrows to float32.
  absl::StatusOr<Tensor> Read(const TensorProto& tensor);

  // Fails for a location that leaves the model's folder.
  absl::StatusOr<std::string> ExternalPath(const TensorProto& tensor) const;

 private:
  absl::StatusOr<SharedBytes> BytesOf(const TensorProto& tensor, size_t expected_size);
  absl::StatusOr<Tensor> ReadFloat64(const TensorProto& tensor);
  absl::StatusOr<Tensor> ReadValues(const TensorProto& tensor);

  ModelFile file_;
  std::map<std::string, SharedBytes> mapped_;  // By path.
};

}  // namespace ingot::onnx

#endif  // INGOT_GPU_COMMON_IMPORT_ONNX_TENSORS_H_
