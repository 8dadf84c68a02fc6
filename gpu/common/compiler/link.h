#ifndef INGOT_GPU_COMMON_COMPILER_LINK_H_
#define INGOT_GPU_COMMON_COMPILER_LINK_H_

#include <vector>

#include "gpu/common/ir/graph.h"
#include "gpu/common/schedule/blocks.h"
#include "gpu/common/schedule/size_classes.h"
#include "serialization/plan.h"

// Makes one plan of several. They share the programs and constants that are equal, and their
// arenas. A ConstantPool has completed them.
namespace ingot::compiler {

// Takes plans of one task graph, one for each class, and gives one that runs the dispatches of
// whichever class its sizes belong to.
plan::Variant LinkAlternatives(std::vector<plan::Variant> plans,
                               const std::vector<SizeClass>& classes);

// Takes a plan for each of the graph's blocks, and gives one whose steps do what its statements do.
plan::Variant LinkBlocks(const Graph& graph, const std::vector<Block>& blocks,
                         std::vector<plan::Variant> plans);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_LINK_H_
