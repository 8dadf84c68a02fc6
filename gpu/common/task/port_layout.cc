#include "gpu/common/task/port_layout.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/passes/apply_formats.h"

namespace ingot {
namespace {

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// Orders the axes, packs the channels, and says where a row starts.
void Arrange(TensorLayout& layout, Layout wanted, int channels) {
  std::vector<int>& order = layout.order;
  const int last = static_cast<int>(order.size()) - 1;
  const int width = channels == last ? last - 1 : last;
  if (wanted != Layout::kUnchanged) {
    const bool has_channels_last = wanted == Layout::kNhwc || wanted == Layout::kNhwc4;
    std::erase(order, channels);
    order.insert(has_channels_last ? order.end() : order.begin() + 1, channels);
  }
  if (wanted == Layout::kNhwc4 || wanted == Layout::kNc4hw4 || wanted == Layout::kNc16hw16) {
    layout.packed_axis = channels;
    layout.lanes = wanted == Layout::kNc16hw16 ? 4 * kLanes : kLanes;
  }
  const auto row_start = std::find(order.begin(), order.end(), width) - order.begin();
  layout.height_axes = std::max(static_cast<int>(row_start), 1);
}

absl::Status PutInTexture(TensorLayout& layout) {
  if (!IsFloat(layout.scalar) && layout.scalar != ScalarType::kInt8 &&
      layout.scalar != ScalarType::kUint8) {
    return Invalid("a texture holds float32, float16, int8 or uint8, not ", NameOf(layout.scalar));
  }
  layout.storage = StorageKind::kTexture;
  if (layout.packed_axis == kNoAxis) {
    layout.packed_axis = layout.order.back();
    layout.lanes = kLanes;
  }
  return absl::OkStatus();
}

absl::Status SetRowStride(TensorLayout& layout, int64_t row_bytes) {
  const int64_t scalar_bytes = SizeOf(layout.scalar);
  const int64_t used = layout.row_size().value() * scalar_bytes;
  const int64_t step = scalar_bytes * (layout.packed_axis == kNoAxis ? 1 : kLanes);
  if (row_bytes < used || row_bytes % step != 0 || row_bytes > INT32_MAX) {
    return Invalid("row_bytes is ", row_bytes, ", but must be a multiple of ", step, " from ", used,
                   ", which is one row, to below 2 GiB");
  }
  if (row_bytes > used) layout.row_stride = row_bytes / scalar_bytes;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TensorLayout> LayoutOf(const ValueType& type, const TensorFormat& format) {
  TensorLayout layout = TensorLayout::Dense(type.shape, type.scalar);
  if (format.layout == Layout::kUnchanged && !format.is_texture && format.row_bytes == 0) {
    return layout;
  }
  if (format.is_texture && format.row_bytes != 0) return Invalid("a texture has no row_bytes");
  ASSIGN_OR_RETURN(const int channels, ChannelAxis(type, format));
  Arrange(layout, format.layout, channels);
  if (layout.packed_axis != kNoAxis && type.scalar == ScalarType::kInt64) {
    return Invalid("int64 has no layouts with blocks of channels");
  }
  if (!type.shape.is_fixed() && (format.is_texture || format.row_bytes != 0)) {
    return Invalid("a tensor whose sizes vary lies in a buffer, without gaps between its rows");
  }
  if (layout.packed_axis != kNoAxis && !type.shape[channels].is_fixed()) {
    return Invalid("blocks of channels need a fixed number of channels");
  }
  layout.padding = format.padding;
  if (format.is_texture) RETURN_IF_ERROR(PutInTexture(layout));
  if (format.row_bytes != 0) RETURN_IF_ERROR(SetRowStride(layout, format.row_bytes));
  return layout;
}

TensorLayout PortLayout(const Graph& graph, const Port& port,
                        const std::map<std::string, TensorFormat>& formats) {
  const auto format = formats.find(port.name);
  ValueType type = graph[port.value].type;
  if (port.is_split) type = {ScalarType::kInt64, {type.shape.begin(), type.shape.end() - 1}};
  TensorLayout layout = *LayoutOf(type, format == formats.end() ? TensorFormat() : format->second);
  if (!port.is_split) return layout;
  layout.scalar = ScalarType::kInt32;
  layout.order.push_back(type.rank());
  layout.shape.push_back(2);
  layout.row_stride *= 2;
  return layout;
}

std::optional<TensorLayout> OutputLayout(const Graph& graph, ValueId value,
                                         const compiler::Options& options) {
  for (const Port& port : graph.outputs) {
    if (port.value == value) return PortLayout(graph, port, options.output_formats);
  }
  return std::nullopt;
}

ValueType StoredType(const TensorLayout& layout) {
  Sizes shape;
  for (const int axis : layout.order) {
    shape.push_back(
        DivideRoundUp(layout.shape[axis], axis == layout.packed_axis ? layout.lanes : 1));
  }
  if (layout.row_stride != 0) {
    shape.resize(layout.height_axes);
    shape.push_back(layout.row_stride);
  } else if (layout.packed_axis != kNoAxis && layout.packed_axis == layout.order.back()) {
    shape.back() *= layout.lanes;
  } else if (layout.packed_axis != kNoAxis) {
    shape.push_back(layout.lanes);
  }
  return {layout.scalar, shape};
}

}  // namespace ingot
