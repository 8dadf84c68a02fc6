#ifndef INGOT_GPU_COMMON_IMPORT_MODEL_FILE_H_
#define INGOT_GPU_COMMON_IMPORT_MODEL_FILE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"

namespace ingot {

struct ModelFile {
  SharedBytes bytes;
  std::string folder;  // Where external weights may lie; empty for a model that is only in memory.
  // Where the model really lies, if its path is a link. Links to weights may lead there too.
  std::string real_folder;
};

// Errors begin with the path.
absl::StatusOr<ModelFile> MapModelFile(const std::string& path);

// Without links, dots or a relative start.
absl::StatusOr<std::string> RealPath(const std::string& path);

// A number, or a symbol that the user gives a value.
struct Dimension {
  int64_t size = 1;  // For a symbol: the size that the model suggests, or 0.
  std::string symbol;

  bool is_open() const { return !symbol.empty(); }
};

// An input or output, as the model's file has it.
struct DeclaredPort {
  std::string name;
  ScalarType scalar = ScalarType::kFloat32;
  std::vector<Dimension> dimensions;
  bool has_rank = true;
  std::string unsupported_type;  // If this is set, `scalar` means nothing.
  std::string alias;             // Empty, or its name in its function's signature.
  bool is_float64 = false;       // Then `scalar` is float32.
};

struct DeclaredPorts {
  std::vector<DeclaredPort> inputs;
  std::vector<DeclaredPort> outputs;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_MODEL_FILE_H_
