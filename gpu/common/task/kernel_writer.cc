#include "gpu/common/task/kernel_writer.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/task/index.h"
#include "gpu/common/task/kernel.h"

namespace ingot {
namespace {

// OpenCL guarantees only 1,024 bytes of arguments. Further numbers are inlined.
constexpr int kMaxParameters = 96;

// Such numbers come from a kernel's structure and not from its sizes.
constexpr int kLargestStructuralNumber = 6;

bool IsSame(const Resource& a, const Resource& b) {
  if (a.kind != b.kind || a.access != b.access) return false;
  if (a.contents.tensor == Contents::kNoTensor) return a.name == b.name;
  return a.contents.tensor == b.contents.tensor && a.contents.layout == b.contents.layout;
}

}  // namespace

std::string ScalarName(ScalarType scalar) { return IsFloat(scalar) ? "float" : "int"; }
std::string VectorName(ScalarType scalar) { return IsFloat(scalar) ? "vec4" : "ivec4"; }
std::string VectorMaker(ScalarType scalar) { return IsFloat(scalar) ? "VEC4" : "IVEC4"; }

std::string ElementOf(const Resource& buffer, absl::string_view index) {
  return absl::StrCat(buffer.name, "[", index, "]");
}

std::string LiteralText(ScalarType scalar, double value) {
  if (!IsFloat(scalar)) {
    constexpr int32_t kLargest = std::numeric_limits<int32_t>::max();
    // The lowest integer has no literal: its magnitude would overflow.
    if (!(value >= -kLargest)) return absl::StrCat("(-", kLargest, " - 1)");
    const auto integer = static_cast<int32_t>(std::min<double>(value, kLargest));
    return integer < 0 ? absl::StrCat("(", integer, ")") : absl::StrCat(integer);
  }
  const auto single = static_cast<float>(value);
  if (!std::isfinite(single)) return absl::StrCat("AS_FLOAT(", std::bit_cast<int32_t>(single), ")");
  std::string text = absl::StrFormat("%.9g", single);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return std::signbit(single) ? absl::StrCat("(", text, "f)") : text + "f";
}

Resource KernelWriter::Require(Resource resource) {
  for (const Resource& known : kernel_.resources) {
    if (IsSame(known, resource)) return known;
  }
  if (resource.name.empty()) resource.name = absl::StrCat("tensor_", kernel_.resources.size());
  kernel_.resources.push_back(resource);
  return resource;
}

std::string KernelWriter::AddParameter(const Size& value, bool is_learned) {
  kernel_.parameters.push_back(value);
  kernel_.is_learned.push_back(is_learned);
  return dialect_.Parameter(static_cast<int>(kernel_.parameters.size()) - 1);
}

std::string KernelWriter::Int(const Size& value) {
  kernel_.overflows |= value.min() < INT32_MIN || value.max() > INT32_MAX;
  const std::string key = value.Key();
  if (const auto known = ints_.find(key); known != ints_.end()) return known->second;
  if (value.is_fixed() &&
      (inline_parameters_ || std::abs(value.value()) <= kLargestStructuralNumber ||
       kernel_.parameters.size() >= kMaxParameters)) {
    return LiteralText(ScalarType::kInt32, static_cast<double>(value.value()));
  }
  return ints_[key] = AddParameter(value, false);
}

std::string KernelWriter::Float(float value) {
  const bool is_structural =
      value == std::trunc(value) && std::abs(value) <= kLargestStructuralNumber;
  if (inline_parameters_ || is_structural || kernel_.parameters.size() >= kMaxParameters) {
    return LiteralText(ScalarType::kFloat32, value);
  }
  return absl::StrCat("AS_FLOAT(", AddParameter(std::bit_cast<int32_t>(value), true), ")");
}

std::string KernelWriter::Text(const Index& index) {
  CheckRange(index);
  return index.Text([this](const Size& value) { return Int(value); });
}

std::string KernelWriter::Function(absl::string_view result, absl::string_view parameters,
                                   absl::string_view body) {
  const std::string definition = absl::StrCat("(", parameters, ") {\n", body, "}\n");
  std::string& name = definitions_[definition];
  if (name.empty()) {
    name = absl::StrCat("Fused", definitions_.size());
    absl::StrAppend(&kernel_.code, result, " ", name, definition);
  }
  return name;
}

void KernelWriter::Include(absl::string_view source) {
  if (definitions_.emplace(source, "").second) absl::StrAppend(&kernel_.code, source);
}

}  // namespace ingot
