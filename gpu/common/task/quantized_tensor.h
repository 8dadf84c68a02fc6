#ifndef INGOT_GPU_COMMON_TASK_QUANTIZED_TENSOR_H_
#define INGOT_GPU_COMMON_TASK_QUANTIZED_TENSOR_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/task/accessor.h"
#include "gpu/common/task/buffer_descriptor.h"
#include "gpu/common/task/index.h"
#include "gpu/common/task/tensor_descriptor.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot {

// How quantized weights lie in their one buffer: the codes, lowest bits first and in the order of
// a layout, and then the tables of zeros and of scales.
struct QuantizedFormat {
  struct Table {
    int64_t offset = 0;  // In bytes.
    // 4 for float32, 2 where bfloat16 holds every entry, and 0 where all are equal.
    int entry_bytes = 0;
  };

  QuantizedFormat(const op::Quantized& weights, const TensorLayout& layout);

  // The order of the tables' axes: that of the codes where each column of them lies whole, so that
  // threads along a column read neighbouring entries, and otherwise row-major.
  std::vector<int> table_order;
  Table zeros;
  Table scales;
  int64_t bytes = 0;
};

// Weights that are expanded in registers as they are read.
class QuantizedTensor : public TensorContents {
 public:
  // What a read gives for each element. A kernel that unpacks the codes itself reads the others.
  enum class Part { kValue, kZero, kScale };

  // Refers to `weights`, which is this tensor of the graph. The layout's type and storage do not
  // count.
  QuantizedTensor(int tensor, const op::Quantized& weights, const TensorLayout& layout,
                  Part part = Part::kValue);

  absl::StatusOr<std::string> Load(Accessor& accessor, const Position& position) const override;
  absl::Status Store(Accessor& accessor, const Position& position,
                     const std::string& vector) const override;
  absl::StatusOr<Location> Locate(Accessor& accessor, const Position& position) const override;

  const QuantizedFormat& format() const { return format_; }
  // The whole buffer, as vectors of four 32-bit words.
  const BufferDescriptor& words() const { return words_; }

 private:
  // Where the condition fails, these read the start of the buffer.
  absl::StatusOr<std::string> Read(Accessor& accessor, const char* selector, const Index& index,
                                   const std::string& condition) const;
  // Gives an int whose low bits are the item at `index`, and whose next bits are those after it.
  absl::StatusOr<std::string> ReadItem(Accessor& accessor, const Index& index, int bits,
                                       const std::string& condition) const;

  // Gives an ivec4 of the items of `bits` bits at `index`, counted from the start of the buffer.
  absl::StatusOr<std::string> LoadItems(Accessor& accessor, const Position& position,
                                        const Index& index, int bits) const;
  absl::StatusOr<std::string> LoadEntries(Accessor& accessor, const Position& position,
                                          const Tensor& entries,
                                          const QuantizedFormat::Table& table) const;

  const op::Quantized& weights_;
  TensorLayout layout_;
  Part part_;
  QuantizedFormat format_;
  BufferDescriptor words_;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_QUANTIZED_TENSOR_H_
