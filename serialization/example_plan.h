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

// Its symbols are `rows` in 0..40 and `columns` in 1..9, and a condition holds their product to
// 300. The inputs are "x" of rows x columns, and "bias" of columns + 1. The outputs are "y" of rows
// x columns, and "tail" of columns - 1. Up to 4 rows it launches "few", and above that "many".
Variant SizedExamplePlan(const DeviceInfo& gpu);

// The same ports, but the first word of "x" is the length of "tail", as an int32 of 0..8. A loop
// launches "tail" for one more element in each turn, and nothing writes "y".
Variant SteppedExamplePlan(const DeviceInfo& gpu);

struct SizedExampleRun {
  std::vector<Shape> input_shapes;
  std::vector<float> x;
  std::vector<float> bias;
  std::vector<float> y;
  std::vector<float> tail;
};

SizedExampleRun SizedExample(int rows, int columns);

}  // namespace ingot::plan

#endif  // INGOT_SERIALIZATION_EXAMPLE_PLAN_H_
