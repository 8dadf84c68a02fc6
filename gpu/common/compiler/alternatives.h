#ifndef INGOT_GPU_COMMON_COMPILER_ALTERNATIVES_H_
#define INGOT_GPU_COMMON_COMPILER_ALTERNATIVES_H_

#include <vector>

#include "gpu/common/schedule/size_classes.h"
#include "serialization/plan.h"

namespace ingot::compiler {

// Joins plans of one task graph, one for each class, into a plan that runs the dispatches of
// whichever class its sizes belong to. They share all memories and programs that are equal.
plan::Variant JoinAlternatives(std::vector<plan::Variant> plans,
                               const std::vector<SizeClass>& classes);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_ALTERNATIVES_H_
