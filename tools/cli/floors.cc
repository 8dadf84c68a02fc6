#include "tools/cli/floors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/types/span.h"
#include "gpu/api/internal/access.h"
#include "gpu/backends/dialects.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/runtime/device.h"
#include "gpu/common/runtime/executable.h"
#include "gpu/common/runtime/executor.h"
#include "gpu/common/target/occupancy.h"

namespace ingot::cli {
namespace {

constexpr int kRuns = 5;

// Seconds for each byte, and for each operation.
struct Costs {
  double byte = 0;
  double operation = 0;
};

// Large operands are made on the device, as the sum of a column and a row. Each is also an output,
// so that it is stored.
ValueId Operand(Builder& builder, const std::string& name, int64_t rows, int64_t columns,
                ScalarType scalar) {
  const auto input = [&](const char* part, const Sizes& shape) {
    return builder.Input(name + part, {ScalarType::kFloat32, shape});
  };
  const ValueId sum = builder.Cast(
      builder.Map(MapOp::kAdd, {input(" column", {rows, 1}), input(" row", {1, columns})}), scalar);
  builder.Output(name, sum);
  return builder.Cast(sum, ScalarType::kFloat32);
}

// Of the graph's last dispatch, at its best.
absl::StatusOr<Costs> CostsOf(Builder builder, runtime::Device& device, bool in_halves) {
  ASSIGN_OR_RETURN(const Graph graph, std::move(builder).Finish());
  const GpuInfo& info = device.info();
  ASSIGN_OR_RETURN(const plan::Variant variant,
                   compiler::Compile(graph, {.info = info, .dialect = &DialectOf(info.api)},
                                     {.allow_precision_loss = in_halves}));
  ASSIGN_OR_RETURN(const auto executable, runtime::Executable::Load(device, variant));
  ASSIGN_OR_RETURN(const auto executor, runtime::Executor::Create(executable));
  std::vector<std::vector<float>> values;
  std::vector<InputView> inputs;
  for (const plan::Port& port : variant.inputs) {
    std::vector<float>& input = values.emplace_back(port.type.bytes() / sizeof(float));
    for (size_t i = 0; i < input.size(); ++i) input[i] = std::sin(static_cast<float>(i));
    inputs.emplace_back(input);
  }
  RETURN_IF_ERROR(executor->Upload(inputs));
  runtime::DispatchTime best = {.seconds = INFINITY};
  for (int run = 0; run < kRuns; ++run) {
    ASSIGN_OR_RETURN(const std::vector<runtime::DispatchTime> times, executor->Time());
    if (times.back().seconds < best.seconds) best = times.back();
  }
  return Costs{.byte = best.seconds / static_cast<double>(best.bytes_moved),
               .operation = best.seconds / static_cast<double>(std::max<int64_t>(best.flops, 1))};
}

// The sizes follow the device's, so that a phone is not kept busy for long.
absl::StatusOr<Costs> CostsOfCopy(runtime::Device& device) {
  constexpr int64_t kColumns = 4096;
  const GpuInfo& info = device.info();
  const int64_t rows = std::min(std::max<int64_t>(ThreadsToFill(info) / 2, 1024),
                                info.limits.buffer_bytes / (kColumns * 4));
  Builder builder;
  const ValueId source = Operand(builder, "source", rows, kColumns, ScalarType::kFloat32);
  builder.Output("copy", builder.Map(MapOp::kNegate, {source}));
  return CostsOf(std::move(builder), device, false);
}

absl::StatusOr<Costs> CostsOfProduct(runtime::Device& device, bool in_halves) {
  const auto side = static_cast<int64_t>(std::bit_floor(
      static_cast<uint64_t>(std::max(32 * std::sqrt(ThreadsToFill(device.info())), 256.0))));
  const ScalarType scalar = in_halves ? ScalarType::kFloat16 : ScalarType::kFloat32;
  Builder builder;
  const ValueId left = Operand(builder, "left", 2 * side, side, scalar);
  std::vector<float> weights(side * side / 2);
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<float>(i % 251) / 251 - 0.5f;
  const ValueId right = builder.Constant(Tensor::OfFloats({side, side / 2}, std::move(weights)));
  builder.Output("product", builder.Cast(builder.Add(op::MatMul{}, {left, right}), scalar));
  return CostsOf(std::move(builder), device, in_halves);
}

// A plan holds no primitives, so only a kernel's name tells.
bool MultipliesMatrices(const DispatchProfile& dispatch) {
  return std::ranges::any_of(
      std::vector{"matmul", "matrix", "tensor_core", "attention", "chain"},
      [&](const char* word) { return absl::StrContains(dispatch.kernel, word); });
}

}  // namespace

absl::StatusOr<std::vector<double>> MeasureFloors(const Device& device,
                                                  absl::Span<const DispatchProfile> profile,
                                                  bool allows_precision_loss) {
  runtime::Device& driver = ApiAccess::Unwrap(device);
  const bool has_matrix_units = allows_precision_loss && driver.info().Can(Ability::kMatrixUnits);
  ASSIGN_OR_RETURN(const Costs copy, CostsOfCopy(driver));
  std::optional<Costs> plain, on_matrix_units;
  std::vector<double> floors;
  for (const DispatchProfile& dispatch : profile) {
    double& floor = floors.emplace_back(copy.byte * static_cast<double>(dispatch.bytes_moved));
    if (dispatch.flops == 0) continue;
    const bool in_halves = has_matrix_units && MultipliesMatrices(dispatch);
    std::optional<Costs>& product = in_halves ? on_matrix_units : plain;
    if (!product) {
      ASSIGN_OR_RETURN(product, CostsOfProduct(driver, in_halves));
    }
    floor = std::max(floor, product->operation * static_cast<double>(dispatch.flops));
  }
  return floors;
}

}  // namespace ingot::cli
