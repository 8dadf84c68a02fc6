#include "gpu/common/runtime/executable.h"

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/parallel.h"
#include "gpu/common/base/status_macros.h"
#include "serialization/signature.h"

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

// Where a driver takes programs in turn anyway, native code is loaded by the caller alone: one such
// driver never frees about 300 bytes for each new thread that gives it a program.
int ThreadsToLoad(const Device& device, const std::vector<plan::Program>& programs) {
  const bool is_native = std::none_of(programs.begin(), programs.end(),
                                      [](const plan::Program& p) { return p.native.empty(); });
  return is_native && device.info().behaviour.most_builds_at_once > 0 ? 1 : device.build_threads();
}

}  // namespace

Executable::Executable(Device& device, plan::Variant variant, Resident resident)
    : device_(device), variant_(std::move(variant)), resident_(std::move(resident)) {
  resident_.programs.resize(variant_.programs.size());
  resident_.weights.resize(variant_.memories.size());
}

absl::StatusOr<std::shared_ptr<const Executable>> Executable::Load(Device& device,
                                                                   plan::Variant variant,
                                                                   Resident resident) {
  RETURN_IF_ERROR(CheckMemory(device.info(), variant, /*batch=*/1));
  const std::shared_ptr<Executable> loaded(
      new Executable(device, std::move(variant), std::move(resident)));
  const auto load_programs = [&] {
    return ParallelFor(static_cast<int>(loaded->resident_.programs.size()),
                       ThreadsToLoad(device, loaded->variant_.programs),
                       [&](int index) { return loaded->LoadProgram(index); });
  };
  RETURN_IF_ERROR(device.Enter([&] {
    return ParallelFor(2, device.build_threads(), [&](int step) {
      return step == 0 ? load_programs() : loaded->UploadWeights();
    });
  }));
  RETURN_IF_ERROR(loaded->LoadFunctions());
  return loaded;
}

absl::Status Executable::LoadFunctions() {
  resident_.functions.resize(variant_.functions.size());
  std::map<plan::Contents, std::shared_ptr<Memory>> weights;
  std::map<absl::string_view, std::shared_ptr<const Program>> programs;
  const Executable* previous = this;
  for (size_t index = 0; index < variant_.functions.size(); ++index) {
    for (size_t i = 0; i < previous->variant_.memories.size(); ++i) {
      weights.emplace(ContentsOf(previous->variant_.memories[i]), previous->resident_.weights[i]);
    }
    for (size_t i = 0; i < previous->variant_.programs.size(); ++i) {
      programs.emplace(previous->variant_.programs[i].source, previous->resident_.programs[i]);
    }
    const plan::Variant& function = variant_.functions[index];
    Resident& resident = resident_.functions[index];
    resident.weights.resize(function.memories.size());
    resident.programs.resize(function.programs.size());
    for (size_t i = 0; i < function.memories.size(); ++i) {
      const auto same = weights.find(ContentsOf(function.memories[i]));
      if (same != weights.end()) resident.weights[i] = same->second;
    }
    for (size_t i = 0; i < function.programs.size(); ++i) {
      const auto same = programs.find(function.programs[i].source);
      if (same != programs.end()) resident.programs[i] = same->second;
    }
    ASSIGN_OR_RETURN(functions_.emplace_back(), Load(device_, function, std::move(resident)));
    previous = functions_.back().get();
    resident = previous->resident_;
  }
  return absl::OkStatus();
}

absl::Status Executable::LoadProgram(int index) {
  if (resident_.programs[index] != nullptr) return absl::OkStatus();
  plan::Program& program = variant_.programs[index];
  if (!program.native.empty()) {
    if (auto loaded = device_.Load(program.native.span()); loaded.ok()) {
      resident_.programs[index] = *std::move(loaded);
      return absl::OkStatus();
    }
    program.native = {};
  }
  ASSIGN_OR_RETURN(resident_.programs[index], device_.Build(program.source));
  return absl::OkStatus();
}

absl::Status Executable::UploadWeights() {
  ASSIGN_OR_RETURN(const std::unique_ptr<Queue> queue, device_.NewQueue());
  for (size_t index = 0; index < resident_.weights.size(); ++index) {
    const plan::Memory& memory = variant_.memories[index];
    if (!memory.is_shared() || resident_.weights[index] != nullptr) continue;
    ASSIGN_OR_RETURN(resident_.weights[index], AllocateFor(device_, variant_, /*batch=*/1, memory));
    for (const plan::Piece& piece : memory.pieces) {
      RETURN_IF_ERROR(queue->Upload(piece.data.span(), *resident_.weights[index], piece.offset));
    }
  }
  return queue->Wait();
}

int64_t Executable::weight_bytes() const { return plan::WeightBytes(variant_); }

int Executable::programs_built() const {
  int built = 0;
  for (const plan::Program& program : variant_.programs) built += program.native.empty() ? 1 : 0;
  for (const auto& function : functions_) built += function->programs_built();
  return built;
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
