#include "gpu/common/runtime/native_code.h"

#include <cstdint>
#include <cstring>
#include <memory>
#include <set>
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

// Appends the outputs.
absl::Status RunOnce(const plan::Variant& variant, Executor& executor, Tensors& outputs) {
  Tensors inputs;
  std::vector<InputView> input_views;
  std::vector<OutputView> output_views;
  for (size_t index = 0; index < variant.inputs.size(); ++index) {
    inputs.push_back(TrialInput(
        {.scalar = variant.inputs[index].type.scalar, .shape = executor.input_shapes()[index]}));
    input_views.emplace_back(inputs.back().data(), inputs.back().size());
  }
  for (size_t index = 0; index < variant.outputs.size(); ++index) {
    const TensorType type = {.scalar = variant.outputs[index].type.scalar,
                             .shape = executor.output_shapes()[index]};
    outputs.emplace_back(type.bytes());
    output_views.emplace_back(outputs.back().data(), outputs.back().size());
  }
  // A new session may be given the last one's memory, with the right answer still in it.
  RETURN_IF_ERROR(executor.FillWithNan());
  const absl::Status status = executor.Run(input_views, output_views);
  // Steps may refuse these values. Other code must then come to the same refusal.
  const bool is_refusal = absl::IsInvalidArgument(status) || absl::IsOutOfRange(status);
  if (variant.steps.empty() || !is_refusal) return status;
  outputs.emplace_back(status.message().begin(), status.message().end());
  return absl::OkStatus();
}

// Runs at each sample that launches something new. The largest sizes, if the model can take them,
// stand in for dispatches whose grids are empty at every sample.
absl::StatusOr<Tensors> TrialRun(const std::shared_ptr<const Executable>& executable) {
  const plan::Variant& variant = executable->variant();
  ASSIGN_OR_RETURN(const std::unique_ptr<Executor> executor, Executor::Create(executable));
  std::vector<std::vector<int64_t>> points = variant.samples;
  points.emplace_back();
  for (const plan::Symbol& symbol : variant.symbols) points.back().push_back(symbol.max);

  Tensors outputs;
  std::set<int> launched;
  for (const std::vector<int64_t>& point : points) {
    const absl::Status sized = executor->SetSymbols(point);
    if (!sized.ok() && &point == &points.back()) break;
    RETURN_IF_ERROR(sized);
    const size_t before = launched.size();
    launched.insert(executor->sizes().dispatches().begin(), executor->sizes().dispatches().end());
    if (launched.size() > before) RETURN_IF_ERROR(RunOnce(variant, *executor, outputs));
  }
  return outputs;
}

bool GiveTheSameResult(const std::shared_ptr<const Executable>& executable, plan::Variant variant) {
  const absl::StatusOr<Tensors> expected = TrialRun(executable);
  variant.functions.clear();
  const auto other =
      Executable::Load(executable->device(), variant, {.weights = executable->resident().weights});
  return expected.ok() && other.ok() && (*other)->programs_built() == 0 &&
         TrialRun(*other) == expected;
}

}  // namespace

absl::StatusOr<plan::Variant> WithNativeCode(const std::shared_ptr<const Executable>& executable) {
  plan::Variant variant = executable->variant();
  for (size_t index = 0; index < variant.functions.size(); ++index) {
    ASSIGN_OR_RETURN(variant.functions[index], WithNativeCode(executable->functions()[index]));
  }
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
