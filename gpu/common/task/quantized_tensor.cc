#include "gpu/common/task/quantized_tensor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/task/kernel.h"
#include "gpu/common/task/kernel_writer.h"

namespace ingot {
namespace {

constexpr int kWordBits = 32;
constexpr int64_t kVectorBytes = 16;

int EntryBytes(const Tensor& table) {
  const auto entries = table.values<float>();
  if (std::memcmp(entries.data(), entries.data() + 1, (entries.size() - 1) * sizeof(float)) == 0) {
    return 0;
  }
  for (const float entry : entries) {
    if (std::bit_cast<uint32_t>(entry) % (1 << 16) != 0) return 4;
  }
  return 2;
}

// Lanes are alike in all that follows, and `formula` has $0 for the suffix that names one.
std::string LetLanes(Accessor& accessor, ScalarType scalar, const std::string& formula) {
  std::array<std::string, kLanes> lanes;
  for (int lane = 0; lane < kLanes; ++lane) {
    lanes[lane] = absl::Substitute(formula, LaneOf("", lane));
  }
  return accessor.LetVector(scalar, lanes);
}

}  // namespace

QuantizedFormat::QuantizedFormat(const op::Quantized& weights, const TensorLayout& layout)
    : table_order(layout.order),
      bytes(RoundUp(DivideRoundUp(layout.size().value() * weights.bits, 8), kVectorBytes)) {
  if (table_order.empty() || table_order.back() != layout.packed_axis)
    std::ranges::sort(table_order);
  const auto append = [this](const Tensor& entries) {
    const Table table = {.offset = bytes, .entry_bytes = EntryBytes(entries)};
    bytes += RoundUp(entries.size() * table.entry_bytes, kVectorBytes);
    return table;
  };
  zeros = append(weights.zeros);
  scales = append(weights.scales);
}

QuantizedTensor::QuantizedTensor(int tensor, const op::Quantized& weights,
                                 const TensorLayout& layout, Part part)
    : weights_(weights),
      layout_(layout),
      part_(part),
      format_(weights, layout),
      words_(MemorySpace::kGlobal, Access::kRead, ScalarType::kInt32, kLanes,
             format_.bytes / kVectorBytes,
             {.tensor = tensor, .layout = layout, .quantized_bytes = format_.bytes}) {}

absl::StatusOr<std::string> QuantizedTensor::Read(Accessor& accessor, const char* selector,
                                                  const Index& index,
                                                  const std::string& condition) const {
  return words_.Select(
      {.name = selector, .arguments = {Choose(condition, accessor.writer().Text(index), "0")}},
      accessor.writer());
}

absl::StatusOr<std::string> QuantizedTensor::ReadItem(Accessor& accessor, const Index& index,
                                                      int bits,
                                                      const std::string& condition) const {
  const int in_word = kWordBits / bits;
  ASSIGN_OR_RETURN(const std::string word,
                   Read(accessor, "ReadScalar", index / in_word, condition));
  const std::string shift = accessor.writer().Text(index % in_word);
  return accessor.Let("int", absl::Substitute("$0 >> (($1) * $2)", word, shift, bits));
}

absl::StatusOr<std::string> QuantizedTensor::LoadItems(Accessor& accessor, const Position& position,
                                                       const Index& index, int bits) const {
  const bool is_vector = index.AsVector(kLanes).has_value();
  const bool lanes_agree = is_vector || !index.depends_on_lane();
  const std::string any_lane = accessor.AnyLaneCondition(position.guards);
  if (is_vector && bits == kWordBits) {
    ASSIGN_OR_RETURN(const std::string vector,
                     Read(accessor, "Read", index.AtLane(0) / kLanes, any_lane));
    return accessor.Let("ivec4", vector);
  }
  const std::string mask = bits == kWordBits ? "" : absl::StrCat(" & ", (1 << bits) - 1);
  std::array<std::string, kLanes> lanes;
  std::string word;
  for (int lane = 0; lane < kLanes; ++lane) {
    const int shift = is_vector ? lane * bits % kWordBits : 0;
    if (lane == 0 || (shift == 0 && index.depends_on_lane())) {
      ASSIGN_OR_RETURN(
          word, ReadItem(accessor, index.AtLane(lane), bits,
                         lanes_agree ? any_lane : accessor.LaneCondition(position.guards, lane)));
    }
    lanes[lane] = absl::StrCat(word, " >> ", shift, mask);
  }
  return accessor.LetVector(ScalarType::kInt32, lanes);
}

absl::StatusOr<std::string> QuantizedTensor::LoadEntries(
    Accessor& accessor, const Position& position, const Tensor& entries,
    const QuantizedFormat::Table& table) const {
  if (table.entry_bytes == 0) {
    return accessor.Let(
        "vec4", absl::StrCat("VEC4_OF(", accessor.writer().Float(entries.values<float>()[0]), ")"));
  }
  Index index;
  for (const int axis : format_.table_order) {
    const int64_t count = entries.shape()[axis];
    if (count > 1) index = index * count + position.coordinates[axis] / weights_.block[axis];
  }
  const int bits = 8 * table.entry_bytes;
  ASSIGN_OR_RETURN(const std::string items,
                   LoadItems(accessor, position, index + table.offset / table.entry_bytes, bits));
  return LetLanes(accessor, ScalarType::kFloat32,
                  absl::StrCat("AS_FLOAT(", items, "$0 << ", kWordBits - bits, ")"));
}

absl::StatusOr<std::string> QuantizedTensor::Load(Accessor& accessor,
                                                  const Position& position) const {
  if (part_ == Part::kZero) return LoadEntries(accessor, position, weights_.zeros, format_.zeros);
  ASSIGN_OR_RETURN(const std::string scale,
                   LoadEntries(accessor, position, weights_.scales, format_.scales));
  if (part_ == Part::kScale) return scale;
  ASSIGN_OR_RETURN(const std::string zero,
                   LoadEntries(accessor, position, weights_.zeros, format_.zeros));
  ASSIGN_OR_RETURN(
      const std::string code,
      LoadItems(accessor, position, layout_.Offset(position.coordinates), weights_.bits));
  const std::string value =
      LetLanes(accessor, weights_.scalar,
               IsFloat(weights_.scalar)
                   ? absl::StrCat("(FLOAT(", code, "$0) - ", zero, "$0) * ", scale, "$0")
                   : absl::StrCat(code, "$0 - INT(", zero, "$0)"));
  return accessor.Mask(value, weights_.scalar, position.guards, 0);
}

absl::Status QuantizedTensor::Store(Accessor& /*accessor*/, const Position& /*position*/,
                                    const std::string& /*vector*/) const {
  return absl::InternalError("quantized weights cannot be written");
}

absl::StatusOr<TensorContents::Location> QuantizedTensor::Locate(
    Accessor& /*accessor*/, const Position& /*position*/) const {
  return absl::InternalError("a quantized weight has no address");
}

}  // namespace ingot
