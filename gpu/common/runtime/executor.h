#ifndef INGOT_GPU_COMMON_RUNTIME_EXECUTOR_H_
#define INGOT_GPU_COMMON_RUNTIME_EXECUTOR_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/base/host_view.h"
#include "gpu/common/runtime/device.h"
#include "gpu/common/runtime/executable.h"

namespace ingot::runtime {

// One session of an Executable: its activations, and its launches with their arguments bound. Use
// it from any thread, but from one at a time.
//
//   ASSIGN_OR_RETURN(auto device, OpenDevice(LinkedBackends(), "cl:pocl"));  // //gpu/backends
//   ASSIGN_OR_RETURN(auto executable, Executable::Load(*device, variant));
//   ASSIGN_OR_RETURN(auto executor, Executor::Create(executable, /*batch=*/1));
//   RETURN_IF_ERROR(executor->FillWithNan());
//   RETURN_IF_ERROR(executor->Run({InputView(data, bytes)}, {float_vector}));
class Executor {
 public:
  static absl::StatusOr<std::unique_ptr<Executor>> Create(
      std::shared_ptr<const Executable> executable, int batch = 1);

  // The views have the ports' own types. With a dynamic batch, the inputs' sizes give the batch; a
  // new batch replaces the memories.
  absl::Status Run(absl::Span<const InputView> inputs, absl::Span<const OutputView> outputs);

  // The steps of Run.
  absl::Status Upload(absl::Span<const InputView> inputs);
  absl::Status Execute();  // Waits.
  absl::Status Download(absl::Span<const OutputView> outputs);

  // Executes, and gives the seconds of each dispatch.
  absl::StatusOr<std::vector<double>> Time();

  // Sets every bit of the session's memories: NaN as a float, -1 as an integer. It shows up kernels
  // that read what nothing wrote.
  absl::Status FillWithNan();

  int batch() const { return batch_; }
  int64_t activation_bytes() const;

 private:
  // What the memories hold.
  enum class Stage { kNothing, kInputs, kOutputs };

  Executor(std::shared_ptr<const Executable> executable, std::unique_ptr<Queue> queue);

  const plan::Variant& variant() const { return executable_->variant(); }
  Memory& memory(int index) const;
  absl::Status SetBatch(int batch);
  absl::Status BindLaunches(int batch);
  absl::Status CheckHasInputs() const;
  absl::Status Enqueue();

  std::shared_ptr<const Executable> executable_;
  std::vector<std::unique_ptr<Memory>> memories_;  // Null where the executable has it.
  std::vector<std::unique_ptr<Launch>> owned_launches_;
  std::vector<const Launch*> launches_;
  std::unique_ptr<Queue> queue_;
  std::vector<uint32_t> staging_;  // For ports whose type the device does not have.
  int batch_ = 0;                  // 0 after a failure to allocate.
  Stage stage_ = Stage::kNothing;
};

}  // namespace ingot::runtime

#endif  // INGOT_GPU_COMMON_RUNTIME_EXECUTOR_H_
