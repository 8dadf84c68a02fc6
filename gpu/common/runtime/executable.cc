#include "gpu/common/runtime/executable.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/parallel.h"
#include "gpu/common/base/status_macros.h"

namespace ingot::runtime {
namespace {

int64_t NeededBytes(const plan::Variant& variant, int batch) {
  int64_t needed = 0;
  for (const plan::Memory& memory : variant.memories) {
    needed += memory.size() * (memory.is_shared() ? 1 : batch);
  }
  return needed;
}

std::string DescribeShortage(const GpuInfo& gpu, const plan::Variant& variant, int batch) {
  constexpr int64_t kMiB = 1 << 20;
  return absl::StrCat("the model needs ", DivideRoundUp(NeededBytes(variant, batch), kMiB),
                      " MiB of device memory, and ", gpu.name,
                      gpu.memory_bytes == 0
                          ? " does not say how much it has"
                          : absl::StrCat(" has ", gpu.memory_bytes / kMiB, " MiB in all"),
                      ". Try fp16 precision, a smaller batch or smaller inputs");
}

// NVIDIA's driver never frees about 300 bytes for each new thread that gives it a program. Where a
// driver takes programs in turn anyway, native code is therefore loaded by the caller alone.
int ThreadsToLoad(const Device& device, const std::vector<plan::Program>& programs) {
  const bool is_native = std::none_of(programs.begin(), programs.end(),
                                      [](const plan::Program& p) { return p.native.empty(); });
  return is_native && device.info().behaviour.most_builds_at_once > 0 ? 1 : device.build_threads();
}

}  // namespace

Executable::Executable(Device& device, plan::Variant variant)
    : device_(device),
      variant_(std::move(variant)),
      programs_(variant_.programs.size()),
      memories_(variant_.memories.size()) {}

absl::StatusOr<std::shared_ptr<const Executable>> Executable::Load(Device& device,
                                                                   plan::Variant variant) {
  RETURN_IF_ERROR(CheckMemory(device.info(), variant, /*batch=*/1));
  const std::shared_ptr<Executable> loaded(new Executable(device, std::move(variant)));
  const auto load_programs = [&] {
    return ParallelFor(static_cast<int>(loaded->programs_.size()),
                       ThreadsToLoad(device, loaded->variant_.programs),
                       [&](int index) { return loaded->LoadProgram(index); });
  };
  RETURN_IF_ERROR(device.Enter([&] {
    return ParallelFor(2, device.build_threads(), [&](int step) {
      return step == 0 ? load_programs() : loaded->UploadWeights();
    });
  }));
  return loaded;
}

absl::StatusOr<std::shared_ptr<const Executable>> Executable::WithPrograms(
    std::vector<plan::Program> programs) const {
  plan::Variant variant = variant_;
  variant.programs = std::move(programs);
  const std::shared_ptr<Executable> loaded(new Executable(device_, std::move(variant)));
  loaded->memories_ = memories_;
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(loaded->programs_.size()), device_.build_threads(),
                              [&](int index) { return loaded->LoadProgram(index); }));
  return loaded;
}

absl::Status Executable::LoadProgram(int index) {
  plan::Program& program = variant_.programs[index];
  if (!program.native.empty()) {
    if (auto loaded = device_.Load(program.native.span()); loaded.ok()) {
      programs_[index] = *std::move(loaded);
      return absl::OkStatus();
    }
    program.native = {};
  }
  ASSIGN_OR_RETURN(programs_[index], device_.Build(program.source));
  return absl::OkStatus();
}

absl::Status Executable::UploadWeights() {
  ASSIGN_OR_RETURN(const std::unique_ptr<Queue> queue, device_.NewQueue());
  for (size_t index = 0; index < memories_.size(); ++index) {
    const plan::Memory& memory = variant_.memories[index];
    if (!memory.is_shared()) continue;
    ASSIGN_OR_RETURN(memories_[index], AllocateFor(device_, variant_, /*batch=*/1, memory));
    for (const plan::Piece& piece : memory.pieces) {
      RETURN_IF_ERROR(queue->Upload(piece.data.span(), *memories_[index], piece.offset));
    }
  }
  return queue->Wait();
}

int64_t Executable::weight_bytes() const {
  int64_t bytes = 0;
  for (const plan::Memory& memory : variant_.memories) {
    if (memory.is_shared()) bytes += memory.size();
  }
  return bytes;
}

int Executable::programs_built() const {
  return static_cast<int>(
      std::count_if(variant_.programs.begin(), variant_.programs.end(),
                    [](const plan::Program& program) { return program.native.empty(); }));
}

absl::Status CheckMemory(const GpuInfo& gpu, const plan::Variant& variant, int batch) {
  if (gpu.memory_bytes == 0 || NeededBytes(variant, batch) <= gpu.memory_bytes)
    return absl::OkStatus();
  return absl::ResourceExhaustedError(DescribeShortage(gpu, variant, batch));
}

absl::StatusOr<std::unique_ptr<Memory>> AllocateFor(Device& device, const plan::Variant& variant,
                                                    int batch, const plan::Memory& memory) {
  absl::StatusOr<std::unique_ptr<Memory>> allocated = device.Allocate(memory);
  if (!absl::IsResourceExhausted(allocated.status())) return allocated;
  return absl::ResourceExhaustedError(absl::StrCat(
      allocated.status().message(), ": ", DescribeShortage(device.info(), variant, batch)));
}

}  // namespace ingot::runtime
