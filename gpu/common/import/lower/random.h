#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_RANDOM_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_RANDOM_H_

#include <cstdint>

#include "absl/status/status.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

// Random numbers from Threefry-2x32 with 20 rounds (Salmon and others, 2011). Its key is the seed
// and the operator's place in the model and in its loops; its counter is the element's position and
// the run's number. All that is exact integer arithmetic, so every device draws the same bits.
namespace ingot::lower {

// A model that draws takes this hidden input, after its own. CountRuns then makes it state.
Feed RunCounter();
absl::Status CountRuns(Graph& graph);

// Multiples of 2^-24 in [0, 1), and numbers of mean 0 and variance 1.
Value RandomUniform(Lowering& graph, const Sizes& shape, uint32_t seed);
Value RandomNormal(Lowering& graph, const Sizes& shape, uint32_t seed);
// For each row of unnormalized log-probabilities, `count` int32 classes.
Value Multinomial(Value logits, const Size& count, uint32_t seed);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_RANDOM_H_
