#ifndef INGOT_GPU_COMMON_IMPORT_SOURCE_MODEL_H_
#define INGOT_GPU_COMMON_IMPORT_SOURCE_MODEL_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/value_type.h"

namespace ingot {

// What an input of the model is in one import.
struct Feed {
  std::string name;
  ValueType type;
  std::optional<Tensor> value;  // Makes it a constant. It has the type's shape, or is a scalar.
};

// The symbols in the feeds' shapes, by their ids, which count from 0.
std::vector<Symbol> SymbolsOf(const std::vector<Feed>& feeds);

// What a run's values may decide.
struct FlowOptions {
  bool allows_statements = true;  // With a dynamic batch, each row would need a way of its own.
  int64_t max_computed_size = 0;
};

// A model in its own format.
class SourceModel {
 public:
  virtual ~SourceModel() = default;

  // The keys of a TFLite model's signatures, in order. Other models have one nameless function.
  virtual std::vector<std::string> ListFunctions() const { return {}; }
  // The rest speaks of the function at this place in that list; at first, of the first.
  virtual void ChooseFunction(int /*position*/) {}
  // Whether it has fused recurrent layers, which start each run from zeros until KeepVariables.
  virtual bool HasRecurrentVariables() const { return false; }
  virtual void KeepVariables() {}

  virtual DeclaredPorts Ports() const = 0;
  // Takes a flag for each output. Forgets the others, and the operators that only they need.
  virtual void KeepOutputs(const std::vector<bool>& kept) = 0;
  // Adds what is refused whatever the shapes are, in every branch.
  virtual void FindUnsupported(Refusal& refusal) const = 0;
  // Takes a feed for each input, in order. Fails with `known` and any further causes.
  virtual absl::StatusOr<Graph> Lower(const std::vector<Feed>& feeds, Refusal known) const = 0;
  virtual absl::StatusOr<std::vector<std::string>> ExternalFiles() const = 0;

  FlowOptions flow;  // For Lower.
};

// A row of the list of supported operators.
struct OperatorSummary {
  std::string name;
  std::string limits;  // What is refused, beyond the rules for all operators.
};

// A tensor over the bytes where they are aligned, or else over a copy.
absl::StatusOr<Tensor> TensorFromBytes(TensorType type, const SharedBytes& bytes);

// Two values to a byte, the low half first. `type.scalar` is int8 or uint8.
absl::StatusOr<Tensor> TensorFromNibbles(TensorType type, absl::Span<const uint8_t> bytes);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_SOURCE_MODEL_H_
