#include "tools/cli/npy.h"

#include <fp16.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr absl::string_view kMagic = "\x93NUMPY";

struct Array {
  char kind = 'f';  // 'f', 'i', 'u' or 'b'.
  int element_bytes = 4;
  bool is_big_endian = false;
  bool is_column_major = false;
  Shape shape;
  absl::string_view data;
};

char KindOf(ScalarType scalar) { return NameOf(scalar)[0]; }

absl::Status Damaged(absl::string_view cause) {
  return absl::InvalidArgumentError(
      absl::StrCat("the .npy file is damaged: ", cause, ". Save it again with numpy.save."));
}

// What follows `key` and its colon in the header, which is a Python dictionary.
absl::string_view ValueOf(absl::string_view header, absl::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  return colon == header.npos ? "" : absl::StripLeadingAsciiWhitespace(header.substr(colon + 1));
}

absl::Status ParseElementType(absl::string_view value, Array& array) {
  // As in '<f4'.
  if (value.size() >= 5 && value[4] == value[0] && absl::StrContains("<>|=", value[1])) {
    const absl::string_view code = value.substr(2, 2);
    for (absl::string_view known : absl::StrSplit("f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 b1", ' ')) {
      if (code != known) continue;
      array.is_big_endian = value[1] == '>';
      array.kind = code[0];
      array.element_bytes = code[1] - '0';
      return absl::OkStatus();
    }
  }
  if (value.empty()) return Damaged("its header gives no type");
  return absl::InvalidArgumentError(
      absl::StrCat("the array's type, ", value.substr(0, std::min<size_t>(value.find(','), 20)),
                   ", is not a float, an integer or a bool. Convert it with astype."));
}

absl::Status ParseShape(absl::string_view value, Array& array) {
  if (!absl::ConsumePrefix(&value, "(") || !absl::StrContains(value, ')')) {
    return Damaged("its header gives no shape");
  }
  int64_t bytes = array.element_bytes;
  for (absl::string_view text :
       absl::StrSplit(value.substr(0, value.find(')')), ',', absl::SkipWhitespace())) {
    int64_t size = 0;
    // Python 2 wrote 3L.
    if (!absl::SimpleAtoi(absl::StripSuffix(text, "L"), &size) || size < 0 ||
        __builtin_mul_overflow(bytes, size, &bytes)) {
      return Damaged("its shape is impossible");
    }
    array.shape.push_back(size);
  }
  if (array.data.size() < bytes) {
    return Damaged(absl::StrCat("it has ", array.data.size(), " of the ", bytes,
                                " bytes that its shape needs"));
  }
  array.data = array.data.substr(0, bytes);
  return absl::OkStatus();
}

absl::StatusOr<Array> Parse(absl::string_view file) {
  if (!absl::ConsumePrefix(&file, kMagic) || file.size() < 6) return Damaged("it is cut short");
  const int version = file[0];
  if (version < 1 || version > 3) return Damaged("its version is not 1, 2 or 3");
  const int length_bytes = version == 1 ? 2 : 4;
  uint32_t header_bytes = 0;
  std::memcpy(&header_bytes, file.data() + 2, length_bytes);
  file.remove_prefix(2 + length_bytes);
  if (file.size() < header_bytes) return Damaged("it is cut short");

  const absl::string_view header = file.substr(0, header_bytes);
  Array array = {.is_column_major = absl::StartsWith(ValueOf(header, "fortran_order"), "True"),
                 .data = file.substr(header_bytes)};
  RETURN_IF_ERROR(ParseElementType(ValueOf(header, "descr"), array));
  RETURN_IF_ERROR(ParseShape(ValueOf(header, "shape"), array));
  return array;
}

