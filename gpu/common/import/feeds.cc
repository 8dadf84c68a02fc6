#include "gpu/common/import/feeds.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/import_options.h"
#include "gpu/common/import/input_sizes.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

namespace ingot {
namespace {

// A float input rounds; any other takes only what it holds exactly.
absl::StatusOr<Tensor> WithTypeOf(const DeclaredPort& input, const Tensor& value) {
  if (value.type().scalar == input.scalar) return value;
  const Tensor converted =
      Tensor::OfDoubles({.scalar = input.scalar, .shape = value.shape()}, value.ToDoubles());
  for (int64_t i = 0; i < value.size(); ++i) {
    const double given = value.DoubleAt(i);
    const double held = converted.DoubleAt(i);
    if (IsFloat(input.scalar) ? std::isinf(held) == std::isinf(given) : held == given) continue;
    return absl::InvalidArgumentError(absl::StrCat("input \"", input.name, "\" is ",
                                                   NameOf(input.scalar), ", which cannot hold ",
                                                   given, " from --constant"));
  }
  return converted;
}

// The value in the form that a Feed has it.
absl::StatusOr<Tensor> FitConstant(const DeclaredPort& input, const Sizes& shape,
                                   const Tensor& given) {
  ASSIGN_OR_RETURN(const Tensor value, WithTypeOf(input, given));
  if (value.size() == 1) return value.Reshaped({});
  if (shape == value.shape() || (value.type().rank() == 1 && shape.is_fixed() &&
                                 CheckShape(shape).ok() && ElementCount(shape) == value.size())) {
    return value.Reshaped(shape.value());
  }
  return absl::InvalidArgumentError(
      absl::StrCat("input \"", input.name, "\" has the shape ", ShapeText(shape), ", which the ",
                   ShapeText(value.shape()), " values of --constant do not fit"));
}

}  // namespace

std::optional<std::vector<Feed>> ChooseFeeds(const std::vector<DeclaredPort>& inputs,
                                             const ImportOptions& options, Refusal& refusal) {
  bool ok = true;
  for (const DeclaredPort& input : inputs) {
    if (input.unsupported_type.empty()) continue;
    refusal.Add(
        {}, absl::UnimplementedError(absl::StrCat("input \"", input.name, "\": the type ",
                                                  input.unsupported_type, " is not supported")));
    ok &= input.has_rank;
  }
  const std::optional<std::vector<Sizes>> shapes = ChooseSizes(inputs, options, refusal);
  if (!shapes) return std::nullopt;
  std::vector<Feed> feeds;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Feed& feed = feeds.emplace_back(
        Feed{.name = inputs[i].name, .type = ValueType(inputs[i].scalar, (*shapes)[i])});
    const auto given = options.constants.find(feed.name);
    if (given == options.constants.end()) continue;
    absl::StatusOr<Tensor> value = FitConstant(inputs[i], feed.type.shape, given->second);
    if (value.ok()) {
      feed.value = *std::move(value);
    } else {
      refusal.Add({}, value.status());
      ok = false;
    }
  }
  return ok ? std::optional(std::move(feeds)) : std::nullopt;
}

}  // namespace ingot
