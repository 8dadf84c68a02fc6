#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/control_flow.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/import/onnx/proto.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/value_type.h"

// Classical machine learning: features and decision trees.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

constexpr ScalarType kInt = ScalarType::kInt32;

Results ImportBinarizer(Node& node) {
  return Greater(node[0].Float(), node.Float("threshold", 0)).Cast(node[0].scalar());
}

Results ImportArrayFeatureExtractor(Node& node) {
  return Take(node[0].WithRank(2), node[1].Flatten(), -1);
}

// How often each of the `grams`, which are rows, stands in each row of `x`, `step` apart.
Value CountGrams(Value x, Value grams, int64_t step) {
  const Size length = grams.size(1);
  const Size starts = Size::Max(x.size(1) - (length - 1) * step, 0);
  const Value windows = x.Apply(op::View{.axes = {{.size = x.size(0), .source = 0},
                                                  {.size = starts, .source = 1},
                                                  {},
                                                  {.size = length, .source = 1, .step = step}},
                                         .start = {0, 0}});
  return Sum(Reduce(Equal(windows, grams).Float(), op::Combine::kMin, {3}, false), {1}, false);
}

Results ImportTfIdfVectorizer(Node& node) {
  Lowering& graph = node.graph();
  enum { kCounts, kPresence };
  const int mode = node.Choice("mode", {"TF", "IDF", "TFIDF"});
  if (node.HasAttribute("pool_strings")) return node.Refuse("a pool of strings");
  const Value x = node[0].WithRank(2).Cast(ScalarType::kInt64);
  const Value pool = node.IntegerValue("pool_int64s", AttributeProto::kInts);
  const int64_t skips = std::min(node.Int("max_skip_count"), x.size(1).max());
  const int64_t shortest = node.Int("min_gram_length");
  const int64_t longest = node.Int("max_gram_length");
  Shape starts = node.Ints("ngram_counts");
  starts.push_back(pool.count().value());

  std::vector<Value> counts = {graph.Filled({ScalarType::kFloat32, {x.size(0), 0}}, 0)};
  for (int64_t n = 1; n < starts.size() && graph.ok(); ++n) {
    const int64_t size = starts[n] - starts[n - 1];
    const Value grams = pool.Slice(0, starts[n - 1], size).Reshape({size / n, n});
    Value total = graph.Filled({ScalarType::kFloat32, {x.size(0), size / n}}, 0);
    const int64_t steps = n < shortest || n > longest ? 0 : n == 1 ? 1 : skips + 1;
    for (int64_t step = 1; step <= steps && graph.ok(); ++step)
      total = total + CountGrams(x, grams, step);
    counts.push_back(total);
  }
  const Shape places = node.Ints("ngram_indexes");
  const int64_t width = places.empty() ? 0 : std::ranges::max(places) + 1;
  Value y = graph.Filled({ScalarType::kFloat32, {x.size(0), width}}, 0)
                .Apply(op::Scatter{.axis = 1, .replaces = false},
                       {graph.Integers(places, kInt).WithRank(2), Concat(counts, 1)});
  if (mode == kPresence) y = Min(y, 1);
  const std::vector<float> weights = node.Floats("weights");
  if (mode != kCounts && !weights.empty()) y = y * graph.Floats(weights);
  return node[0].rank() == 1 ? y.Flatten() : y;
}

// The nodes of all trees. A place is a node's number, or minus one minus a leaf's.
class Forest {
 public:
  explicit Forest(Node& node)
      : graph_(node.graph()),
        features_(graph_.Integers(node.Ints("nodes_featureids"), kInt)),
        modes_(node.TensorValue("nodes_modes").Cast(kInt)),
        splits_(node.TensorValue("nodes_splits").Float()),
        takes_missing_(graph_.Integers(
            node.Ints("nodes_missing_value_tracks_true", Shape(features_.count().value())), kInt)),
        if_true_(Places(node, "nodes_truenodeids", "nodes_trueleafs")),
        if_false_(Places(node, "nodes_falsenodeids", "nodes_falseleafs")),
        members_(Members(node)) {}

  // Moves each row of `x` one step down each tree.
  Value Descend(Value x, Value places) const {
    const auto at = [&](Value table) { return Take(table, Max(places, 0), 0); };
    const Value feature = x.Apply(op::Gather{1}, {at(features_)});
    const Value split = at(splits_);
    Value holds =
        Reduce(Equal(at(members_), Unsqueeze(feature, {2})), op::Combine::kMax, {2}, false);
    double mode = 0;
    for (const Value test :
         {LessEqual(feature, split), Less(feature, split), GreaterEqual(feature, split),
          Greater(feature, split), Equal(feature, split), NotEqual(feature, split)}) {
      holds = Select(Equal(at(modes_), mode++), test, holds);
    }
    holds = Select(Map(MapOp::kIsNan, feature), NotEqual(at(takes_missing_), 0), holds);
    return Select(Less(places, 0), places, Select(holds, at(if_true_), at(if_false_)));
  }

