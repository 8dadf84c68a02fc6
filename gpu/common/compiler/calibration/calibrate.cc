#include "gpu/common/compiler/calibration/calibrate.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/parallel.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/compiler/calibration/samples.h"
#include "gpu/common/fusion/estimates.h"
#include "gpu/common/fusion/find_wide_values.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/scalar.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/task/task.h"

namespace ingot::compiler {
namespace {

using Kept = Origin::Kept;

// The errors that well-behaved models have.
constexpr double kUsualHalfError = 5e-3;
constexpr double kUsualInt8Error = 0.02;
constexpr double kUsualInt4Error = 0.1;

constexpr double kHeadroom = 4;  // For inputs that go further than the samples.
constexpr int kMostRuns = 96;    // Of each search. Beyond that, operators are judged in groups.
constexpr int kMostThreads = 8;  // Each holds a run's tensors.
constexpr int kMostNames = 12;
constexpr int kFloatBits = 32;

// Operators, as indices of origins, and the outputs' error if only these lose precision.
struct Group {
  std::set<int> origins;
  double error = 0;
};
using Measure = absl::FunctionRef<absl::StatusOr<double>(const std::set<int>& origins)>;

// Cuts the operators into at most `count` runs of neighbours, and measures each.
absl::StatusOr<std::vector<Group>> Divide(const std::set<int>& origins, int64_t count,
                                          Measure measure) {
  const int64_t length = DivideRoundUp(std::ssize(origins), count);
  std::vector<Group> groups;
  for (const int origin : origins) {
    if (groups.empty() || groups.back().origins.size() == length) groups.emplace_back();
    groups.back().origins.insert(origin);
  }
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(groups.size()),
                              std::min(ProcessorCount(), kMostThreads), [&](int i) {
                                const absl::StatusOr<double> error = measure(groups[i].origins);
                                groups[i].error = error.value_or(0);
                                return error.status();
                              }));
  return groups;
}

// The errors of different operators are independent.
double JointError(const std::vector<Group>& groups) {
  double squares = 0;
  for (const Group& group : groups) squares += group.error * group.error;
  return std::sqrt(squares);
}

std::string NamesOf(const Graph& graph, const std::set<int>& origins) {
  std::vector<std::string> names;
  for (const int origin : origins) {
    if (names.size() < kMostNames) names.push_back(graph.origins[origin].Text());
  }
  const size_t more = origins.size() - names.size();
  return absl::StrCat(absl::StrJoin(names, ", "),
                      more > 0 ? absl::StrCat(" and ", more, " more") : "");
}

bool Matches(absl::string_view pattern, absl::string_view text) {
  const std::vector<absl::string_view> parts = absl::StrSplit(pattern, '*');
  if (parts.size() == 1) return text == pattern;
  if (!absl::ConsumePrefix(&text, parts.front())) return false;
  for (size_t i = 1; i + 1 < parts.size(); ++i) {
    const size_t found = text.find(parts[i]);
    if (found == absl::string_view::npos) return false;
    text.remove_prefix(found + parts[i].size());
  }
  return absl::EndsWith(text, parts.back());
}

// Gives whether any operator matches.
bool KeepNamed(const std::string& pattern, Graph& graph) {
  bool has_matched = false;
  for (Origin& origin : graph.origins) {
    if (!Matches(pattern, origin.name) && origin.kind != pattern) continue;
    origin.kept = Kept::kAll;
    origin.least_weight_bits = kFloatBits;
    has_matched |= !origin.kind.empty();
  }
  return has_matched && !pattern.empty();
}

// The graph as the compiler will see it, as far as precision goes.
absl::StatusOr<Graph> Simplified(Graph graph) {
  for (const auto pass : {FoldConstants, RemoveNoOps, RecognizeComposites}) {
    ASSIGN_OR_RETURN(graph, pass(graph));
  }
  // Else each run would make the deferred ones again.
  for (Node& node : graph.nodes) {
    if (const auto* constant = node.As<op::Constant>())
      node.op = op::Constant{constant->tensor.Loaded()};
  }
  return graph;
}

Tensor RoundedToHalves(const Tensor& tensor) {
  std::vector<float> values(tensor.values<float>().begin(), tensor.values<float>().end());
  for (float& value : values) value = ConvertScalar<float>(ConvertScalar<Half>(value));
  return Tensor::OfFloats(tensor.shape(), std::move(values));
}

class Calibrator {
 public:
  Calibrator(Graph graph, Samples samples, std::vector<float> largest)
      : graph_(std::move(graph)), samples_(std::move(samples)), largest_(std::move(largest)) {}

  const std::vector<Origin>& origins() const { return graph_.origins; }

