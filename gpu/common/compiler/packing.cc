#include "gpu/common/compiler/packing.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/scalar.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/task/index.h"
#include "gpu/common/task/quantized_tensor.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot::compiler {
namespace {

// The heap would keep what is freed. These pages go back to the system as soon as their weights are
// in the file, so that the two are not held at once.
template <typename T>
SharedBytes InOwnPages(std::vector<T> values) {
  constexpr size_t kLeastBytes = 64 << 10;
  const size_t size = values.size() * sizeof(T);
  void* pages = size < kLeastBytes ? MAP_FAILED
                                   : mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return SharedBytes::Own(std::move(values));
  std::memcpy(pages, values.data(), size);
  return {std::shared_ptr<void>(pages, [size](void* start) { munmap(start, size); }),
          {static_cast<const uint8_t*>(pages), size}};
}

// An element's offset is the sum of one entry for each axis.
std::vector<Shape> OffsetTables(const TensorLayout& layout) {
  std::vector<Shape> tables;
  for (int axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t lanes = axis == layout.packed_axis ? layout.lanes : 1;
    std::vector<Index> next_block(layout.shape.size());
    next_block[axis] = lanes;
    const int64_t stride = layout.Offset(next_block).min();
    Shape& table = tables.emplace_back();
    for (int64_t i = 0; i < layout.shape[axis].value(); ++i)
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
std::vector<To> Arranged(const Tensor& tensor, const TensorLayout& layout) {
  std::vector<To> packed(RoundUp(layout.size().value(), kLanes));
  VisitScalar(tensor.type().scalar, [&](auto scalar) {
    const auto* next = tensor.values<decltype(scalar)>().data();
    Scatter(OffsetTables(layout), 0, next, packed.data());
  });
  return packed;
}

void WriteTable(const Tensor& entries, const QuantizedFormat::Table& table, uint8_t* buffer) {
  // Floats are little-endian, so a bfloat16 is the end of one.
  const uint8_t* end = entries.bytes().data();
  for (int64_t i = 0; table.entry_bytes > 0 && i < entries.size(); ++i) {
    end += sizeof(float);
    std::copy(end - table.entry_bytes, end, buffer + table.offset + i * table.entry_bytes);
  }
}

SharedBytes PackQuantized(const op::Quantized& weights, const TensorLayout& layout) {
  const QuantizedFormat format(weights, layout);
  const std::vector<uint8_t> codes = Arranged<uint8_t>(weights.codes.Loaded(), layout);
  std::vector<uint8_t> buffer(format.bytes);
  if (weights.bits == 8) {
    std::copy(codes.begin(), codes.end(), buffer.begin());
  } else {
    for (size_t i = 0; i < codes.size(); i += 2) buffer[i / 2] = codes[i] | codes[i + 1] << 4;
  }
  WriteTable(weights.zeros, format.zeros, buffer.data());
  WriteTable(weights.scales, format.scales, buffer.data());
  return InOwnPages(std::move(buffer));
}

}  // namespace

bool IsConstant(const Graph& graph, const Contents& contents) {
  if (contents.scratch_bytes > 0) return false;
  return contents.tensor == Contents::kNoTensor || graph[contents.tensor].IsConstant();
}

absl::StatusOr<SharedBytes> Pack(const Graph& graph, const Contents& contents) {
  if (contents.tensor == Contents::kNoTensor) return contents.data;
  const Node& node = graph[contents.tensor];
  const TensorLayout& layout = contents.layout;
  if (const auto* weights = node.As<op::Quantized>()) return PackQuantized(*weights, layout);
  const Tensor tensor = node.As<op::Constant>()->tensor.Loaded();
  if (layout.scalar == node.type.scalar && layout.packed_axis == kNoAxis &&
      layout.bytes() == tensor.bytes().size()) {
    return tensor.bytes();
  }
  if (layout.scalar == ScalarType::kFloat32) return InOwnPages(Arranged<float>(tensor, layout));
  if (layout.scalar == ScalarType::kFloat16) return InOwnPages(Arranged<Half>(tensor, layout));
  if (node.type.scalar == ScalarType::kInt64) {
    for (const int64_t value : tensor.values<int64_t>()) {
      if (value == static_cast<int32_t>(value)) continue;
      return absl::OutOfRangeError(
          absl::StrCat("the constant ", value, " does not fit the device's 32-bit integers"));
    }
  }
  return InOwnPages(Arranged<int32_t>(tensor, layout));
}

plan::Memory MemoryFor(const Contents& contents) {
  if (contents.scratch_bytes > 0) return {.bytes = contents.scratch_bytes};
  if (contents.tensor == Contents::kNoTensor) {
    return {.bytes = static_cast<int64_t>(contents.data.size())};
  }
  if (contents.quantized_bytes > 0) return {.bytes = contents.quantized_bytes};
  return MemoryFor(Footprint::Of(contents.layout));
}

plan::Memory MemoryFor(const Footprint& footprint) {
  return {.kind = footprint.is_texture() ? plan::MemoryKind::kTexture : plan::MemoryKind::kBuffer,
          .bytes = footprint.bytes,
          .width = footprint.width,
          .height = footprint.height,
          .texel = footprint.texel};
}

Size BytesMoved(const Kernel& kernel) {
  Size bytes;
  for (const Resource& resource : kernel.resources) {
    if (resource.kind == Resource::Kind::kLocalBuffer) continue;
    const TensorLayout& layout = resource.contents.layout;
    bytes += layout.shape.is_fixed() ? MemoryFor(resource.contents).bytes
                                     : layout.size() * SizeOf(layout.scalar);
  }
  return bytes;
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
