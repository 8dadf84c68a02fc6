#include "gpu/common/import/tflite/tensors.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/type_check.h"

namespace ingot::tflite {
namespace {

absl::Status Damaged(const schema::Tensor& tensor, absl::string_view problem) {
  return absl::InvalidArgumentError(absl::StrCat("tensor \"", NameOf(tensor), "\" ", problem));
}

// The verifier holds a list only to the alignment of its length, which has four bytes.
std::vector<int64_t> ReadUnaligned(const flatbuffers::Vector<int64_t>* list) {
  std::vector<int64_t> values(flatbuffers::VectorLength(list));
  if (!values.empty()) std::memcpy(values.data(), list->Data(), values.size() * sizeof(int64_t));
  return values;
}

std::vector<int64_t> ReadIndices(schema::IndexList type, const void* list) {
  if (list == nullptr) return {};
  switch (type) {
    case schema::IndexList::Int32List:
      return ToVector(static_cast<const schema::Int32List*>(list)->values());
    case schema::IndexList::Uint16List:
      return ToVector(static_cast<const schema::Uint16List*>(list)->values());
    case schema::IndexList::Uint8List:
      return ToVector(static_cast<const schema::Uint8List*>(list)->values());
    default:
      return {};
  }
}

// The size of each axis of a sparse tensor's tree, and its stride in the dense tensor.
struct TreeAxes {
  Shape sizes;
  Shape strides;
};

std::optional<TreeAxes> SplitIntoBlocks(const schema::Sparsity& sparsity, const Shape& shape) {
  const std::vector<int64_t> order = ToVector(sparsity.order());
  const std::vector<int64_t> block_axes = ToVector(sparsity.block_axes());
  if (block_axes.size() > shape.size()) return std::nullopt;
  TreeAxes axes{.sizes = shape, .strides = RowMajorStrides(shape)};
  for (int64_t axis : block_axes) {
    const auto position = std::find(order.begin(), order.end(), axes.sizes.size()) - order.begin();
    const schema::SparseLevel* level = Find(sparsity.levels(), position);
    if (!level || level->dense_size() <= 0 || axis < 0 || axis >= shape.size()) return std::nullopt;
    const int64_t block = level->dense_size();
    if (block > axes.sizes[axis] || axes.sizes[axis] % block != 0) return std::nullopt;
    axes.sizes.push_back(block);
    axes.strides.push_back(axes.strides[axis]);
    axes.sizes[axis] /= block;
    axes.strides[axis] *= block;
  }
  std::vector<int64_t> all(axes.sizes.size());
  std::iota(all.begin(), all.end(), 0);
  if (!std::is_permutation(order.begin(), order.end(), all.begin(), all.end())) return std::nullopt;
  return axes;
}

// Goes down one level of the tree: gives the dense positions of the children of `parents`.
std::optional<std::vector<int64_t>> Descend(const std::vector<int64_t>& parents,
                                            const schema::SparseLevel& level, int64_t size,
                                            int64_t stride) {
  std::vector<int64_t> children;
  if (!level.compressed()) {
    for (int64_t parent : parents) {
      for (int64_t i = 0; i < size; ++i) children.push_back(parent + i * stride);
    }
    return children;
  }
  const std::vector<int64_t> segments = ReadIndices(level.segments_type(), level.segments());
  const std::vector<int64_t> indices = ReadIndices(level.indices_type(), level.indices());
  if (segments.size() != parents.size() + 1) return std::nullopt;
  for (size_t parent = 0; parent < parents.size(); ++parent) {
    const int64_t first = segments[parent];
    const int64_t end = segments[parent + 1];
    if (first < 0 || end < first || end > indices.size() || end - first > size) return std::nullopt;
    for (int64_t i = first; i < end; ++i) {
      if (indices[i] < 0 || indices[i] >= size) return std::nullopt;
      children.push_back(parents[parent] + indices[i] * stride);
    }
  }
  return children;
}

absl::StatusOr<Tensor> Densify(const schema::Tensor& tensor, const TensorType& type,
                               const SharedBytes& values, size_t file_bytes) {
  const absl::Status damaged = Damaged(tensor, "has a damaged sparse layout");
  RETURN_IF_ERROR(CheckShape(type.shape));
  const schema::Sparsity& sparsity = *tensor.sparsity();
  const std::optional<TreeAxes> axes = SplitIntoBlocks(sparsity, type.shape);
  if (!axes) return damaged;
  std::optional<std::vector<int64_t>> positions = std::vector<int64_t>{0};
  for (int depth = 0; depth < axes->sizes.size(); ++depth) {
    const schema::SparseLevel* level = Find(sparsity.levels(), depth);
    const int axis = sparsity.order()->Get(depth);
    if (!level || (!level->compressed() && level->dense_size() != axes->sizes[axis]))
      return damaged;
    // Each child of a dense level has a value or a segment in the file.
    if (!level->compressed() && positions->size() * axes->sizes[axis] > file_bytes) return damaged;
    positions = Descend(*positions, *level, axes->sizes[axis], axes->strides[axis]);
    if (!positions) return damaged;
  }
  const size_t width = SizeOf(type.scalar);
  if (positions->size() * width != values.size()) return damaged;
  std::vector<uint8_t> dense(type.bytes());
  for (size_t i = 0; i < positions->size(); ++i) {
    std::memcpy(&dense[(*positions)[i] * width], values.data() + i * width, width);
  }
  return Tensor(type, SharedBytes::Own(std::move(dense)));
}

absl::StatusOr<SharedBytes> BytesOf(const SharedBytes& file, const schema::Tensor& tensor) {
  const schema::Buffer* buffer = Find(schema::GetModel(file.data())->buffers(), tensor.buffer());
  if (!buffer && tensor.buffer() != 0) return Damaged(tensor, "names a buffer that does not exist");
  if (buffer && buffer->offset() > 1) {
    if (buffer->offset() > file.size() || buffer->size() > file.size() - buffer->offset()) {
      return Damaged(tensor, "lies past the end of the file, which may be cut short");
    }
    return file.Part(buffer->offset(), buffer->size());
  }
  if (!buffer || !buffer->data()) return SharedBytes();
  return file.Part(buffer->data()->data() - file.data(), buffer->data()->size());
}

}  // namespace

std::string NameOf(const schema::Tensor& tensor) { return flatbuffers::GetString(tensor.name()); }

std::string TypeName(const schema::Tensor& tensor) {
  const std::string name = absl::AsciiStrToLower(schema::EnumNameElementType(tensor.type()));
  return name.empty() ? absl::StrCat(static_cast<int>(tensor.type())) : name;
}

absl::StatusOr<ScalarType> ScalarTypeOf(const schema::Tensor& tensor) {
  using Type = schema::ElementType;
  // clang-format off
  switch (tensor.type()) {
    case Type::FLOAT32: return ScalarType::kFloat32;
    case Type::FLOAT16: return ScalarType::kFloat16;
    case Type::INT4:
    case Type::INT8: return ScalarType::kInt8;
    case Type::UINT8: return ScalarType::kUint8;
    case Type::INT16: return ScalarType::kInt16;
    case Type::UINT16: return ScalarType::kUint16;
    case Type::INT32: return ScalarType::kInt32;
    case Type::INT64: return ScalarType::kInt64;
    case Type::BOOL: return ScalarType::kBool;
    default: break;
  }
  // clang-format on
  return absl::UnimplementedError(absl::StrCat("the type ", TypeName(tensor), " of tensor \"",
                                               NameOf(tensor), "\" is not supported"));
}

absl::StatusOr<std::optional<Tensor>> ReadConstant(const SharedBytes& file,
                                                   const schema::Tensor& tensor) {
  ASSIGN_OR_RETURN(const ScalarType scalar, ScalarTypeOf(tensor));
  ASSIGN_OR_RETURN(const SharedBytes bytes, BytesOf(file, tensor));
  const TensorType type{.scalar = scalar, .shape = ToVector(tensor.shape())};
  RETURN_IF_ERROR(CheckShape(type.shape));
  if (tensor.sparsity()) return Densify(tensor, type, bytes, file.size());
  if (bytes.empty() && type.bytes() > 0) return std::nullopt;
  if (tensor.type() == schema::ElementType::INT4) return TensorFromNibbles(type, bytes.span());
  return TensorFromBytes(type, bytes);
}

absl::StatusOr<Scales> ScalesOf(const schema::Tensor& tensor) {
  ASSIGN_OR_RETURN(const ScalarType scalar, ScalarTypeOf(tensor));
  const schema::Quantization* stored = tensor.quantization();
  if (!stored || IsFloat(scalar) || scalar == ScalarType::kBool) return Scales{};
  if (stored->scheme_as_BlockwiseScheme() != nullptr) return Scales{};
  if (stored->scheme_type() != schema::QuantizationScheme::NONE) {
    return absl::UnimplementedError(absl::StrCat("the custom quantization of tensor \"",
                                                 NameOf(tensor), "\" is not supported"));
  }
  Scales result{.scales = ToVector(stored->scales()),
                .zero_points = ReadUnaligned(stored->zero_points()),
                .axis = stored->axis()};
  if (result.scales.empty() || result.scales == std::vector<float>{0}) return Scales{};
  if (result.zero_points.empty()) result.zero_points = {0};
  if (result.scales.size() == 1) result.axis = 0;
  return result;
}

}  // namespace ingot::tflite
