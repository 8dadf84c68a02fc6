#ifndef INGOT_GPU_COMMON_IMPORT_TFLITE_RECURRENT_LOOP_H_
#define INGOT_GPU_COMMON_IMPORT_TFLITE_RECURRENT_LOOP_H_

#include <optional>
#include <vector>

#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/tflite/loop_form.h"
#include "gpu/common/import/tflite/node.h"

namespace ingot::tflite {

// The results of a counted WHILE whose turns are the steps of an LSTM, a GRU or a simple recurrent
// layer, as Keras writes those. Nothing for any other loop.
std::optional<std::vector<lower::Value>> AsRecurrentLayer(Node& loop, LoopForm& form);

}  // namespace ingot::tflite

#endif  // INGOT_GPU_COMMON_IMPORT_TFLITE_RECURRENT_LOOP_H_
