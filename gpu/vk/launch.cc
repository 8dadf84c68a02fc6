#include "gpu/vk/launch.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/status_macros.h"

namespace ingot::vk {
namespace {

VkDescriptorType TypeOf(plan::BindingKind kind) {
  switch (kind) {
    case plan::BindingKind::kBuffer:
      return VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    case plan::BindingKind::kConstantBuffer:
      return VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
    case plan::BindingKind::kSampledTexture:
      return VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    default:
      return VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
  }
}

// Vulkan itself checks nothing.
bool Suits(const ShaderInterface& shader, const plan::Dispatch& dispatch,
           absl::Span<const runtime::BoundMemory> memories) {
  std::vector<VkDescriptorType> types;
  for (const runtime::BoundMemory& memory : memories) types.push_back(TypeOf(memory.kind));
  if (dispatch.parameters.size() > kMostPushedParameters) {
    types.push_back(VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER);
  }
  return shader.group_size == dispatch.group_size &&
         std::ranges::equal(types, shader.bindings, {}, {}, &ShaderInterface::Binding::type);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Launch>> Launch::Create(
    const Context& context, const Program& program, const plan::Dispatch& dispatch,
    absl::Span<const runtime::BoundMemory> memories, int batch) {
  if (!Suits(program.pipeline()->interface(), dispatch, memories)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "kernel ", dispatch.kernel, " has other bindings or threads than its launch gives it"));
  }
  auto launch = std::make_unique<Launch>();
  launch->context_ = &context;
  launch->program_ = &program;
  launch->kernel_ = dispatch.kernel;
  launch->memories_.assign(memories.begin(), memories.end());
  launch->parameters_ = dispatch.parameters;
  RETURN_IF_ERROR(launch->SetGrid({dispatch.groups[0], dispatch.groups[1], batch}));
  return launch;
}

absl::Status Launch::SetGrid(std::array<int32_t, 3> groups) {
  const uint32_t* const most = context_->limits().maxComputeWorkGroupCount;
  for (int axis = 0; axis < 3; ++axis) {
    if (groups[axis] <= int64_t{most[axis]}) continue;
    return absl::ResourceExhaustedError(absl::StrCat(
        "kernel ", kernel_, " needs ", groups[axis], " work-groups along one axis, but ",
        context_->info().name, " allows ", most[axis]));
  }
  std::ranges::copy(groups, groups_.begin());
  return absl::OkStatus();
}

absl::Status Launch::Rebind(int binding, const runtime::BoundMemory& memory) {
  memories_[binding] = memory;
  return absl::OkStatus();
}

absl::Status Launch::Resize(std::array<int32_t, 2> groups, absl::Span<const int32_t> parameters) {
  std::copy_n(parameters.begin(), std::min(parameters.size(), parameters_.size()),
              parameters_.begin());
  return SetGrid({groups[0], groups[1], static_cast<int32_t>(groups_[2])});
}

int64_t Launch::staged_bytes() const {
  if (parameters_.size() <= kMostPushedParameters) return 0;
  return RoundUp(std::ssize(parameters_) * 4, context_->info().limits.buffer_alignment);
}

void Launch::AddTo(Draft& draft, const std::shared_ptr<const Storage>& staging,
                   int64_t offset) const {
  const std::shared_ptr<const Pipeline>& pipeline = program_->pipeline();
  Script& script = draft.script;
  script.commands.push_back(
      {.pipeline = pipeline.get(), .pipeline_id = pipeline->id(), .groups = groups_});
  draft.kept.push_back(pipeline);
  for (int index = 0; const runtime::BoundMemory& bound : memories_) {
    const std::shared_ptr<const Storage>& storage = StorageOf(*bound.memory);
    // A range cannot be empty, and a shader cannot reach a part of a vector.
    const int64_t first = storage->is_image() || bound.bytes == 0 ? 0 : bound.offset;
    const int64_t bytes = storage->is_image()
                              ? storage->bytes()
                              : RoundUp(std::max<int64_t>(bound.bytes, 1), runtime::kPortAlignment);
    draft.AddUse(storage, first, std::min(bytes, storage->bytes() - first),
                 pipeline->interface().bindings[index++].is_written);
  }
  if (staged_bytes() > 0) {
    std::memcpy(staging->mapped() + offset, parameters_.data(), parameters_.size() * 4);
    draft.AddUse(staging, offset, staged_bytes(), /*writes=*/false);
  } else {
    script.commands.back().parameters = static_cast<int>(parameters_.size());
    script.parameters.insert(script.parameters.end(), parameters_.begin(), parameters_.end());
  }
}

}  // namespace ingot::vk