// The elements in row-major order and the host's byte order.
std::vector<uint8_t> HostBytes(const Array& array) {
  std::vector<uint8_t> bytes(array.data.begin(), array.data.end());
  if (bytes.empty() || (!array.is_column_major && !array.is_big_endian)) return bytes;
  const Shape strides = RowMajorStrides(array.shape);
  const int size = array.element_bytes;
  for (int64_t stored = 0; stored < bytes.size() / size; ++stored) {
    int64_t index = stored;
    if (array.is_column_major) {
      index = 0;
      for (int64_t axis = 0, rest = stored; axis < strides.size(); rest /= array.shape[axis++]) {
        index += rest % array.shape[axis] * strides[axis];
      }
    }
    uint8_t* element = &bytes[index * size];
    std::memcpy(element, &array.data[stored * size], size);
    if (array.is_big_endian) std::reverse(element, element + size);
  }
  return bytes;
}

double ElementAt(const Array& array, const uint8_t* element) {
  uint64_t bits = 0;
  std::memcpy(&bits, element, array.element_bytes);
  const int spare_bits = 64 - 8 * array.element_bytes;
  if (array.kind == 'i') return static_cast<int64_t>(bits << spare_bits) >> spare_bits;
  if (array.kind != 'f') return static_cast<double>(bits);
  if (array.element_bytes == 2) return fp16_ieee_to_fp32_value(bits);
  if (array.element_bytes == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return std::bit_cast<double>(bits);
}

}  // namespace

bool IsNpy(absl::Span<const uint8_t> file) { return absl::StartsWith(AsText(file), kMagic); }

absl::StatusOr<Tensor> DecodeNpy(absl::Span<const uint8_t> file, ScalarType scalar) {
  ASSIGN_OR_RETURN(const Array array, Parse(AsText(file)));
  // Between floats and integers lies a scale, which only the user knows.
  if ((array.kind == 'f') != IsFloat(scalar)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the array holds ", array.kind == 'f' ? "floats" : "integers", ", not ", NameOf(scalar),
        ". Scale it as the model expects, and convert it with astype."));
  }
  const TensorType type = {.scalar = scalar, .shape = array.shape};
  std::vector<uint8_t> bytes = HostBytes(array);
  if (array.kind == KindOf(scalar) && array.element_bytes == SizeOf(scalar)) {
    return Tensor(type, SharedBytes::Own(std::move(bytes)));
  }

  std::vector<double> values(bytes.size() / array.element_bytes);
  for (int64_t index = 0; index < values.size(); ++index) {
    values[index] = ElementAt(array, &bytes[index * array.element_bytes]);
  }
  Tensor tensor = Tensor::OfDoubles(type, values);
  for (int64_t index = 0; index < values.size(); ++index) {
    const double value = values[index];
    const double kept = tensor.DoubleAt(index);
    if (IsFloat(scalar) ? std::isfinite(value) && !std::isfinite(kept) : kept != value) {
      return absl::InvalidArgumentError(
          absl::StrCat("element ", index, " is ", value, ", which does not fit ", NameOf(scalar)));
    }
  }
  return tensor;
}

std::string EncodeNpy(const Tensor& tensor, bool as_float64) {
  const ScalarType scalar = tensor.type().scalar;
  const SharedBytes data = as_float64 ? SharedBytes::Own(tensor.ToDoubles()) : tensor.bytes();
  std::string header = absl::StrCat(
      "{'descr': '", SizeOf(scalar) == 1 ? "|" : "<", std::string(1, KindOf(scalar)),
      as_float64 ? 8 : SizeOf(scalar), "', 'fortran_order': False, 'shape': (",
      absl::StrJoin(tensor.shape(), ", "), tensor.type().rank() == 1 ? "," : "", "), }");
  // The data starts at a multiple of 64 bytes, after a line feed.
  constexpr int kPreambleBytes = 10;
  header.resize(RoundUp(kPreambleBytes + header.size() + 1, 64) - kPreambleBytes, ' ');
  header.back() = '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(header.size()),
                                          static_cast<char>(header.size() >> 8)};
  return absl::StrCat(kMagic, version_and_length, header, AsText(data.span()));
}

}  // namespace ingot::cli
