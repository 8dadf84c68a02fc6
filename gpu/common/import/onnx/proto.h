#ifndef INGOT_GPU_COMMON_IMPORT_ONNX_PROTO_H_
#define INGOT_GPU_COMMON_IMPORT_ONNX_PROTO_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

// The parts of ONNX's messages that Ingot reads. Strings and data point into the parsed bytes.
namespace ingot::onnx {

struct TensorProto {
  absl::string_view name;
  std::vector<int64_t> dims;
  int64_t data_type = 0;
  // At most one of these holds the values.
  absl::string_view raw_data;
  std::vector<float> floats;
  std::vector<int64_t> ints;
  std::map<absl::string_view, absl::string_view> external_data;
  bool is_external = false;
};

struct GraphProto;

struct AttributeProto {
  enum Type { kFloat = 1, kInt, kString, kTensor, kGraph, kFloats, kInts, kStrings };

  absl::string_view name;
  absl::string_view reference;  // In a function: the caller's attribute that gives the value.
  int64_t type = 0;
  // A single value is a list of one.
  std::vector<float> floats;
  std::vector<int64_t> ints;
  std::vector<absl::string_view> strings;
  std::vector<TensorProto> tensors;
  std::vector<GraphProto> graphs;
};

struct NodeProto {
  std::vector<absl::string_view> inputs;  // Empty for one that is absent.
  std::vector<absl::string_view> outputs;
  absl::string_view name;
  absl::string_view op_type;
  absl::string_view domain;
  absl::string_view overload;
  std::vector<AttributeProto> attributes;

  // For messages. A node without a name goes by the first output that it has.
  absl::string_view Label() const {
    absl::string_view label = name;
    for (size_t i = 0; i < outputs.size() && label.empty(); ++i) label = outputs[i];
    return label;
  }
};

struct ValueInfoProto {
  struct Dim {
    int64_t value = -1;
    absl::string_view symbol;
  };

  absl::string_view name;
  int64_t data_type = 0;  // Zero for anything but a tensor.
  std::optional<std::vector<Dim>> shape;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
  bool has_sparse_initializers = false;
};

struct FunctionProto {
  absl::string_view name;
  absl::string_view domain;
  absl::string_view overload;
  std::vector<AttributeProto> defaults;
  int64_t opset = 0;
  GraphProto body;
};

struct ModelProto {
  int64_t opset = 0;  // Of the standard domain.
  GraphProto graph;
  std::vector<FunctionProto> functions;
};

inline bool IsStandardDomain(absl::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

absl::StatusOr<ModelProto> ParseModel(absl::Span<const uint8_t> bytes);
absl::StatusOr<TensorProto> ParseTensor(absl::Span<const uint8_t> bytes);

}  // namespace ingot::onnx

#endif  // INGOT_GPU_COMMON_IMPORT_ONNX_PROTO_H_
