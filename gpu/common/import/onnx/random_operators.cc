#include <bit>
#include <cstdint>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/random.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/ir/value_type.h"

// Operators that draw random numbers.
namespace ingot::onnx {
namespace {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

uint32_t SeedOf(Node& node) { return std::bit_cast<uint32_t>(node.Float("seed", 0)); }

Sizes ShapeOf(Node& node) {
  if (node.Has(0)) return node[0].shape();
  node.Require(node.HasAttribute("shape"), "the attribute \"shape\" is missing");
  return node.Ints("shape");
}

Value AsWanted(Node& node, Value floats) {
  const ScalarType type = node.Type("dtype", node.Has(0) ? node[0].scalar() : ScalarType::kFloat32);
  node.Require(IsFloat(type), "the result must have a float type");
  return floats.Cast(type);
}

Results ImportRandomUniform(Node& node) {
  const double low = node.Float("low", 0);
  const double high = node.Float("high", 1);
  return AsWanted(node,
                  RandomUniform(node.graph(), ShapeOf(node), SeedOf(node)) * (high - low) + low);
}

Results ImportRandomNormal(Node& node) {
  const Value drawn = RandomNormal(node.graph(), ShapeOf(node), SeedOf(node));
  return AsWanted(node, drawn * node.Float("scale", 1) + node.Float("mean", 0));
}

Results ImportBernoulli(Node& node) {
  return Less(RandomUniform(node.graph(), node[0].shape(), SeedOf(node)), node[0])
      .Cast(node.Type("dtype", node[0].scalar()));
}

Results ImportMultinomial(Node& node) {
  return Multinomial(node[0], node.Int("sample_size", 1), SeedOf(node))
      .Cast(node.Type("dtype", ScalarType::kInt32));
}

constexpr Operator kOperators[] = {
    {"Bernoulli", ImportBernoulli},         {"Multinomial", ImportMultinomial},
    {"RandomNormal", ImportRandomNormal},   {"RandomNormalLike", ImportRandomNormal},
    {"RandomUniform", ImportRandomUniform}, {"RandomUniformLike", ImportRandomUniform},
};

}  // namespace

absl::Span<const Operator> RandomOperators() { return kOperators; }

}  // namespace ingot::onnx
