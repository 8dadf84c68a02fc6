#include "gpu/common/import/onnx/tensors.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/lookalike.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/type_check.h"

namespace ingot::onnx {
namespace {

struct DataType {
  const char* name;
  std::optional<ScalarType> scalar;
};

// In the order of TensorProto::data_type.
constexpr DataType kDataTypes[] = {{"sequence, map or optional"},
                                   {"float32", ScalarType::kFloat32},
                                   {"uint8", ScalarType::kUint8},
                                   {"int8", ScalarType::kInt8},
                                   {"uint16", ScalarType::kUint16},
                                   {"int16", ScalarType::kInt16},
                                   {"int32", ScalarType::kInt32},
                                   {"int64", ScalarType::kInt64},
                                   {"string"},
                                   {"bool", ScalarType::kBool},
                                   {"float16", ScalarType::kFloat16},
                                   {"float64", ScalarType::kFloat32},
                                   {"uint32"},
                                   {"uint64"},
                                   {"complex64"},
                                   {"complex128"},
                                   {"bfloat16"},
                                   {"float8e4m3fn"},
                                   {"float8e4m3fnuz"},
                                   {"float8e5m2"},
                                   {"float8e5m2fnuz"},
                                   {"uint4"},
                                   {"int4"},
                                   {"float4e2m1"}};

absl::string_view Entry(const TensorProto& tensor, absl::string_view key,
                        absl::string_view absent) {
  const auto found = tensor.external_data.find(key);
  return found == tensor.external_data.end() ? absent : found->second;
}

bool IsWithin(const std::string& path, const std::string& folder) {
  return !folder.empty() && (folder == "/" || absl::StartsWith(path, folder + "/"));
}

// Packed integers keep their bit patterns: float16 in 16 bits, and two four-bit values in 8.
SharedBytes PackTypedValues(const TensorProto& tensor, ScalarType scalar) {
  if (scalar == ScalarType::kFloat32) return SharedBytes::Own(tensor.floats);
  const ScalarType stored = scalar == ScalarType::kFloat16 ? ScalarType::kUint16 : scalar;
  return Tensor::OfInt64s({.scalar = stored, .shape = {static_cast<int64_t>(tensor.ints.size())}},
                          tensor.ints)
      .bytes();
}

}  // namespace

std::string TypeName(int64_t data_type) {
  const bool known = data_type >= 0 && data_type < std::size(kDataTypes);
  return known ? kDataTypes[data_type].name : absl::StrCat(data_type);
}

absl::StatusOr<ScalarType> ScalarTypeOf(int64_t data_type) {
  const bool known = data_type >= 0 && data_type < std::size(kDataTypes);
  if (known && kDataTypes[data_type].scalar) return *kDataTypes[data_type].scalar;
  return absl::UnimplementedError(
      absl::StrCat("the type ", TypeName(data_type), " is not supported"));
}

absl::StatusOr<std::string> TensorReader::ExternalPath(const TensorProto& tensor) const {
  const absl::string_view location = Entry(tensor, "location", "");
  const absl::Status outside = absl::InvalidArgumentError(
      absl::StrCat("the external data \"", location, "\" is not a file in the model's own folder"));
  const std::vector<absl::string_view> parts = absl::StrSplit(location, '/');
  if (parts[0].empty() || absl::StrContains(location, '\0') ||
      std::find(parts.begin(), parts.end(), "..") != parts.end()) {
    return outside;
  }
  if (file_.folder.empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the weights are in the file \"", location, "\", so the model must be opened by its path"));
  }
  // In Hugging Face's cache, the model and its weights are both links into one other folder.
  std::string path = absl::StrCat(file_.folder, "/", location);
  if (!RealPath(path).ok() && !file_.real_folder.empty()) {
    std::string beside_target = absl::StrCat(file_.real_folder, "/", location);
    if (RealPath(beside_target).ok()) path = std::move(beside_target);
  }
  ASSIGN_OR_RETURN(const std::string real_path, RealPath(path));
  ASSIGN_OR_RETURN(const std::string folder, RealPath(file_.folder));
  if (!IsWithin(real_path, folder) && !IsWithin(real_path, file_.real_folder)) return outside;
  return path;
}

