#include "gpu/common/compiler/assemble.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/compiler/packing.h"
#include "gpu/common/compiler/programs.h"
#include "gpu/common/fusion/task_limits.h"
#include "gpu/common/schedule/lifetimes.h"
#include "gpu/common/schedule/placement.h"
#include "gpu/common/task/port_layout.h"

namespace ingot::compiler {
namespace {

// No driver is known to ask for more, so the plan also suits other devices.
constexpr int64_t kAlignment = 256;
// The least that OpenGL ES guarantees, for the same reason.
constexpr int64_t kPreferredBufferBytes = 128 << 20;

class Assembler {
 public:
  Assembler(const TaskGraph& fused, const Dialect& dialect)
      : fused_(fused),
        graph_(fused.graph),
        dialect_(dialect),
        programs_(dialect, dialect.kernels_per_program()),
        batch_(std::max(fused.options.max_batch, 1)),
        alignment_(std::max(kAlignment, fused.info.limits.buffer_alignment)) {}

  absl::StatusOr<plan::Variant> Run(const std::vector<Candidate>& chosen) && {
    const GpuInfo& info = fused_.info;
    variant_ = {.api = info.api,
                .device = info.name,
                .platform = info.platform,
                .driver = info.driver,
                .needed_limits = {0, 0, 0, 0, 0, alignment_, 0, 0, 0, 0},
                .allows_precision_loss = fused_.options.allow_precision_loss,
                .max_batch = fused_.options.max_batch};
    for (const Port& port : graph_.inputs) variant_.inputs.push_back(AddPort(port));
    for (const Port& port : graph_.outputs) variant_.outputs.push_back(AddPort(port));
    PlaceIntermediates();

    AbilitySet needs;
    for (int task = 0; task < chosen.size(); ++task) {
      if (const absl::Status status = AddDispatch(task, chosen[task]); !status.ok()) {
        const Origin& origin = graph_.origins[graph_[fused_.tasks[task].root].origin];
        return absl::Status(status.code(), absl::StrCat(origin.Text(), ": ", status.message()));
      }
      needs.insert(chosen[task].needs.begin(), chosen[task].needs.end());
    }
    const std::set<std::string> extensions = info.ExtensionsFor(needs);
    variant_.needed_extensions = {extensions.begin(), extensions.end()};
    variant_.programs = programs_.programs();
    for (const plan::Memory& memory : variant_.memories) NoteSize(memory);
    return std::move(variant_);
  }

 private:
  static void Raise(int64_t& needed, int64_t value) { needed = std::max(needed, value); }

  TaskNodes Nodes(int task) const {
    return NodesOf(graph_, fused_.tasks[task],
                   [this](ValueId value) { return fused_.layouts[value].has_value(); });
  }

  int AddMemory(plan::Memory memory) {
    variant_.memories.push_back(std::move(memory));
    return static_cast<int>(variant_.memories.size()) - 1;
  }

  plan::Port AddPort(const Port& port) {
    const TensorLayout& layout = *fused_.layouts[port.value];
    plan::Memory needs = MemoryFor(Footprint::Of(layout));
    // An empty tensor still gets a memory, because no driver allocates nothing.
    if (layout.size() == 0) needs.bytes = 16;
    const int memory = AddMemory(std::move(needs));
    places_[port.value] = {memory, 0};
    TensorType type = StoredType(layout);
    // An empty output is a constant, whose layout has the computed type.
    type.scalar = graph_[port.value].type.scalar;
    return {port.name, std::move(type), port.quantization, memory, layout.gap()};
  }

  void PlaceIntermediates() {
    const Lifetimes lifetimes = FindLifetimes(fused_);
    const Placement placement =
        PlaceByLifetime(lifetimes.tensors, alignment_, fused_.info.limits.buffer_bytes / batch_);
    const int first_memory = static_cast<int>(variant_.memories.size());
    for (const Footprint& memory : placement.memories) AddMemory(MemoryFor(memory));
    for (const auto& [value, tensor] : lifetimes.of_value) {
      places_[value] = placement.places[tensor];
      places_[value].memory += first_memory;
    }
  }

  absl::StatusOr<Place> PlaceConstant(const Resource& resource) {
    const Contents& contents = resource.contents;
    const auto [first, end] = constants_.equal_range(contents.tensor);
    for (auto known = first; known != end && contents.tensor != Contents::kNoTensor; ++known) {
      if (known->second.first == contents.layout) return known->second.second;
    }
    ASSIGN_OR_RETURN(SharedBytes data, Pack(graph_, contents));

    Place place;
    const plan::Memory needs = MemoryFor(contents);
    if (resource.kind != Resource::Kind::kGlobalBuffer) {
      place.memory = AddMemory(needs);
    } else {
      const int64_t capacity = std::min(kPreferredBufferBytes, fused_.info.limits.buffer_bytes);
      if (weights_ < 0 ||
          RoundUp(variant_.memories[weights_].bytes, alignment_) + needs.bytes > capacity) {
        weights_ = AddMemory({});
      }
      place = {weights_, RoundUp(variant_.memories[weights_].bytes, alignment_)};
      variant_.memories[weights_].bytes = place.offset + needs.bytes;
    }
    variant_.memories[place.memory].pieces.push_back({place.offset, std::move(data)});
    constants_.emplace(contents.tensor, std::pair(contents.layout, place));
    return place;
  }

