#ifndef INGOT_GPU_API_TENSOR_H_
#define INGOT_GPU_API_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace ingot {

// A bool takes one byte, 0 or 1.
enum class ScalarType { kFloat32, kFloat16, kInt8, kUint8, kInt16, kUint16, kInt32, kInt64, kBool };

int SizeOf(ScalarType type);                // In bytes.
absl::string_view NameOf(ScalarType type);  // As NumPy spells it.

// The size of each axis, outermost first.
using Shape = std::vector<int64_t>;

int64_t ElementCount(const Shape& shape);

// The sizes that an axis may have. Both ends are included, and equal ends fix the size.
struct SizeRange {
  int64_t min = 0;
  int64_t max = 0;

  bool operator==(const SizeRange&) const = default;
};

struct TensorType {
  ScalarType scalar = ScalarType::kFloat32;
  Shape shape;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t bytes() const { return ElementCount(shape) * SizeOf(scalar); }
  bool operator==(const TensorType&) const = default;
};

// real = scale * (raw - zero_point). A scale of zero means that the tensor is not quantized.
struct Quantization {
  float scale = 0;
  int32_t zero_point = 0;

  bool operator==(const Quantization&) const = default;
};

// One axis of a tensor whose shape each run chooses.
struct AxisInfo {
  SizeRange range;   // Of an axis that follows from others, these are only bounds.
  std::string name;  // Its symbol, or for people a formula of symbols. It may be empty.

  bool operator==(const AxisInfo&) const = default;
};

// An input or output of a model, as the app stores it: row-major, with any padding in its shape.
struct TensorInfo {
  std::string name;
  TensorType type;  // With a dynamic batch, of a batch of one: axis 0 grows with the batch.
  Quantization quantization;

  // Both are 0 unless it lies in a 2-D texture, of four scalars to a texel. The height grows with
  // a dynamic batch.
  int texture_width = 0;
  int texture_height = 0;

  // Empty unless its shape varies from run to run. Then there is one for each axis, and `type` has
  // the largest sizes.
  std::vector<AxisInfo> axes;

  std::string alias;  // Empty, or another name that it answers to: that in a TFLite signature.
  // Whether the values of a run decide its shape, which is then known only after that run.
  bool has_computed_shape = false;
  bool is_float64 = false;  // Whether the model declares it so. It holds float32 all the same.
};

// A tensor's values in the caller's memory, which the view does not own.
template <typename Void>
class HostView {
 public:
  // Only the size is checked against the model.
  HostView(Void* data, size_t bytes) : data_(data), bytes_(bytes) {}

  // From a vector, array or span, whose element type is checked too. uint16_t also stands for
  // float16, and uint8_t for bool.
  template <typename Container>
  requires requires(Container& values) {
    static_cast<Void*>(values.data());
    values.size();
  }
  HostView(Container&& values)  // NOLINT: implicit, as a span is.
      : data_(values.data()),
        bytes_(values.size() * sizeof(*values.data())),
        scalar_(ScalarOf(values.data())) {}

  Void* data() const { return data_; }
  size_t bytes() const { return bytes_; }
  std::optional<ScalarType> scalar() const { return scalar_; }

 private:
  static ScalarType ScalarOf(const float*) { return ScalarType::kFloat32; }
  static ScalarType ScalarOf(const int8_t*) { return ScalarType::kInt8; }
  static ScalarType ScalarOf(const uint8_t*) { return ScalarType::kUint8; }
  static ScalarType ScalarOf(const int16_t*) { return ScalarType::kInt16; }
  static ScalarType ScalarOf(const uint16_t*) { return ScalarType::kUint16; }
  static ScalarType ScalarOf(const int32_t*) { return ScalarType::kInt32; }
  static ScalarType ScalarOf(const int64_t*) { return ScalarType::kInt64; }
  static ScalarType ScalarOf(const bool*) { return ScalarType::kBool; }

  Void* data_;
  size_t bytes_;
  std::optional<ScalarType> scalar_;
};

using InputView = HostView<const void>;
using OutputView = HostView<void>;

}  // namespace ingot

#endif  // INGOT_GPU_API_TENSOR_H_