absl::StatusOr<SharedBytes> TensorReader::BytesOf(const TensorProto& tensor, size_t expected_size) {
  if (!tensor.is_external) {
    const auto* data = reinterpret_cast<const uint8_t*>(tensor.raw_data.data());
    return file_.bytes.Part(data - file_.bytes.data(), tensor.raw_data.size());
  }
  ASSIGN_OR_RETURN(const std::string path, ExternalPath(tensor));
  if (!mapped_.contains(path)) {
    ASSIGN_OR_RETURN(mapped_[path], MapFile(path));
  }
  const SharedBytes& bytes = mapped_[path];
  uint64_t offset = 0;
  uint64_t length = 0;
  if (!absl::SimpleAtoi(Entry(tensor, "offset", "0"), &offset) ||
      !absl::SimpleAtoi(Entry(tensor, "length", absl::StrCat(expected_size)), &length) ||
      offset > bytes.size() || length > bytes.size() - offset) {
    const std::string name = NameLookalike(bytes.span());
    return absl::InvalidArgumentError(absl::StrCat("the data lies past the end of ", path, ": ",
                                                   name.empty() ? "it may be cut short" : name));
  }
  return bytes.Part(offset, length);
}

absl::StatusOr<Tensor> TensorReader::ReadFloat64(const TensorProto& tensor) {
  const TensorType type{.scalar = ScalarType::kFloat32, .shape = tensor.dims};
  if (!tensor.is_external && tensor.raw_data.empty()) {
    return TensorFromBytes(type, SharedBytes::Own(tensor.floats));
  }
  RETURN_IF_ERROR(CheckShape(type.shape));
  ASSIGN_OR_RETURN(const SharedBytes bytes,
                   BytesOf(tensor, ElementCount(type.shape) * sizeof(double)));
  // An int64 is as wide, so this checks the size and aligns the bytes.
  ASSIGN_OR_RETURN(const Tensor words, TensorFromBytes({ScalarType::kInt64, type.shape}, bytes));
  std::vector<double> values;
  for (const int64_t word : words.values<int64_t>()) values.push_back(std::bit_cast<double>(word));
  return Tensor::OfDoubles(type, values);
}

absl::StatusOr<Tensor> TensorReader::ReadValues(const TensorProto& tensor) {
  if (tensor.data_type == kFloat64) return ReadFloat64(tensor);
  const bool nibbles = IsFourBits(tensor.data_type);
  TensorType type{.scalar = tensor.data_type == kInt4 ? ScalarType::kInt8 : ScalarType::kUint8,
                  .shape = tensor.dims};
  if (!nibbles) {
    ASSIGN_OR_RETURN(type.scalar, ScalarTypeOf(tensor.data_type));
  }
  RETURN_IF_ERROR(CheckShape(type.shape));
  SharedBytes bytes = PackTypedValues(tensor, type.scalar);
  if (tensor.is_external || !tensor.raw_data.empty()) {
    ASSIGN_OR_RETURN(bytes, BytesOf(tensor, DivideRoundUp(type.bytes(), nibbles ? 2 : 1)));
  }
  return nibbles ? TensorFromNibbles(type, bytes.span()) : TensorFromBytes(type, bytes);
}

absl::StatusOr<Tensor> TensorReader::Read(const TensorProto& tensor) {
  absl::StatusOr<Tensor> result = ReadValues(tensor);
  if (result.ok() || tensor.name.empty()) return result;
  return absl::Status(result.status().code(),
                      absl::StrCat("tensor \"", tensor.name, "\": ", result.status().message()));
}

}  // namespace ingot::onnx