  absl::StatusOr<plan::Binding> Bind(const Resource& resource) {
    const bool is_constant = IsConstant(graph_, resource.contents);
    const int64_t bytes = MemoryFor(resource.contents).bytes;
    const int64_t limit = fused_.info.limits.buffer_bytes;
    if (resource.kind == Resource::Kind::kGlobalBuffer) {
      const int64_t total = bytes * (is_constant ? 1 : batch_);
      const int64_t scalars = total / SizeOf(resource.scalar);
      if (total > limit || scalars > INT32_MAX) {
        return absl::ResourceExhaustedError(absl::StrCat(
            "a tensor needs ", total, " bytes, but one buffer on ", fused_.info.name,
            " holds at most ", std::min(limit, int64_t{INT32_MAX} * SizeOf(resource.scalar))));
      }
    }
    ASSIGN_OR_RETURN(const Place place,
                     is_constant ? PlaceConstant(resource) : places_[resource.contents.tensor]);
    const bool is_part = resource.kind == Resource::Kind::kGlobalBuffer;
    return plan::Binding{BindingKindOf(resource),
                         place.memory,
                         place.offset,
                         is_part ? bytes : variant_.memories[place.memory].bytes,
                         !Writes(resource.access),
                         Writes(resource.access)};
  }

  void NoteNeeds(const Kernel& kernel) {
    std::map<Resource::Kind, int64_t> counts;
    GpuLimits& needed = variant_.needed_limits;
    for (const Resource& resource : kernel.resources) {
      ++counts[resource.kind];
      if (resource.kind == Resource::Kind::kConstantBuffer) {
        Raise(needed.constant_buffer_bytes, resource.bytes());
      }
    }
    Raise(needed.work_group_size, kernel.threads);
    if (!kernel.Needs(Ability::kLargeLocalMemory))
      Raise(needed.local_memory_bytes, kernel.local_bytes());
    Raise(needed.buffers, counts[Resource::Kind::kGlobalBuffer]);
    Raise(needed.constant_buffers, counts[Resource::Kind::kConstantBuffer]);
    Raise(needed.images, counts[Resource::Kind::kImage]);
    Raise(needed.sampled_textures, counts[Resource::Kind::kSampledTexture]);
  }

  void NoteSize(const plan::Memory& memory) {
    const int64_t copies = memory.pieces.empty() ? batch_ : 1;
    if (memory.kind == plan::MemoryKind::kBuffer) {
      Raise(variant_.needed_limits.buffer_bytes, memory.bytes * copies);
    } else {
      Raise(variant_.needed_limits.texture_size,
            std::max<int64_t>(memory.width, memory.height * copies));
    }
  }

  std::vector<std::string> OperatorNames(int task) const {
    std::set<int> origins;
    for (const ValueId value : Nodes(task).computed) origins.insert(graph_[value].origin);
    std::vector<std::string> names;
    for (const int origin : origins) {
      if (!graph_.origins[origin].kind.empty()) names.push_back(graph_.origins[origin].Text());
    }
    return names;
  }

  absl::Status AddDispatch(int task, const Candidate& candidate) {
    const int64_t loop_limit = fused_.info.behaviour.max_loop_iterations;
    if (loop_limit > 0 && candidate.loop_iterations > loop_limit) {
      return absl::UnimplementedError(absl::StrCat("it needs a loop of ", candidate.loop_iterations,
                                                   " steps, but ", fused_.info.name,
                                                   " ends loops after ", loop_limit));
    }
    Raise(variant_.needed_loop_iterations, candidate.loop_iterations);
    ASSIGN_OR_RETURN(const Kernel kernel,
                     Generate(candidate, dialect_, InlinesParameters(fused_.options)));
    NoteNeeds(kernel);

    plan::Dispatch dispatch = programs_.Add(kernel);
    dispatch.kernel = candidate.name;
    dispatch.operators = OperatorNames(task);
    dispatch.flops = candidate.flops;
    for (const Resource& resource : kernel.resources) {
      if (resource.kind == Resource::Kind::kLocalBuffer) continue;
      ASSIGN_OR_RETURN(dispatch.bindings.emplace_back(), Bind(resource));
      dispatch.bytes_moved += MemoryFor(resource.contents).bytes;
    }
    // After the bindings, whose error says more where a tensor's size is the cause.
    if (kernel.overflows) {
      return absl::OutOfRangeError(
          "its positions, with padding and strides, exceed the device's 32-bit integers");
    }
    variant_.dispatches.push_back(std::move(dispatch));
    return absl::OkStatus();
  }

  const TaskGraph& fused_;
  const Graph& graph_;
  const Dialect& dialect_;
  ProgramSet programs_;
  int64_t batch_;
  int64_t alignment_;
  plan::Variant variant_;
  std::map<ValueId, Place> places_;
  std::multimap<ValueId, std::pair<TensorLayout, Place>> constants_;
  int weights_ = -1;  // The memory that constants are being added to.
};

}  // namespace

absl::StatusOr<plan::Variant> Assemble(const TaskGraph& fused, const std::vector<Candidate>& chosen,
                                       const Dialect& dialect) {
  return Assembler(fused, dialect).Run(chosen);
}

}  // namespace ingot::compiler
