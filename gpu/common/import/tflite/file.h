#ifndef INGOT_GPU_COMMON_IMPORT_TFLITE_FILE_H_
#define INGOT_GPU_COMMON_IMPORT_TFLITE_FILE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "flatbuffers/flatbuffers.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/ir/graph.h"

// The structure of a TFLite file: its functions, and what their operators lead to.
namespace ingot::tflite {

// The index of an optional tensor that is left out.
inline constexpr int kAbsent = -1;

struct Operator;

// An entry of the file's list of operator codes.
struct Kind {
  schema::Builtin code = schema::Builtin::CUSTOM;
  std::string name;
  const Operator* supported = nullptr;
};

// A signature, or the first subgraph of a model that has none.
struct Function {
  const schema::Subgraph* subgraph = nullptr;
  const schema::Signature* signature = nullptr;

  DeclaredPorts Ports() const;
};

// An operator, and the subgraph whose tensors it names.
struct Placed {
  const schema::Subgraph* subgraph = nullptr;
  const schema::Operator* op = nullptr;
};

// A verified file, whose operators and signatures name only what exists.
struct File {
  SharedBytes bytes;
  std::vector<Kind> kinds;
  std::vector<Function> functions;

  const schema::Model& model() const { return *schema::GetModel(bytes.data()); }
  schema::Builtin CodeOf(const schema::Operator& op) const { return kinds[op.code()].code; }
  // Operators have no names of their own.
  Origin OriginOf(const schema::Subgraph& subgraph, const schema::Operator& op) const;
  // These operators, and those of the subgraphs that they lead to. CALL_ONCE leads to its own only
  // `with_initializers`.
  std::vector<Placed> Reached(std::vector<Placed> operators, bool with_initializers = false) const;
};

std::vector<Placed> OperatorsOf(const schema::Subgraph& subgraph);

// `resolve` finds an operator code's row in the tables.
absl::StatusOr<File> ReadFile(const SharedBytes& bytes,
                              Kind (*resolve)(const schema::OperatorCode&));

// Of an operator's or a subgraph's inputs and outputs.
template <typename Table>
int64_t BytesOfLists(const Table& table) {
  return kBytesPerListEntry * static_cast<int64_t>(flatbuffers::VectorLength(table.inputs()) +
                                                   flatbuffers::VectorLength(table.outputs()));
}

}  // namespace ingot::tflite

#endif  // INGOT_GPU_COMMON_IMPORT_TFLITE_FILE_H_
