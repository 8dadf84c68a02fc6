#ifndef INGOT_GPU_COMMON_IMPORT_ONNX_NODE_ORDER_H_
#define INGOT_GPU_COMMON_IMPORT_ONNX_NODE_ORDER_H_

#include "gpu/common/import/onnx/proto.h"

namespace ingot::onnx {

// Puts each node after those whose outputs it reads. The format demands that order, but tools that
// edit a model append their nodes, such as the casts of a conversion to float16.
void SortNodes(ModelProto& model);

// Drops the nodes of a sorted graph that its outputs do not need, and leaves the other nodes only
// the outputs that are read.
void DropUnneededNodes(GraphProto& graph);

}  // namespace ingot::onnx

#endif  // INGOT_GPU_COMMON_IMPORT_ONNX_NODE_ORDER_H_