 private:
  static constexpr int64_t kIsMember = 6;

  Value Places(Node& node, const char* numbers, const char* are_leaves) const {
    const Value number = graph_.Integers(node.Ints(numbers), kInt);
    return Select(Equal(graph_.Integers(node.Ints(are_leaves), kInt), 0), number, -1 - number);
  }

  // A row for each node, filled up with NaN, which also ends each set in the file.
  Value Members(Node& node) const {
    const std::vector<double> listed = node.HasAttribute("membership_values")
                                           ? node.TensorValue("membership_values").Doubles()
                                           : std::vector<double>();
    std::vector<std::vector<double>> sets;
    size_t width = 1;
    auto next = listed.begin();
    for (const int64_t mode : modes_.Ints()) {
      std::vector<double>& set = sets.emplace_back();
      if (mode != kIsMember) continue;
      const auto end = std::find_if(next, listed.end(), [](double x) { return std::isnan(x); });
      set.assign(next, end);
      next = end == listed.end() ? end : end + 1;
      width = std::max(width, set.size());
    }
    const Shape shape = {std::ssize(sets), static_cast<int64_t>(width)};
    if (!graph_.ReserveTable(ElementCount(shape) * int64_t{sizeof(float)})) return node.Failed();
    std::vector<float> table(ElementCount(shape), NAN);
    for (size_t i = 0; i < sets.size(); ++i) std::ranges::copy(sets[i], &table[i * width]);
    return graph_.Constant(Tensor::OfFloats(shape, std::move(table)));
  }

  Lowering& graph_;
  Value features_;
  Value modes_;
  Value splits_;
  Value takes_missing_;
  Value if_true_;
  Value if_false_;
  Value members_;
};

Results ImportTreeEnsemble(Node& node) {
  Lowering& graph = node.graph();
  node.Ignore("nodes_hitrates");
  const Value x = node[0];
  const Forest forest(node);
  const Value roots = graph.Integers(node.Ints("tree_roots"), kInt);
  const auto descend = [&](const Size& /*turn*/, const Values& places) {
    const Value next = forest.Descend(x, places[0]);
    return Turn{.goes_on = Reduce(GreaterEqual(next, 0), op::Combine::kMax, {0, 1}),
                .carried = {next}};
  };
  const Values ends = Loop(std::nullopt, graph.Filled({ScalarType::kBool, {}}, 1),
                           {roots.Broadcast({x.size(0), roots.count()})}, descend);
  if (ends.empty()) return node.Failed();
  const Value leaves = -1 - ends[0];
  const Value weights = Unsqueeze(Take(node.TensorValue("leaf_weights").Float(), leaves, 0), {2});
  const Value is_for = OneHot(Take(graph.Integers(node.Ints("leaf_targetids"), kInt), leaves, 0),
                              node.Int("n_targets"), -1);

  enum { kMean, kSum, kMin, kMax };
  const int64_t how = node.Int("aggregate_function", kSum);
  const op::Combine combine = how == kMin   ? op::Combine::kMin
                              : how == kMax ? op::Combine::kMax
                                            : op::Combine::kSum;
  const double neutral = op::IdentityOf(combine, ScalarType::kFloat32);
  Value y = Select(Reduce(is_for, op::Combine::kMax, {1}, false),
                   Reduce(Select(is_for, weights, neutral), combine, {1}, false), 0);
  if (how == kMean) y = y / roots.count();

  enum { kNone, kSoftmax, kLogistic };
  const int64_t transform = node.Int("post_transform", kNone);
  if (transform == kSoftmax) return y.Apply(op::Softmax{.axis = 1});
  if (transform == kLogistic) return Sigmoid(y);
  return transform == kNone ? y : node.Refuse("this post_transform");
}

constexpr Operator kOperators[] = {
    {"TfIdfVectorizer", ImportTfIdfVectorizer, "No strings."},
    {"ai.onnx.ml.ArrayFeatureExtractor", ImportArrayFeatureExtractor},
    {"ai.onnx.ml.Binarizer", ImportBinarizer},
    {"ai.onnx.ml.TreeEnsemble", ImportTreeEnsemble, "No `SOFTMAX_ZERO` or `PROBIT`."},
};

}  // namespace

absl::Span<const Operator> ClassicalOperators() { return kOperators; }

}  // namespace ingot::onnx
