#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "flatbuffers/flatbuffers.h"
#include "gpu/common/base/hash.h"
#include "gpu/common/base/lookalike.h"
#include "gpu/common/base/status_macros.h"
#include "serialization/header.h"
#include "serialization/plan_file.h"
#include "serialization/plan_generated.h"
#include "serialization/validate.h"

namespace ingot::plan {
namespace {

// Reader and writer convert enumerations by number, so none of these may ever be renumbered.
template <typename Stored, typename Enum>
constexpr bool Agree(Stored stored, Enum value) {
  return static_cast<int>(stored) == static_cast<int>(value);
}
static_assert(Agree(schema::Api::OpenCl, GpuApi::kOpenCl));
static_assert(Agree(schema::Api::OpenGl, GpuApi::kOpenGl));
static_assert(Agree(schema::Scalar::Float32, ScalarType::kFloat32));
static_assert(Agree(schema::Scalar::Float16, ScalarType::kFloat16));
static_assert(Agree(schema::Scalar::Int8, ScalarType::kInt8));
static_assert(Agree(schema::Scalar::Uint8, ScalarType::kUint8));
static_assert(Agree(schema::Scalar::Int16, ScalarType::kInt16));
static_assert(Agree(schema::Scalar::Uint16, ScalarType::kUint16));
static_assert(Agree(schema::Scalar::Int32, ScalarType::kInt32));
static_assert(Agree(schema::Scalar::Int64, ScalarType::kInt64));
static_assert(Agree(schema::Scalar::Bool, ScalarType::kBool));
static_assert(Agree(schema::MemoryKind::Buffer, MemoryKind::kBuffer));
static_assert(Agree(schema::MemoryKind::Texture, MemoryKind::kTexture));
static_assert(Agree(schema::BindingKind::Buffer, BindingKind::kBuffer));
static_assert(Agree(schema::BindingKind::ConstantBuffer, BindingKind::kConstantBuffer));
static_assert(Agree(schema::BindingKind::ReadImage, BindingKind::kReadImage));
static_assert(Agree(schema::BindingKind::WriteImage, BindingKind::kWriteImage));
static_assert(Agree(schema::BindingKind::SampledTexture, BindingKind::kSampledTexture));

absl::Status Damaged(absl::string_view how) {
  return absl::DataLossError(
      absl::StrCat("the file is damaged: ", how, ". Copy it again, or compile the model again"));
}

absl::StatusOr<Header> ReadHeader(const SharedBytes& file) {
  if (file.empty()) return Damaged("it is empty");
  if (!IsPlanFile(file.span())) {
    return absl::InvalidArgumentError(ExplainWrongFile(
        file.span(), "an .ingot file", "`ingot compile` makes one from a .tflite or .onnx model"));
  }
  Header header;
  if (file.size() < sizeof(header)) return Damaged("it ends inside its header");
  std::memcpy(&header, file.data(), sizeof(header));
  if (header.checksum != header.ComputeChecksum()) return Damaged("its header fails its checksum");
  if (header.version == 0) return Damaged("it has no format version");
  if (header.version > kFormatVersion) {
    return absl::UnimplementedError(
        absl::StrCat("the file is from a newer Ingot: it has format version ", header.version,
                     ", and this one reads up to ", kFormatVersion,
                     ". Upgrade Ingot, or compile the model again"));
  }
  if (header.file_bytes != file.size()) {
    return Damaged(absl::StrCat("it has ", file.size(), " bytes, not ", header.file_bytes));
  }
  if (header.plan_bytes >= FLATBUFFERS_MAX_BUFFER_SIZE || header.data_offset() > file.size()) {
    return Damaged("its plan lies outside it");
  }
  return header;
}

// The verifier checks that a list is aligned for its length, but not for wider items in it.
template <typename Stored>
bool IsAligned(const flatbuffers::Vector<Stored>& list) {
  return list.size() == 0 ||
         reinterpret_cast<uintptr_t>(list.Data()) % alignof(std::remove_pointer_t<Stored>) == 0;
}

absl::StatusOr<std::vector<SharedBytes>> ReadBlobs(const schema::Plan& plan,
                                                   const SharedBytes& data) {
  if (!IsAligned(*plan.blobs())) return Damaged("its plan is malformed");
  std::vector<SharedBytes> blobs;
  uint64_t end = 0;
  for (const schema::Blob* blob : *plan.blobs()) {
    if (blob->offset() < end || blob->offset() > data.size() ||
        blob->size() > data.size() - blob->offset()) {
      return Damaged("its weights or code overlap, or lie outside it");
    }
    end = blob->offset() + blob->size();
    blobs.push_back(data.Part(blob->offset(), blob->size()));
    if (HashOf(blobs.back().span()) != Digest{blob->checksum_low(), blob->checksum_high()}) {
      return Damaged("its weights or code fail their checksum");
    }
  }
  return blobs;
}

// Copies a verified FlatBuffer into plain structs. Validate then checks what the numbers mean.
class Reader {
 public:
  explicit Reader(std::vector<SharedBytes> blobs) : blobs_(std::move(blobs)) {}

  bool is_aligned() const { return is_aligned_; }
  bool found_all_blobs() const { return found_all_blobs_; }

  template <typename Item, typename Stored>
  std::vector<Item> ReadAll(const Stored* stored) {
    std::vector<Item> items;
    items.reserve(stored->size());
    for (const auto* item : *stored) items.push_back(Read(*item));
    return items;
  }

 private:
  SharedBytes BlobAt(int index) {
    if (index >= 0 && index < blobs_.size()) return blobs_[index];
    found_all_blobs_ = false;
    return {};
  }

  static std::string Read(const flatbuffers::String& text) { return text.str(); }

