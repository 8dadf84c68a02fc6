#ifndef INGOT_GPU_COMMON_FUSION_ESTIMATES_H_
#define INGOT_GPU_COMMON_FUSION_ESTIMATES_H_

#include <cstdint>
#include <limits>
#include <vector>

#include "gpu/common/ir/graph.h"

// What can be told of a graph's numbers without running it.
namespace ingot {

inline constexpr double kLargestHalf = 65504;
inline constexpr double kLeastNormalHalf = 1.0 / 16384;

struct Estimate {
  // How far it is from the inputs. Once a product has been through an activation function, it
  // carries the rounding errors of a layer.
  enum class Stage { kConstant, kRaw, kFiltered, kActivation };

  // These two are certain.
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
  // The typical magnitude. It is 1 for inputs and layers, unless constants show otherwise.
  double scale = 1;
  double mean = 0;  // Of a constant.
  // Whether it may be large though the model is well scaled, as sums, squares, exponentials,
  // quotients, indices and masks may.
  bool may_be_large = false;
  double summed = 0;  // If it may be large only as a sum of ordinary values: of how many.
  bool is_mean = false;
  bool is_reciprocal = false;
  bool is_sum_of_products = false;  // Of two values, neither of them weights.
  bool is_quantized = false;        // A layer's result that was rounded, and perhaps scaled.
  Stage stage = Stage::kRaw;

  bool is_constant() const { return stage == Stage::kConstant; }
  bool is_number() const { return least == most; }
  bool is_tiny() const { return scale > 0 && scale < kLeastNormalHalf; }
  // Whether float16 holds such values with its usual error.
  bool SuitsHalf() const;
};

// One for each value.
std::vector<Estimate> EstimateValues(const Graph& graph);

// One for each term of a Map, given those of the values before it.
std::vector<Estimate> EstimateTerms(const Node& map, const std::vector<Estimate>& values);

// Whether the term multiplies something by itself, or raises it to a fixed power above 1.
bool IsSquare(const Node& map, const Term& term, const std::vector<Estimate>& terms);

// How many products each element of a MatMul or convolution adds up at most. 0 for other nodes.
int64_t DepthOf(const Graph& graph, const Node& node);

// Whether the node adds up a batch of products, as if they were one with more depth.
bool SumsProducts(const Graph& graph, const Node& node);

// Whether each element of the result is an element of an input.
bool OnlyMoves(const Node& node);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_FUSION_ESTIMATES_H_
