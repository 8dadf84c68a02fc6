#ifndef INGOT_GPU_COMMON_IMPORT_IMPORT_OPTIONS_H_
#define INGOT_GPU_COMMON_IMPORT_IMPORT_OPTIONS_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/tensor.h"

namespace ingot {

struct ImportOptions {
  std::map<std::string, Shape> input_shapes;  // By name. Gives open dimensions their values.

  // Sizes that each run chooses: for every axis with a symbol, or for each axis of an input. A
  // symbol such as `past + new` follows from its parts unless it is given itself. Axis 2 of the
  // input x, if it has no symbol, is `x.axis2`. What is given for an input overrides `dims`.
  std::map<std::string, SizeRange> dims;
  std::map<std::string, std::vector<SizeRange>> input_ranges;

  // Unless it is 0, the graph is made for a batch of one, and will run once for each row of a batch
  // up to this. Importing fails, naming the operator, where that is not what the model means.
  int max_batch = 0;

  // By name: inputs that have these values, and so are no inputs of the graph. A value may have any
  // type whose numbers the input can hold. Where its shape does not fit, one number fills the
  // input, and a list gives the elements in order.
  std::map<std::string, Tensor> constants;

  // The outputs to keep, which stay in the model's order; none for all. Operators that only the
  // others need are not looked at.
  std::vector<std::string> outputs;

  // The function to import: a TFLite signature's key. Empty for the first.
  std::string function;

  // Outputs that become state, and the inputs that they feed. A `*` is the same text on both sides.
  std::map<std::string, std::string> state;
  // Whether TFLite's fused recurrent layers keep their state between runs.
  bool keeps_variables = false;

  // The bound on a size that depends on values, where its operator gives none. 0 refuses such.
  int64_t max_computed_size = 0;

  // Outputs that keep only the last place along their last axis that follows the inputs' sizes.
  std::vector<std::string> keep_last;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_IMPORT_OPTIONS_H_