  absl::StatusOr<std::string> KeepWide() {
    std::set<int> kept;
    for (const auto& [value, origin] : FindRoundings()) {
      if (largest_[value] <= kLargestHalf / kHeadroom) continue;
      Kept& what = graph_.origins[origin].kept;
      what = std::max(what, graph_[value].IsGiven() ? Kept::kAll : Kept::kResults);
      kept.insert(origin);
    }

    const std::multimap<ValueId, int> blamed = FindRoundings();
    const auto measure = [&](const std::set<int>& origins) {
      return samples_.ErrorOf(graph_, /*centers=*/false, [&](ValueId value, Tensor& tensor) {
        const auto [first, end] = blamed.equal_range(value);
        if (std::any_of(first, end, [&](const auto& b) { return origins.contains(b.second); })) {
          tensor = RoundedToHalves(tensor);
        }
      });
    };
    Group narrow;
    for (const auto& [value, origin] : blamed) narrow.origins.insert(origin);
    const std::set<int> all = narrow.origins;
    RETURN_IF_ERROR(DropWorst(measure, narrow));
    for (const int origin : all) {
      if (narrow.origins.contains(origin)) continue;
      graph_.origins[origin].kept = Kept::kAll;
      kept.insert(origin);
    }
    return absl::StrFormat(
        "fp16 changes the samples' outputs by about %.2g, and keeps %s in float32%s%s",
        narrow.error, kept.empty() ? "nothing more" : "these", kept.empty() ? "" : ": ",
        NamesOf(graph_, kept));
  }

  absl::StatusOr<std::string> SpareWeights(int bits) {
    const double usual = bits == 4 ? kUsualInt4Error : kUsualInt8Error;
    std::map<int, std::set<int>> spared;  // By the bits that they get.
    double error = 0;
    // What is spared four bits may need sparing eight. The last turn only measures.
    for (int level = bits;; level = level == 4 ? 8 : kFloatBits) {
      const std::map<ValueId, CompressedInput> compressed = CompressInputs(graph_, bits);
      const auto measure = [&](const std::set<int>& origins) {
        Graph lossy = graph_;
        for (const auto& [user, weights] : compressed) {
          if (!origins.contains(graph_[user].origin)) continue;
          lossy.nodes[graph_[user].inputs[weights.input]].op = weights.quantized;
        }
        return samples_.ErrorOf(lossy, /*centers=*/true);
      };
      std::set<int> all;
      std::set<int> at_level;
      std::map<int, double> elements;
      for (const auto& [user, weights] : compressed) {
        const int origin = graph_[user].origin;
        all.insert(origin);
        if (weights.quantized.bits == level) at_level.insert(origin);
        elements[origin] += static_cast<double>(weights.quantized.codes.size());
      }
      ASSIGN_OR_RETURN(error, measure(all));
      if (error <= usual || level == kFloatBits) break;
      if (at_level.empty()) continue;
      // Eight bits are seldom at fault beside four, and one run tells.
      ASSIGN_OR_RETURN(const double of_level, at_level == all ? error : measure(at_level));
      if (of_level <= usual && level == 8) break;
      ASSIGN_OR_RETURN(std::vector<Group> groups, Divide(at_level, kMostRuns, measure));
      for (const int origin : Sensitive(std::move(groups), elements, usual)) {
        spared[level].erase(origin);
        spared[graph_.origins[origin].least_weight_bits = level == 4 ? 8 : kFloatBits].insert(
            origin);
      }
    }
    std::string note =
        absl::StrFormat("int%d weights change the samples' outputs by %.2g", bits, error);
    for (const auto& [kept_bits, origins] : spared) {
      if (origins.empty()) continue;
      absl::StrAppend(&note, "; these keep ", kept_bits, " bits: ", NamesOf(graph_, origins));
    }
    return note;
  }

 private:
  // What fp16 may round in any plan, with the operators that would have to keep it from that.
  std::multimap<ValueId, int> FindRoundings() const {
    const Widths widths = FindWideValues(graph_);
    std::set<std::pair<ValueId, int>> blamed;
    for (ValueId user = 0; user < graph_.size(); ++user) {
      const Node& node = graph_[user];
      for (int i = 0; i < node.inputs.size(); ++i) {
        const ValueId value = node.inputs[i];
        const Node& input = graph_[value];
        if (input.type.scalar != ScalarType::kFloat32) continue;
        const bool is_factor = node.Is<op::Recurrent>() ? i == op::Recurrent::kWeights
                                                        : i < 2 && DepthOf(graph_, node) > 0;
        const bool is_operand = is_factor && MayRoundOperand(graph_, widths, user, i);
        const bool is_stored =
            !widths[value].is_wide && (input.IsGiven() ? input.IsConstant() && node.Is<op::Gather>()
                                                       : input.origin != node.origin);
        if (is_operand || is_stored)
          blamed.emplace(value, input.IsGiven() ? node.origin : input.origin);
      }
    }
    return {blamed.begin(), blamed.end()};
  }

