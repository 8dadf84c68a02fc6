#include "gpu/common/compiler/packing.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/scalar.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/task/index.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot::compiler {
namespace {

// An element's offset is the sum of one entry for each axis.
std::vector<Shape> OffsetTables(const TensorLayout& layout) {
  std::vector<Shape> tables;
  for (int axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t lanes = axis == layout.packed_axis ? layout.lanes : 1;
    std::vector<Index> next_block(layout.shape.size());
    next_block[axis] = lanes;
    const int64_t stride = layout.Offset(next_block).min();
    Shape& table = tables.emplace_back();
    for (int64_t i = 0; i < layout.shape[axis]; ++i)
      table.push_back(i / lanes * stride + i % lanes);
  }
  if (tables.empty()) tables.push_back({0});
  return tables;
}

template <typename To, typename From>
void Scatter(const std::vector<Shape>& tables, int axis, const From*& next, To* destination) {
  if (axis + 1 == tables.size()) {
    for (const int64_t offset : tables[axis]) destination[offset] = ConvertScalar<To>(*next++);
    return;
  }
  for (const int64_t offset : tables[axis]) Scatter(tables, axis + 1, next, destination + offset);
}

template <typename To>
SharedBytes Arranged(const Tensor& tensor, const TensorLayout& layout) {
  std::vector<To> packed(layout.bytes() / sizeof(To));
  VisitScalar(tensor.type().scalar, [&](auto scalar) {
    const auto* next = tensor.values<decltype(scalar)>().data();
    Scatter(OffsetTables(layout), 0, next, packed.data());
  });
  return SharedBytes::Own(std::move(packed));
}

}  // namespace

bool IsConstant(const Graph& graph, const Contents& contents) {
  return contents.tensor == Contents::kNoTensor || graph[contents.tensor].Is<op::Constant>();
}

absl::StatusOr<SharedBytes> Pack(const Graph& graph, const Contents& contents) {
  if (contents.tensor == Contents::kNoTensor) return contents.data;
  const Node& node = graph[contents.tensor];
  const Tensor& tensor = node.As<op::Constant>()->tensor;
  const TensorLayout& layout = contents.layout;
  if (layout.scalar == node.type.scalar && layout.packed_axis == kNoAxis &&
      layout.bytes() == tensor.bytes().size()) {
    return tensor.bytes();
  }
  if (layout.scalar == ScalarType::kFloat32) return Arranged<float>(tensor, layout);
  if (layout.scalar == ScalarType::kFloat16) return Arranged<Half>(tensor, layout);
  if (node.type.scalar == ScalarType::kInt64) {
    for (const int64_t value : tensor.values<int64_t>()) {
      if (value == static_cast<int32_t>(value)) continue;
      return absl::OutOfRangeError(
          absl::StrCat("the constant ", value, " does not fit the device's 32-bit integers"));
    }
  }
  return Arranged<int32_t>(tensor, layout);
}

plan::Memory MemoryFor(const Contents& contents) {
  if (contents.tensor == Contents::kNoTensor) {
    return {.bytes = static_cast<int64_t>(contents.data.size())};
  }
  const TensorLayout& layout = contents.layout;
  if (layout.storage != StorageKind::kTexture) return {.bytes = layout.bytes()};
  return {.kind = plan::MemoryKind::kTexture,
          .bytes = layout.bytes(),
          .width = static_cast<int32_t>(layout.texture_width()),
          .height = static_cast<int32_t>(layout.texture_height()),
          .texel = layout.scalar};
}

plan::BindingKind BindingKindOf(const Resource& resource) {
  switch (resource.kind) {
    case Resource::Kind::kConstantBuffer:
      return plan::BindingKind::kConstantBuffer;
    case Resource::Kind::kImage:
      return Writes(resource.access) ? plan::BindingKind::kWriteImage
                                     : plan::BindingKind::kReadImage;
    case Resource::Kind::kSampledTexture:
      return plan::BindingKind::kSampledTexture;
    default:
      return plan::BindingKind::kBuffer;
  }
}

}  // namespace ingot::compiler
