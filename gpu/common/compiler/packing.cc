#include "gpu/common/compiler/packing.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/pages.h"
#include "gpu/common/base/parallel.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/scalar.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/task/index.h"
#include "gpu/common/task/quantized_tensor.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot::compiler {
namespace {

// A tile is read, and written in any layout, in whole lines of the cache.
constexpr int64_t kTileRows = 64;
constexpr int64_t kTileColumns = 128;
// That a thread takes at a time. Fewer would not repay starting it.
constexpr int64_t kGrainElements = 1 << 18;

// An element's offset is the sum of one entry for each axis.
std::vector<Shape> OffsetTables(const TensorLayout& layout) {
  std::vector<Shape> tables;
  for (int axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t lanes = axis == layout.packed_axis ? layout.lanes : 1;
    std::vector<Index> next_block(layout.shape.size());
    next_block[axis] = lanes;
    const int64_t stride = layout.Offset(next_block).min();
    Shape& table = tables.emplace_back();
    const int64_t length = layout.shape[axis].value();
    for (int64_t i = 0; i < length; ++i) table.push_back(i / lanes * stride + i % lanes);
  }
  if (tables.empty()) tables.push_back({0});
  return tables;
}

// The rows or the columns of a tile.
struct Side {
  int64_t Distance(int64_t steps) const {
    return steps < count ? offsets[steps] - offsets[0] : INT64_MAX;
  }

  const int64_t* offsets = nullptr;  // In the layout.
  int64_t count = 0;
  int64_t pitch = 0;  // In the tile.
};

// Writes in the layout's own order. Neighbours along `near` lie closer than those along `far`, but
// its next block of lanes may not.
template <typename T>
void Scatter(const T* tile, const Side near, const Side far, T* to) {
  int64_t run = 1;
  while (near.Distance(run) < far.Distance(1)) ++run;
  for (int64_t first = 0; first < near.count; first += run) {
    const int64_t end = std::min(first + run, near.count);
    for (int64_t j = 0; j < far.count; ++j) {
      T* const line = to + far.offsets[j];
      for (int64_t i = first; i < end; ++i) {
        line[near.offsets[i]] = tile[i * near.pitch + j * far.pitch];
      }
    }
  }
}

// A tensor as a matrix, whose columns are its last axis, and where its elements go in a layout.
class Arrangement {
 public:
  explicit Arrangement(const TensorLayout& layout) : outer_(OffsetTables(layout)) {
    columns_ = std::move(outer_.back());
    outer_.pop_back();
    for (const Shape& table : outer_) rows_ *= std::ssize(table);
  }

  template <typename To, typename From>
  void Copy(const From* from, To* to) const {
    const int64_t width = std::ssize(columns_);
    if (rows_ == 0 || width == 0) return;
    const int64_t across = DivideRoundUp(width, kTileColumns);
    const int64_t tile = std::min(rows_, kTileRows) * std::min(width, kTileColumns);
    ParallelRanges(DivideRoundUp(rows_, kTileRows) * across, kGrainElements / tile,
                   [&](int64_t first, int64_t end) {
                     for (int64_t i = first; i < end; ++i) {
                       CopyTile(i / across * kTileRows, i % across * kTileColumns, from, to);
                     }
                   });
  }

 private:
  int64_t OffsetOfRow(int64_t row) const {
    int64_t offset = 0;
    for (auto table = outer_.rbegin(); table != outer_.rend(); ++table) {
      offset += (*table)[row % std::ssize(*table)];
      row /= std::ssize(*table);
    }
    return offset;
  }

  template <typename To, typename From>
  void CopyTile(int64_t top, int64_t left, const From* from, To* to) const {
    const int64_t height = std::min(kTileRows, rows_ - top);
    const int64_t width = std::min(kTileColumns, std::ssize(columns_) - left);
    constexpr int64_t kPitch = kTileColumns + 16;  // A column then spreads over the cache's sets.
    std::array<To, kTileRows * kPitch> tile;
    std::array<int64_t, kTileRows> offsets;
    for (int64_t y = 0; y < height; ++y) {
      offsets[y] = OffsetOfRow(top + y);
      const From* row = from + (top + y) * std::ssize(columns_) + left;
      for (int64_t x = 0; x < width; ++x) tile[y * kPitch + x] = ConvertScalar<To>(row[x]);
    }
    const Side rows = {.offsets = offsets.data(), .count = height, .pitch = kPitch};
    const Side columns = {.offsets = &columns_[left], .count = width, .pitch = 1};
    if (columns.Distance(1) < rows.Distance(1)) return Scatter(tile.data(), columns, rows, to);
    Scatter(tile.data(), rows, columns, to);
  }

  std::vector<Shape> outer_;
  Shape columns_;
  int64_t rows_ = 1;
};

template <typename To>
SharedBytes Arranged(const Tensor& tensor, const TensorLayout& layout) {
  const NewBytes packed = AllocateZeros(RoundUp(layout.size().value(), kLanes) * sizeof(To));
  VisitScalar(tensor.type().scalar, [&](auto scalar) {
    Arrangement(layout).Copy(tensor.values<decltype(scalar)>().data(),
                             reinterpret_cast<To*>(packed.data));
  });
  return packed.shared;
}

void WriteTable(const Tensor& entries, const std::vector<int>& order,
                const QuantizedFormat::Table& table, uint8_t* buffer) {
  if (table.entry_bytes == 0) return;
  const SharedBytes ordered = Arranged<float>(entries, {.shape = entries.shape(), .order = order});
  // Floats are little-endian, so a bfloat16 is the end of one.
  const uint8_t* end = ordered.data();
  const int64_t count = entries.size();
  for (int64_t i = 0; i < count; ++i) {
    end += sizeof(float);
    std::copy(end - table.entry_bytes, end, buffer + table.offset + i * table.entry_bytes);
  }
}

SharedBytes PackQuantized(const op::Quantized& weights, const TensorLayout& layout) {
  const QuantizedFormat format(weights, layout);
  const Tensor codes = weights.codes.Loaded();
  const NewBytes buffer = AllocateZeros(format.bytes);
  if (weights.bits == 8) {
    Arrangement(layout).Copy(codes.values<uint8_t>().data(), buffer.data);
  } else {
    const int64_t pairs = DivideRoundUp(layout.size().value(), 2);
    const NewBytes wide = AllocateZeros(2 * pairs);
    Arrangement(layout).Copy(codes.values<uint8_t>().data(), wide.data);
    ParallelRanges(pairs, kGrainElements, [&](int64_t first, int64_t end) {
      const uint8_t* from = wide.data;
      uint8_t* to = buffer.data;
      for (int64_t i = first; i < end; ++i) to[i] = from[2 * i] | from[2 * i + 1] << 4;
    });
  }
  WriteTable(weights.zeros, format.table_order, format.zeros, buffer.data);
  WriteTable(weights.scales, format.table_order, format.scales, buffer.data);
  return buffer.shared;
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
  if (layout.scalar == ScalarType::kFloat32) return Arranged<float>(tensor, layout);
  if (layout.scalar == ScalarType::kFloat16) return Arranged<Half>(tensor, layout);
  if (layout.scalar == ScalarType::kInt8) return Arranged<int8_t>(tensor, layout);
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
    Contents touched = resource.contents;
    TensorLayout& layout = touched.layout;
    layout.row_stride = 0;
    bytes +=
        layout.shape.is_fixed() ? MemoryFor(touched).bytes : layout.size() * SizeOf(layout.scalar);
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