  Program Read(const schema::Program& program) {
    const int native = program.native_blob();
    return {program.source()->str(), native == -1 ? SharedBytes() : BlobAt(native)};
  }

  Piece Read(const schema::Piece& piece) { return {piece.offset(), BlobAt(piece.blob())}; }

  Memory Read(const schema::Memory& memory) {
    return {.kind = static_cast<MemoryKind>(memory.kind()),
            .bytes = memory.bytes(),
            .width = memory.width(),
            .height = memory.height(),
            .texel = static_cast<ScalarType>(memory.texel()),
            .pieces = ReadAll<Piece>(memory.pieces())};
  }

  static Binding Read(const schema::Binding& binding) {
    return {static_cast<BindingKind>(binding.kind()),
            binding.memory(),
            binding.offset(),
            binding.bytes(),
            binding.is_read(),
            binding.is_written()};
  }

  Dispatch Read(const schema::Dispatch& dispatch) {
    return {.program = dispatch.program(),
            .entry = dispatch.entry()->str(),
            .bindings = ReadAll<Binding>(dispatch.bindings()),
            .parameters = {dispatch.parameters()->begin(), dispatch.parameters()->end()},
            .groups = {dispatch.groups_x(), dispatch.groups_y()},
            .group_size = dispatch.group_size(),
            .kernel = dispatch.kernel()->str(),
            .operators = ReadAll<std::string>(dispatch.operators()),
            .flops = dispatch.flops(),
            .bytes_moved = dispatch.bytes_moved()};
  }

  Port Read(const schema::Port& port) {
    is_aligned_ = is_aligned_ && IsAligned(*port.shape());
    if (!is_aligned_) return {};
    return {.name = port.name()->str(),
            .type = {static_cast<ScalarType>(port.scalar()),
                     Shape(port.shape()->begin(), port.shape()->end())},
            .quantization = {port.scale(), port.zero_point()},
            .memory = port.memory(),
            .gap = port.gap()};
  }

  static GpuLimits Read(const schema::Needs& needs) {
    return {.work_group_size = needs.work_group_size(),
            .local_memory_bytes = needs.local_memory_bytes(),
            .buffer_bytes = needs.buffer_bytes(),
            .constant_buffer_bytes = needs.constant_buffer_bytes(),
            .texture_size = needs.texture_size(),
            .buffer_alignment = needs.buffer_alignment(),
            .buffers = needs.buffers(),
            .constant_buffers = needs.constant_buffers(),
            .images = needs.images(),
            .sampled_textures = needs.sampled_textures()};
  }

  Variant Read(const schema::Variant& variant) {
    return {.api = static_cast<GpuApi>(variant.api()),
            .device = variant.device()->str(),
            .platform = variant.platform()->str(),
            .driver = variant.driver()->str(),
            .needed_limits = Read(*variant.needs()),
            .needed_loop_iterations = variant.needs()->loop_iterations(),
            .needed_extensions = ReadAll<std::string>(variant.needs()->extensions()),
            .model = variant.model()->str(),
            .compiler = variant.compiler()->str(),
            .options = variant.options()->str(),
            .allows_precision_loss = variant.allows_precision_loss(),
            .is_tuned = variant.is_tuned(),
            .max_batch = variant.max_batch(),
            .programs = ReadAll<Program>(variant.programs()),
            .memories = ReadAll<Memory>(variant.memories()),
            .dispatches = ReadAll<Dispatch>(variant.dispatches()),
            .inputs = ReadAll<Port>(variant.inputs()),
            .outputs = ReadAll<Port>(variant.outputs())};
  }

  std::vector<SharedBytes> blobs_;
  bool is_aligned_ = true;
  bool found_all_blobs_ = true;
};

}  // namespace

bool IsPlanFile(absl::Span<const uint8_t> bytes) {
  return bytes.size() >= kMagic.size() && std::equal(kMagic.begin(), kMagic.end(), bytes.begin());
}

absl::StatusOr<std::vector<Variant>> Parse(const SharedBytes& file) {
  ASSIGN_OR_RETURN(const Header header, ReadHeader(file));
  // A copy, because a file in an app's memory may not be aligned.
  const uint8_t* start = file.data() + sizeof(header);
  const std::vector<uint8_t> bytes(start, start + header.plan_bytes);
  if (HashOf(bytes) != header.plan_checksum) return Damaged("its plan fails its checksum");
  // A table takes several bytes, so no plan that was written has too many, however large it is.
  constexpr flatbuffers::uoffset_t kMaxDepth = 64;
  const auto max_tables = static_cast<flatbuffers::uoffset_t>(bytes.size());
  flatbuffers::Verifier verifier(bytes.data(), bytes.size(), kMaxDepth, max_tables);
  if (!schema::VerifyPlanBuffer(verifier)) return Damaged("its plan is malformed");

  const schema::Plan& plan = *schema::GetPlan(bytes.data());
  const SharedBytes data = file.Part(header.data_offset(), file.size() - header.data_offset());
  ASSIGN_OR_RETURN(std::vector<SharedBytes> blobs, ReadBlobs(plan, data));
  Reader reader(std::move(blobs));
  std::vector<Variant> variants = reader.ReadAll<Variant>(plan.variants());
  if (!reader.is_aligned()) return Damaged("its plan is malformed");
  if (!reader.found_all_blobs()) return Damaged("its plan names weights or code that it lacks");
  if (variants.empty()) return Damaged("it has no variant");
  for (const Variant& variant : variants) {
    if (const absl::Status valid = Validate(variant); !valid.ok()) return Damaged(valid.message());
  }
  return variants;
}

absl::StatusOr<std::vector<Variant>> ReadFile(const std::string& path) {
  ASSIGN_OR_RETURN(const SharedBytes file, MapFile(path));
  return InFile(path, Parse(file));
}

}  // namespace ingot::plan
