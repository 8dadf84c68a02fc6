#include "gpu/common/import/lower/einsum.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

namespace ingot::lower {
namespace {

// The axes that an ellipsis stands for get the last of these labels.
constexpr absl::string_view kEllipsisLabels = "0123456789:;";
static_assert(kEllipsisLabels.size() == kMaxRank);

// A value with one character for each axis.
struct Labelled {
  Value value;
  std::string labels;

  bool Has(char label) const { return absl::StrContains(labels, label); }
  Size SizeOf(char label) const { return value.size(static_cast<int64_t>(labels.find(label))); }
  Sizes SizesOf(absl::string_view group) const {
    Sizes sizes;
    for (char label : group) sizes.push_back(SizeOf(label));
    return sizes;
  }
};

std::string ExpandEllipsis(absl::string_view term, int rank) {
  const int hidden = std::clamp(rank - (static_cast<int>(term.size()) - 3), 0, kMaxRank);
  return absl::StrReplaceAll(term, {{"...", kEllipsisLabels.substr(kMaxRank - hidden)}});
}

// A view's steps are fixed, so where sizes vary a diagonal is gathered.
Labelled WithoutOneRepeat(const Labelled& x) {
  int first = 0;
  while (x.labels.rfind(x.labels[first]) == first) ++first;
  const auto last = static_cast<int>(x.labels.rfind(x.labels[first]));
  Lowering& graph = x.value.graph();
  graph.RequireEqual(x.value.size(first), x.value.size(last), "a diagonal is not square");
  const Value places = graph.Iota(x.value.size(first)).Along(first, x.value.rank());
  return {.value = x.value.Apply(op::Gather{last}, {places}).At(last, 0),
          .labels = std::string(x.labels).erase(last, 1)};
}

// Gives the axes in the order of `labels`. Axes with one label become their diagonal.
Value Arrange(const Labelled& x, const std::string& labels) {
  if (x.labels == labels || !x.value.graph().ok()) return x.value;
  if (!x.value.shape().is_fixed() && labels.size() < x.labels.size()) {
    return Arrange(WithoutOneRepeat(x), labels);
  }
  const Sizes strides = RowMajorStrides(x.value.shape());
  std::vector<int64_t> order;
  op::View diagonal{.start = {0}};
  for (char label : labels) {
    order.push_back(static_cast<int64_t>(x.labels.find(label)));
    diagonal.axes.push_back({.size = x.SizeOf(label), .source = 0, .step = 0});
    for (int axis = 0; axis < strides.size(); ++axis) {
      if (x.labels[axis] != label) continue;
      x.value.graph().Require(x.value.size(axis) == x.SizeOf(label), "a diagonal is not square");
      if (strides.is_fixed()) diagonal.axes.back().step += strides[axis].value();
    }
  }
  return labels.size() == x.labels.size() ? x.value.Transpose(order)
                                          : x.value.Flatten().Apply(diagonal);
}

// Leaves each label once, and sums over those that are not `needed`.
Labelled Simplify(const Labelled& x, absl::string_view needed) {
  std::string distinct;
  std::string kept;
  std::vector<int64_t> summed;
  for (char label : x.labels) {
    if (absl::StrContains(distinct, label)) continue;
    if (absl::StrContains(needed, label)) {
      kept += label;
    } else {
      summed.push_back(static_cast<int64_t>(distinct.size()));
    }
    distinct += label;
  }
  return {.value = Sum(Arrange(x, distinct), summed, false), .labels = kept};
}

Labelled Contract(const Labelled& a, const Labelled& b, absl::string_view needed) {
  std::string batch, rows, inner, columns;
  for (char label : a.labels) {
    if (!b.Has(label)) {
      rows += label;
    } else if (absl::StrContains(needed, label)) {
      batch += label;
    } else {
      inner += label;
    }
  }
  for (char label : b.labels) {
    if (!a.Has(label)) columns += label;
  }
  const auto matrices = [&](const Labelled& x, const std::string& down, const std::string& across) {
    return Arrange(x, batch + down + across)
        .Reshape(Join(
            {x.SizesOf(batch), {ElementCount(x.SizesOf(down)), ElementCount(x.SizesOf(across))}}));
  };
  const Value left = matrices(a, rows, inner);
  const Value right = matrices(b, inner, columns);
  const Value product = inner.empty() ? left * right : MatMul(left, right);
  const Sizes shape =
      Join({product.sizes(0, product.rank() - 2), a.SizesOf(rows), b.SizesOf(columns)});
  return {.value = product.Reshape(shape), .labels = batch + rows + columns};
}

std::string OutputLabels(const std::vector<std::string>& sides, const std::string& all) {
  std::string hidden;
  for (char label : kEllipsisLabels) {
    if (absl::StrContains(all, label)) hidden += label;
  }
  if (sides.size() == 2) return absl::StrReplaceAll(sides[1], {{"...", hidden}});
  std::string once;
  for (char label : all) {
    if (absl::ascii_isalpha(label) && all.find(label) == all.rfind(label)) once += label;
  }
  std::sort(once.begin(), once.end());
  return hidden + once;
}

}  // namespace

Value Einsum(absl::string_view equation, const std::vector<Value>& operands) {
  Lowering& graph = operands[0].graph();
  const std::string problem =
      absl::StrCat("the equation \"", equation, "\" does not fit the inputs");
  const std::vector<std::string> sides =
      absl::StrSplit(absl::StrReplaceAll(equation, {{" ", ""}}), "->");
  const std::vector<std::string> terms = absl::StrSplit(sides[0], ',');
  if (sides.size() > 2 || terms.size() != operands.size()) return graph.Invalid(problem);
  std::vector<Labelled> factors;
  std::string pending;
  for (int i = 0; i < terms.size(); ++i) {
    factors.push_back(
        {.value = operands[i], .labels = ExpandEllipsis(terms[i], operands[i].rank())});
    if (factors[i].labels.size() != operands[i].rank()) return graph.Invalid(problem);
    pending += factors[i].labels;
  }
  const std::string output = OutputLabels(sides, pending);

  pending.erase(0, factors[0].labels.size());
  Labelled result = Simplify(factors[0], pending + output);
  for (int i = 1; i < factors.size(); ++i) {
    pending.erase(0, factors[i].labels.size());
    const std::string needed = pending + output;
    result = Contract(result, Simplify(factors[i], needed + result.labels), needed);
  }
  if (result.labels.size() != output.size()) return graph.Invalid(problem);
  return Arrange(result, output);
}

}  // namespace ingot::lower
