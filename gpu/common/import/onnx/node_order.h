#ifndef INGOT_GPU_COMMON_IMPORT_ONNX_NODE_ORDER_H_
#define INGOT_GPU_COMMON_IMPORT_ONNX_NODE_ORDER_H_

#include "gpu/common/import/onnx/proto.h"

namespace ingot::onnx {

// Puts each node after those whose outputs it reads. The format demands that order, but tools that
// edit a model append their nodes, such as the casts of a conversion to float16.
void SortNodes(ModelProto& model);

}  // namespace ingot::onnx

#endif  // INGOT_GPU_COMMON_IMPORT_ONNX_NODE_ORDER_H_
