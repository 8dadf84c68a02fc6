#include "gpu/common/base/tensor_type.h"

#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"

namespace ingot {
namespace {

struct ScalarTraits {
  const char* name;
  int size;
};

// In the order of ScalarType.
constexpr ScalarTraits kTraits[] = {{"float32", 4}, {"float16", 2}, {"int8", 1},
                                    {"uint8", 1},   {"int16", 2},   {"uint16", 2},
                                    {"int32", 4},   {"int64", 8},   {"bool", 1}};

}  // namespace

int SizeOf(ScalarType type) { return kTraits[static_cast<int>(type)].size; }

absl::string_view NameOf(ScalarType type) { return kTraits[static_cast<int>(type)].name; }

int64_t ElementCount(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

Shape RowMajorStrides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (int axis = static_cast<int>(shape.size()) - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

std::string ShapeText(const Shape& shape) {
  return shape.empty() ? "scalar" : absl::StrJoin(shape, "x");
}

std::string RangeText(SizeRange range) {
  return range.min == range.max ? absl::StrCat(range.min)
                                : absl::StrCat(range.min, "..", range.max);
}

std::string RangesText(const std::vector<SizeRange>& ranges) {
  if (ranges.empty()) return ShapeText({});
  return absl::StrJoin(ranges, "x",
                       [](std::string* text, SizeRange range) { *text += RangeText(range); });
}

}  // namespace ingot
