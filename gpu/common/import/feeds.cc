#include "gpu/common/import/feeds.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/import_options.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/type_check.h"

namespace ingot {
namespace {

std::string DimensionsText(const DeclaredPort& input) {
  if (input.dimensions.empty()) return "scalar";
  return absl::StrJoin(input.dimensions, " x ", [](std::string* text, const Dimension& dimension) {
    absl::StrAppend(text, dimension.is_open() ? dimension.symbol : absl::StrCat(dimension.size));
  });
}

absl::Status CheckFits(const DeclaredPort& input, const Shape& shape) {
  const auto fits = [](const Dimension& dimension, int64_t size) {
    return dimension.is_open() ? size >= 0 : size == dimension.size;
  };
  if (std::equal(input.dimensions.begin(), input.dimensions.end(), shape.begin(), shape.end(),
                 fits)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat("input \"", input.name, "\" has the shape ",
                                                 DimensionsText(input), ", which ",
                                                 ShapeText(shape), " does not fit"));
}

// The shape that the options give an input. Sizes that are still open are -1.
absl::StatusOr<Shape> ChooseShape(const DeclaredPort& input, const ImportOptions& options) {
  const std::vector<Dimension>& dimensions = input.dimensions;
  if (!input.has_rank) {
    return absl::UnimplementedError(
        absl::StrCat("input \"", input.name, "\": an unknown rank is not supported"));
  }
  if (dimensions.size() > kMaxModelRank) {
    return absl::UnimplementedError(absl::StrCat("input \"", input.name, "\" has rank ",
                                                 dimensions.size(), "; the limit is ",
                                                 kMaxModelRank));
  }
  Shape shape;
  for (const Dimension& dimension : dimensions) {
    shape.push_back(dimension.is_open() && dimension.size == 0 ? -1 : dimension.size);
  }
  const auto given = options.input_shapes.find(input.name);
  if (given != options.input_shapes.end()) shape = given->second;
  if (options.dynamic_batch && !options.constants.contains(input.name)) {
    if (dimensions.empty() || (!dimensions[0].is_open() && dimensions[0].size != 1)) {
      return absl::FailedPreconditionError(
          absl::StrCat("the batch cannot be dynamic: input \"", input.name, "\" has the shape ",
                       DimensionsText(input), ", whose first axis is neither open nor 1"));
    }
    if (!shape.empty()) shape[0] = 1;
  }
  if (given != options.input_shapes.end()) RETURN_IF_ERROR(CheckFits(input, shape));
  return shape;
}

// A float input rounds; any other takes only what it holds exactly.
absl::StatusOr<Tensor> WithTypeOf(const DeclaredPort& input, const Tensor& value) {
  if (value.type().scalar == input.scalar) return value;
  const Tensor converted = Tensor::OfDoubles({input.scalar, value.shape()}, value.ToDoubles());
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

absl::StatusOr<Feed> ChooseFeed(const DeclaredPort& input, const ImportOptions& options) {
  Feed feed = {.name = input.name, .type = {.scalar = input.scalar}};
  Shape& shape = feed.type.shape;
  ASSIGN_OR_RETURN(shape, ChooseShape(input, options));
  if (const auto given = options.constants.find(input.name); given != options.constants.end()) {
    ASSIGN_OR_RETURN(feed.value, WithTypeOf(input, given->second));
    const Shape own = feed.value->shape();
    if (!options.input_shapes.contains(input.name) && CheckFits(input, own).ok()) shape = own;
    const int64_t count = feed.value->size();
    if (count == 1) {
      feed.value = feed.value->Reshaped({});
    } else if (own == shape ||
               (own.size() == 1 && CheckShape(shape).ok() && count == ElementCount(shape))) {
      feed.value = feed.value->Reshaped(shape);
    } else {
      const bool is_given = options.input_shapes.contains(input.name);
      return absl::InvalidArgumentError(
          absl::StrCat("input \"", input.name, "\" has the shape ",
                       is_given ? ShapeText(shape) : DimensionsText(input), ", which the ",
                       ShapeText(own), " values of --constant do not fit"));
    }
  }
  if (std::find(shape.begin(), shape.end(), -1) == shape.end()) return feed;
  return absl::InvalidArgumentError(
      absl::StrCat("input \"", input.name, "\" has open dimensions (", DimensionsText(input),
                   "); give them with --shape ", input.name, "=",
                   absl::StrReplaceAll(ShapeText(shape), {{"-1", "N"}})));
}

}  // namespace

std::optional<std::vector<Feed>> ChooseFeeds(const std::vector<DeclaredPort>& inputs,
                                             const ImportOptions& options, Refusal& refusal) {
  std::vector<Feed> feeds;
  for (const DeclaredPort& input : inputs) {
    if (!input.unsupported_type.empty()) {
      refusal.Add(
          {}, absl::UnimplementedError(absl::StrCat("input \"", input.name, "\": the type ",
                                                    input.unsupported_type, " is not supported")));
      if (!input.has_rank) continue;
    }
    absl::StatusOr<Feed> feed = ChooseFeed(input, options);
    if (feed.ok()) {
      feeds.push_back(*std::move(feed));
    } else {
      refusal.Add({}, feed.status());
    }
  }
  if (feeds.size() < inputs.size()) return std::nullopt;
  return feeds;
}

}  // namespace ingot
