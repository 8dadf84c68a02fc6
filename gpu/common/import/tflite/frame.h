#ifndef INGOT_GPU_COMMON_IMPORT_TFLITE_FRAME_H_
#define INGOT_GPU_COMMON_IMPORT_TFLITE_FRAME_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "flatbuffers/flatbuffers.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite/tensors.h"
#include "gpu/common/ir/graph.h"

// Runs through a model's subgraphs, lowers each operator, and quantizes its results.
namespace ingot::tflite {

// The index of an optional tensor that is left out.
inline constexpr int kAbsent = -1;

// An entry of the file's list of operator codes.
struct Kind {
  std::string name;
  const Operator* supported = nullptr;
};

// A verified file, whose operators name codes and tensors that exist. Supported ones have outputs.
struct File {
  SharedBytes bytes;
  std::vector<Kind> kinds;
  // Of the main subgraph: the operators to run, and the positions of the outputs to give.
  std::vector<const schema::Operator*> operators;
  std::vector<int> outputs;

  const schema::Model& model() const { return *schema::GetModel(bytes.data()); }
  const schema::Subgraph& main() const { return *model().subgraphs()->Get(0); }

  // Operators have no names of their own.
  Origin OriginOf(const schema::Subgraph& subgraph, const schema::Operator& op) const {
    Origin origin = {.kind = kinds[op.code()].name};
    if (flatbuffers::VectorLength(op.outputs()) > 0) {
      origin.name = NameOf(*subgraph.tensors()->Get(op.outputs()->Get(0)));
    }
    return origin;
  }
};

// Of an operator's or a subgraph's inputs and outputs.
template <typename Table>
int64_t BytesOfLists(const Table& table) {
  return kBytesPerListEntry * static_cast<int64_t>(flatbuffers::VectorLength(table.inputs()) +
                                                   flatbuffers::VectorLength(table.outputs()));
}

// Inputs are chosen by name, and a stripped model has none.
std::string PortName(const schema::Tensor& tensor, absl::string_view role, size_t position);

// Takes a feed for each input, in order. `known` has every operator that is not supported.
absl::StatusOr<Graph> LowerModel(const File& file, const std::vector<Feed>& feeds, Refusal known);

}  // namespace ingot::tflite

#endif  // INGOT_GPU_COMMON_IMPORT_TFLITE_FRAME_H_
