#include "gpu/common/ir/value_type.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace ingot {
namespace {

template <typename Number>
Shape Numbers(const Sizes& sizes, Number number) {
  Shape shape(sizes.size());
  std::transform(sizes.begin(), sizes.end(), shape.begin(), number);
  return shape;
}

}  // namespace

bool Sizes::is_fixed() const {
  return std::all_of(begin(), end(), [](const Size& size) { return size.is_fixed(); });
}
Shape Sizes::value() const {
  return Numbers(*this, [](const Size& size) { return size.value(); });
}
Shape Sizes::max() const {
  return Numbers(*this, [](const Size& size) { return size.max(); });
}
Shape Sizes::At(const SymbolValues& values) const {
  return Numbers(*this, [&](const Size& size) { return size.At(values); });
}

Size ElementCount(const Sizes& shape) {
  Size count = 1;
  for (const Size& size : shape) count *= size;
  return count;
}

Sizes RowMajorStrides(const Sizes& shape) {
  Sizes strides(shape.size(), 1);
  for (int axis = static_cast<int>(shape.size()) - 1; axis > 0; --axis)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

std::string ShapeText(const Sizes& shape) {
  if (shape.empty()) return "scalar";
  return absl::StrJoin(shape, "x", [](std::string* text, const Size& size) {
    absl::StrAppend(text, size.is_fixed() ? size.Text() : "{" + size.Text() + "}");
  });
}

}  // namespace ingot
