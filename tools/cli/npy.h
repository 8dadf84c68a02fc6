#ifndef INGOT_TOOLS_CLI_NPY_H_
#define INGOT_TOOLS_CLI_NPY_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/tensor.h"

// NumPy's .npy format, versions 1 to 3.
namespace ingot::cli {

bool IsNpy(absl::Span<const uint8_t> file);

// Takes either byte order and either axis order. Any float becomes a float `scalar`, and any
// integer or bool another, if the values fit. Errors do not name the file.
absl::StatusOr<Tensor> DecodeNpy(absl::Span<const uint8_t> file, ScalarType scalar);

std::string EncodeNpy(const Tensor& tensor, bool as_float64 = false);

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_NPY_H_