  // Takes operators out of `narrow`, the worst first, until its error is the usual one.
  static absl::Status DropWorst(Measure measure, Group& narrow) {
    constexpr int kParts = 4;
    ASSIGN_OR_RETURN(narrow.error, measure(narrow.origins));
    std::vector<Group> groups = {narrow};
    int runs = 0;
    while (narrow.error > kUsualHalfError && !groups.empty()) {
      do {
        const auto worst =
            std::max_element(groups.begin(), groups.end(),
                             [](const Group& a, const Group& b) { return a.error < b.error; });
        const Group group = std::move(*worst);
        groups.erase(worst);
        if (group.origins.size() == 1 || runs >= kMostRuns) {
          for (const int origin : group.origins) narrow.origins.erase(origin);
          continue;
        }
        ASSIGN_OR_RETURN(const std::vector<Group> parts, Divide(group.origins, kParts, measure));
        groups.insert(groups.end(), parts.begin(), parts.end());
        runs += kParts;
      } while (JointError(groups) > kUsualHalfError);
      ASSIGN_OR_RETURN(narrow.error, measure(narrow.origins));
      ++runs;
    }
    return absl::OkStatus();
  }

  // Where all weights add to the error alike, sparing some would only undo what was asked for. So
  // this gives those that do harm alone, or far more than the others for their size.
  static std::set<int> Sensitive(std::vector<Group> groups, const std::map<int, double>& elements,
                                 double usual) {
    constexpr double kHarmful = 1.5;
    constexpr double kFarMore = 4;
    const auto density = [&](const Group& group) {
      double size = 0;
      for (const int origin : group.origins) size += elements.at(origin);
      return group.error * group.error / size;
    };
    std::stable_sort(groups.begin(), groups.end(),
                     [&](const Group& a, const Group& b) { return density(a) > density(b); });
    const double median = density(groups[groups.size() / 2]);
    std::set<int> sensitive;
    const auto spare = [&](Group& group) {
      sensitive.insert(group.origins.begin(), group.origins.end());
      group.error = 0;
    };
    for (Group& group : groups) {
      if (group.error > kHarmful * usual) spare(group);
    }
    for (Group& group : groups) {
      if (JointError(groups) > usual && density(group) > kFarMore * median) spare(group);
    }
    return sensitive;
  }

  Graph graph_;
  Samples samples_;
  std::vector<float> largest_;  // Of each value's finite magnitudes.
};

}  // namespace

absl::StatusOr<std::vector<std::string>> Calibrate(Graph& graph, const Target& target,
                                                   const Options& options) {
  std::vector<std::string> notes;
  for (const std::string& pattern : options.keep_fp32) {
    if (KeepNamed(pattern, graph)) continue;
    const std::string text = absl::StrCat("--keep-fp32 \"", pattern, "\" matches no operator");
    if (!target.has_other_functions) {
      return absl::InvalidArgumentError(absl::StrCat(
          text, ". Give a kind, or a name with * for any text; the model has, for one, ",
          graph.origins[graph.origins.size() / 2].Text()));
    }
    notes.push_back(text + " of some function");
  }
  if (target.samples.empty()) return notes;
  if (!options.allow_precision_loss && options.weights == Weights::kKeep) {
    notes.emplace_back("samples change nothing without --precision fp16 or --weights");
    return notes;
  }

  ASSIGN_OR_RETURN(Graph simplified, Simplified(graph));
  std::vector<float> largest(simplified.size());
  const auto observe = [&](ValueId value, const Tensor& tensor) {
    if (tensor.type().scalar != ScalarType::kFloat32 || simplified[value].IsConstant()) return;
    for (const float x : tensor.values<float>()) {
      if (std::isfinite(x)) largest[value] = std::max(largest[value], std::abs(x));
    }
  };
  ASSIGN_OR_RETURN(Samples samples, Samples::Run(simplified, target, options.max_batch, observe));
  if (samples.empty()) {
    notes.emplace_back("no sample has the inputs of some function");
    return notes;
  }
  Calibrator calibrator(std::move(simplified), std::move(samples), std::move(largest));
  if (options.allow_precision_loss) {
    ASSIGN_OR_RETURN(notes.emplace_back(), calibrator.KeepWide());
  }
  if (options.weights != Weights::kKeep) {
    ASSIGN_OR_RETURN(notes.emplace_back(),
                     calibrator.SpareWeights(options.weights == Weights::kInt8 ? 8 : 4));
  }
  graph.origins = calibrator.origins();
  return notes;
}

}  // namespace ingot::compiler
