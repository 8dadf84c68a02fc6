#ifndef INGOT_GPU_VK_LAUNCH_H_
#define INGOT_GPU_VK_LAUNCH_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/runtime/device.h"
#include "gpu/vk/context.h"
#include "gpu/vk/pipeline.h"
#include "gpu/vk/script.h"
#include "gpu/vk/storage.h"
#include "serialization/plan.h"

namespace ingot::vk {

// It holds nothing of the driver's, so it may change while its earlier dispatches run.
class Launch : public runtime::Launch {
 public:
  static absl::StatusOr<std::unique_ptr<Launch>> Create(
      const Context& context, const Program& program, const plan::Dispatch& dispatch,
      absl::Span<const runtime::BoundMemory> memories, int batch);

  absl::Status Rebind(int binding, const runtime::BoundMemory& memory) override;
  absl::Status Resize(std::array<int32_t, 2> groups, absl::Span<const int32_t> parameters) override;

  // The room in a buffer for parameters that are too many to push, and else 0.
  int64_t staged_bytes() const;
  // That room lies at `offset` in `staging`.
  void AddTo(Draft& draft, const std::shared_ptr<const Storage>& staging, int64_t offset) const;

 private:
  absl::Status SetGrid(std::array<int32_t, 3> groups);

  const Context* context_ = nullptr;
  const Program* program_ = nullptr;
  std::string kernel_;
  std::vector<runtime::BoundMemory> memories_;
  std::vector<int32_t> parameters_;
  std::array<uint32_t, 3> groups_ = {};
};

}  // namespace ingot::vk

#endif  // INGOT_GPU_VK_LAUNCH_H_
