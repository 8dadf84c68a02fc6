#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "flatbuffers/flatbuffers.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/hash.h"
#include "serialization/header.h"
#include "serialization/plan_file.h"
#include "serialization/plan_generated.h"

namespace ingot::plan {
namespace {

using flatbuffers::Offset;

// Lays out a file as a list of parts, which point into itself and into the variants.
//
// Each table's children are written in statements of their own: compilers differ in the order in
// which they evaluate arguments, and the bytes must not.
class Writer {
 public:
  explicit Writer(absl::Span<const Variant> variants) {
    const auto stored_variants = WriteAll<schema::Variant>(variants);
    const auto blobs = builder_.CreateVectorOfStructs(blobs_);
    builder_.Finish(schema::CreatePlan(builder_, stored_variants, blobs));
    const absl::Span<const uint8_t> plan(builder_.GetBufferPointer(), builder_.GetSize());

    header_.plan_bytes = plan.size();
    header_.plan_checksum = HashOf(plan);
    header_.file_bytes = header_.data_offset() + data_bytes_;
    header_.checksum = header_.ComputeChecksum();
    parts_.insert(parts_.begin(), {{reinterpret_cast<const uint8_t*>(&header_), sizeof(header_)},
                                   plan,
                                   PaddingAfter(sizeof(header_) + plan.size())});
  }

  absl::Span<const absl::Span<const uint8_t>> parts() const { return parts_; }
  uint64_t file_bytes() const { return header_.file_bytes; }

 private:
  static absl::Span<const uint8_t> PaddingAfter(uint64_t offset) {
    static constexpr std::array<uint8_t, kBlobAlignment> kZeros = {};
    return {kZeros.data(), RoundUp(static_cast<int64_t>(offset), kBlobAlignment) - offset};
  }

  void AppendData(absl::Span<const uint8_t> bytes) {
    parts_.push_back(bytes);
    data_bytes_ += bytes.size();
  }

  int AddBlob(const SharedBytes& bytes) {
    const Digest digest = HashOf(bytes.span());
    const auto [place, is_new] = blob_indices_.emplace(digest, blobs_.size());
    if (is_new) {
      AppendData(PaddingAfter(data_bytes_));
      blobs_.emplace_back(data_bytes_, bytes.size(), digest.low, digest.high);
      AppendData(bytes.span());
    }
    return place->second;
  }

  Offset<flatbuffers::String> Write(const std::string& text) {
    return builder_.CreateSharedString(text);
  }

  template <typename Stored, typename Items>
  Offset<flatbuffers::Vector<Offset<Stored>>> WriteAll(const Items& items) {
    std::vector<Offset<Stored>> offsets;
    offsets.reserve(items.size());
    for (const auto& item : items) offsets.push_back(Write(item));
    return builder_.CreateVector(offsets);
  }

  Offset<schema::Program> Write(const Program& program) {
    const int native = program.native.empty() ? -1 : AddBlob(program.native);
    return schema::CreateProgram(builder_, Write(program.source), native);
  }

  Offset<schema::Piece> Write(const Piece& piece) {
    return schema::CreatePiece(builder_, piece.offset, AddBlob(piece.data));
  }

  Offset<schema::Memory> Write(const Memory& memory) {
    const auto pieces = WriteAll<schema::Piece>(memory.pieces);
    return schema::CreateMemory(builder_, static_cast<schema::MemoryKind>(memory.kind),
                                memory.bytes, memory.width, memory.height,
                                static_cast<schema::Scalar>(memory.texel), pieces);
  }

  Offset<schema::Binding> Write(const Binding& binding) {
    return schema::CreateBinding(builder_, static_cast<schema::BindingKind>(binding.kind),
                                 binding.is_read, binding.is_written, binding.memory,
                                 binding.offset, binding.bytes);
  }

  Offset<schema::Dispatch> Write(const Dispatch& dispatch) {
    const auto entry = Write(dispatch.entry);
    const auto bindings = WriteAll<schema::Binding>(dispatch.bindings);
    const auto parameters = builder_.CreateVector(dispatch.parameters);
    const auto kernel = Write(dispatch.kernel);
    const auto operators = WriteAll<flatbuffers::String>(dispatch.operators);
    return schema::CreateDispatch(builder_, dispatch.program, entry, bindings, parameters,
                                  dispatch.groups[0], dispatch.groups[1], dispatch.group_size,
                                  kernel, operators, dispatch.flops, dispatch.bytes_moved);
  }

