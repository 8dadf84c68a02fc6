#include "gpu/common/runtime/native_code.h"

#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "gpu/common/base/parallel.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/runtime/executor.h"

namespace ingot::runtime {
namespace {

using Tensors = std::vector<std::vector<uint8_t>>;

// Varied values where any will do, and zeros where they may be indices.
std::vector<uint8_t> TrialInput(const TensorType& type) {
  std::vector<uint8_t> bytes(type.bytes());
  if (type.scalar == ScalarType::kFloat32) {
    for (size_t offset = 0; offset < bytes.size(); offset += sizeof(float)) {
      const float value = static_cast<float>(offset % 251) / 251;
      std::memcpy(&bytes[offset], &value, sizeof(value));
    }
  } else if (type.scalar == ScalarType::kInt8 || type.scalar == ScalarType::kUint8) {
    for (size_t offset = 0; offset < bytes.size(); ++offset) bytes[offset] = offset % 251;
  }
  return bytes;
}

absl::StatusOr<Tensors> TrialRun(const std::shared_ptr<const Executable>& executable) {
  Tensors inputs;
  Tensors outputs;
  std::vector<InputView> input_views;
  std::vector<OutputView> output_views;
  for (const plan::Port& port : executable->variant().inputs) {
    inputs.push_back(TrialInput(port.type));
    input_views.emplace_back(inputs.back().data(), inputs.back().size());
  }
  for (const plan::Port& port : executable->variant().outputs) {
    outputs.emplace_back(port.type.bytes());
    output_views.emplace_back(outputs.back().data(), outputs.back().size());
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Executor> executor, Executor::Create(executable));
  // A new session may be given the last one's memory, with the right answer still in it.
  RETURN_IF_ERROR(executor->FillWithNan());
  RETURN_IF_ERROR(executor->Run(input_views, output_views));
  return outputs;
}

bool GiveTheSameResult(const std::shared_ptr<const Executable>& executable,
                       const plan::Variant& variant) {
  const absl::StatusOr<Tensors> expected = TrialRun(executable);
  const auto other =
      Executable::Load(executable->device(), variant, {.weights = executable->resident().weights});
  return expected.ok() && other.ok() && (*other)->programs_built() == 0 &&
         TrialRun(*other) == expected;
}

}  // namespace

absl::StatusOr<plan::Variant> WithNativeCode(const std::shared_ptr<const Executable>& executable) {
  plan::Variant variant = executable->variant();
  std::vector<int> built;
  for (int index = 0; index < variant.programs.size(); ++index) {
    if (variant.programs[index].native.empty()) built.push_back(index);
  }
  if (built.empty()) return variant;

  Device& device = executable->device();
  if (device.info().behaviour.compiles_at_first_launch) {
    RETURN_IF_ERROR(TrialRun(executable).status());
  }
  std::vector<SharedBytes> exported(built.size());
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(built.size()), device.build_threads(), [&](int i) {
    ASSIGN_OR_RETURN(exported[i], device.Export(executable->program(built[i])));
    return absl::OkStatus();
  }));
  const auto use = [&](const std::vector<SharedBytes>& code) {
    for (size_t i = 0; i < built.size(); ++i) variant.programs[built[i]].native = code[i];
  };
  if (const std::vector<SharedBytes> assembled = device.Assemble(exported); !assembled.empty()) {
    use(assembled);
    if (GiveTheSameResult(executable, variant)) return variant;
  }
  use(exported);
  return variant;
}

}  // namespace ingot::runtime
