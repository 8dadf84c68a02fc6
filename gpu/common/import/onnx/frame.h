#ifndef INGOT_GPU_COMMON_IMPORT_ONNX_FRAME_H_
#define INGOT_GPU_COMMON_IMPORT_ONNX_FRAME_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/import/onnx/proto.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/graph.h"

// Runs through a model's graph, subgraphs and functions, and lowers each node.
namespace ingot::onnx {

// What each kind of node means in one model.
struct Definitions {
  absl::flat_hash_map<std::string, const Operator*> operators;
  absl::flat_hash_map<std::string, const FunctionProto*> functions;
};

// The key of an operator or function in Definitions.
std::string KindOf(absl::string_view domain, absl::string_view name, absl::string_view overload);
Origin OriginOf(const NodeProto& node);

// `known` has every kind of node that lacks a definition.
absl::StatusOr<Graph> LowerModel(const ModelFile& file, const ModelProto& model,
                                 const Definitions& definitions, const std::vector<Feed>& feeds,
                                 Refusal known, FlowOptions flow);

}  // namespace ingot::onnx

#endif  // INGOT_GPU_COMMON_IMPORT_ONNX_FRAME_H_
