#ifndef INGOT_GPU_COMMON_RUNTIME_SESSION_STATE_H_
#define INGOT_GPU_COMMON_RUNTIME_SESSION_STATE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gpu/api/tensor.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/runtime/device.h"
#include "serialization/plan.h"

namespace ingot::runtime {

// What the functions of one session share: the tensors that last between runs, and the queue that
// orders their uses. Each tensor has two memories. A run reads one and writes the other, and they
// swap places only if it succeeds. One that runs only append to needs just one memory.
class SessionState {
 public:
  // Its tensors are numbered as plan::StateOf has them.
  static absl::StatusOr<std::shared_ptr<SessionState>> Create(Device& device,
                                                              const plan::Variant& variant);

  Queue& queue() const { return *queue_; }
  int64_t bytes() const { return bytes_; }
  absl::StatusOr<int> Find(absl::string_view name) const;

  absl::Span<const Shape> shapes() const { return shapes_; }
  // Null for zeros that no run has given a size: they take any.
  const Shape* settled_shape(int index) const {
    return tensors_[index].is_settled ? &shapes_[index] : nullptr;
  }
  // Differs from an earlier value if a settled_shape may have changed since.
  int64_t shapes_version() const { return shapes_version_; }

  void Reset();
  void Restart(int index, const Shape& shape);  // As Reset, but at a size that its memory holds.
  absl::Status Read(absl::string_view name, OutputView values);
  absl::Status Write(absl::string_view name, const Shape& shape, InputView values);
  absl::Status Truncate(int64_t length);

  // A run calls these in order. Present gives the tensor at the shape that the run reads.
  absl::Status CheckIsSound();
  absl::StatusOr<Memory*> Present(int index, const Shape& shape);
  Memory& next(int index) const;
  void Advance(int index, const Shape& shape);

  // Each takes the outcome of a driver's work. After a failure, nothing is sure of any memory.
  absl::Status Watch(absl::Status status);
  void Watch(std::shared_ptr<const Event> end);

 private:
  struct Tensor {
    TensorInfo info;
    ScalarType stored = ScalarType::kFloat32;  // May be float16 where `info` has float32.
    plan::Memory room;
    bool is_in_place = false;
    bool has_64_bits = false;
    SharedBytes start;
    Shape start_shape;
    std::unique_ptr<Memory> present;
    std::unique_ptr<Memory> next;  // Null if it is in place.
    std::optional<int> growing_axis;
    bool is_at_start = true;  // `present` then holds nothing yet.
    bool is_settled = false;
  };

  SessionState() = default;

  void Add(const plan::Variant& function, const plan::State& state);
  plan::Port PortOf(int index, const Shape& shape) const;
  absl::Status TruncateOnHost(int index, const Shape& shape);
  void Settle(int index, const Shape& shape);

  std::vector<Tensor> tensors_;
  std::map<std::string, int, std::less<>> numbers_;
  std::vector<Shape> shapes_;
  std::unique_ptr<Queue> queue_;
  std::shared_ptr<const Event> last_run_;  // If nobody waited for it.
  int64_t shapes_version_ = 0;
  int64_t bytes_ = 0;
  bool needs_reset_ = false;
};

}  // namespace ingot::runtime

#endif  // INGOT_GPU_COMMON_RUNTIME_SESSION_STATE_H_
