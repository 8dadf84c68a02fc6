#ifndef INGOT_GPU_COMMON_IMPORT_SOURCE_MODEL_H_
#define INGOT_GPU_COMMON_IMPORT_SOURCE_MODEL_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/tensor.h"

namespace ingot {

// A model in its own format, all of whose operators are known.
class SourceModel {
 public:
  virtual ~SourceModel() = default;

  virtual absl::StatusOr<std::vector<DeclaredInput>> Inputs() const = 0;
  // Takes a shape for each input, in order.
  virtual absl::StatusOr<Graph> Lower(const std::vector<Shape>& shapes) const = 0;
  virtual absl::StatusOr<std::vector<std::string>> ExternalFiles() const = 0;
};

// A row of the list of supported operators.
struct OperatorSummary {
  std::string name;
  std::string limits;  // What is refused, beyond the rules for all operators.
};

// Collects operators, to name them all in one message.
class UnsupportedOperators {
 public:
  void Add(Origin origin);
  absl::Status status() const;

 private:
  struct Uses {
    std::string first_name;
    int count = 0;
  };

  std::map<std::string, Uses> kinds_;
};

// A tensor over the bytes where they are aligned, or else over a copy.
absl::StatusOr<Tensor> TensorFromBytes(TensorType type, const SharedBytes& bytes);

// Two values to a byte, the low half first. `type.scalar` is int8 or uint8.
absl::StatusOr<Tensor> TensorFromNibbles(TensorType type, absl::Span<const uint8_t> bytes);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_SOURCE_MODEL_H_
