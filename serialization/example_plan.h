#ifndef INGOT_SERIALIZATION_EXAMPLE_PLAN_H_
#define INGOT_SERIALIZATION_EXAMPLE_PLAN_H_

#include <vector>

#include "gpu/api/device_info.h"
#include "serialization/plan.h"

// A plan written out in full, to test everything below the compiler without it.
namespace ingot::plan {

inline constexpr int kExampleRow = 8;
inline constexpr int kExampleMaxBatch = 5;

// Maps "x" to "y", rows of kExampleRow floats, through every kind of memory and binding.
Variant ExamplePlan(const DeviceInfo& gpu);

std::vector<float> ExampleInput(int batch, int seed = 0);
std::vector<float> ExampleOutput(const std::vector<float>& input);

}  // namespace ingot::plan

#endif  // INGOT_SERIALIZATION_EXAMPLE_PLAN_H_