  Offset<schema::Port> Write(const Port& port) {
    const auto name = Write(port.name);
    const auto shape = builder_.CreateVector(port.type.shape);
    return schema::CreatePort(builder_, name, static_cast<schema::Scalar>(port.type.scalar), shape,
                              port.quantization.scale, port.quantization.zero_point, port.memory,
                              port.gap);
  }

  Offset<schema::Needs> WriteNeeds(const Variant& variant) {
    const GpuLimits& limits = variant.needed_limits;
    return schema::CreateNeeds(
        builder_, limits.work_group_size, limits.local_memory_bytes, limits.buffer_bytes,
        limits.constant_buffer_bytes, limits.texture_size, limits.buffer_alignment, limits.buffers,
        limits.constant_buffers, limits.images, limits.sampled_textures,
        variant.needed_loop_iterations, WriteAll<flatbuffers::String>(variant.needed_extensions));
  }

  Offset<schema::Variant> Write(const Variant& variant) {
    const auto device = Write(variant.device);
    const auto platform = Write(variant.platform);
    const auto driver = Write(variant.driver);
    const auto needs = WriteNeeds(variant);
    const auto model = Write(variant.model);
    const auto compiler = Write(variant.compiler);
    const auto options = Write(variant.options);
    const auto programs = WriteAll<schema::Program>(variant.programs);
    const auto memories = WriteAll<schema::Memory>(variant.memories);
    const auto dispatches = WriteAll<schema::Dispatch>(variant.dispatches);
    const auto inputs = WriteAll<schema::Port>(variant.inputs);
    const auto outputs = WriteAll<schema::Port>(variant.outputs);
    return schema::CreateVariant(builder_, static_cast<schema::Api>(variant.api), device, platform,
                                 driver, needs, model, compiler, options,
                                 variant.allows_precision_loss, variant.is_tuned, variant.max_batch,
                                 programs, memories, dispatches, inputs, outputs);
  }

  Header header_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<schema::Blob> blobs_;
  std::map<Digest, int> blob_indices_;
  uint64_t data_bytes_ = 0;
  std::vector<absl::Span<const uint8_t>> parts_;
};

bool ServeTheSame(const Variant& a, const Variant& b) {
  const auto key = [](const Variant& v) {
    return std::tie(v.api, v.device, v.platform, v.driver, v.options);
  };
  return key(a) == key(b) &&
         std::equal(a.inputs.begin(), a.inputs.end(), b.inputs.begin(), b.inputs.end(),
                    [](const Port& x, const Port& y) { return x.type == y.type; });
}

}  // namespace

std::vector<uint8_t> Serialize(absl::Span<const Variant> variants) {
  const Writer writer(variants);
  std::vector<uint8_t> file;
  file.reserve(writer.file_bytes());
  for (const auto part : writer.parts()) file.insert(file.end(), part.begin(), part.end());
  return file;
}

std::vector<uint8_t> SerializeAndRelease(Variant variant) {
  const Writer writer({&variant, 1});
  std::map<std::pair<const uint8_t*, size_t>, SharedBytes> weights;
  for (Memory& memory : variant.memories) {
    for (Piece& piece : memory.pieces) {
      const std::pair place(piece.data.data(), piece.data.size());
      weights[place] = std::move(piece.data);
    }
  }
  std::vector<uint8_t> file;
  file.reserve(writer.file_bytes());
  for (const auto part : writer.parts()) {
    file.insert(file.end(), part.begin(), part.end());
    weights.erase({part.data(), part.size()});
  }
  return file;
}

int64_t SerializedBytes(absl::Span<const Variant> variants) {
  return static_cast<int64_t>(Writer(variants).file_bytes());
}

absl::Status WriteFile(absl::Span<const Variant> variants, const std::string& path,
                       FileAccess access) {
  return WriteFileAtomically(path, Writer(variants).parts(), access);
}

absl::Status AddVariant(Variant variant, std::vector<Variant>& variants) {
  // Otherwise the results would depend on which device loads the file.
  if (!variants.empty() && variants.front().model != variant.model) {
    return absl::FailedPreconditionError(
        "the variants come from different models, or different versions of one. Compile them all "
        "from the same model, into a new file");
  }
  for (Variant& other : variants) {
    if (!ServeTheSame(other, variant)) continue;
    other = std::move(variant);
    return absl::OkStatus();
  }
  variants.push_back(std::move(variant));
  return absl::OkStatus();
}

}  // namespace ingot::plan
