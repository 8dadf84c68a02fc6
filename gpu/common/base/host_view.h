#ifndef INGOT_GPU_COMMON_BASE_HOST_VIEW_H_
#define INGOT_GPU_COMMON_BASE_HOST_VIEW_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "gpu/common/base/tensor_type.h"

namespace ingot {

// A tensor's values in the caller's memory, which the view does not own.
template <typename Void>
class HostView {
 public:
  // Only the size is checked against the model.
  HostView(Void* data, size_t bytes) : data_(data), bytes_(bytes) {}

  // From a vector, array or span, whose element type is checked too. uint16_t also stands for
  // float16, and uint8_t for bool.
  template <typename Container>
  requires requires(Container& values) { static_cast<Void*>(values.data()); }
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

#endif  // INGOT_GPU_COMMON_BASE_HOST_VIEW_H_
