#ifndef INGOT_GPU_COMMON_TASK_KERNEL_H_
#define INGOT_GPU_COMMON_TASK_KERNEL_H_

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/target/abilities.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot {

enum class Access {
  kRead,
  kWrite,
  // For an output that takes the place of an input, and for that input.
  kAliasedRead,
  kAliasedWrite,
};

constexpr bool Writes(Access access) {
  return access == Access::kWrite || access == Access::kAliasedWrite;
}

constexpr bool IsAliased(Access access) {
  return access == Access::kAliasedRead || access == Access::kAliasedWrite;
}

// What a resource holds: a tensor of the graph, data that came with the kernel, or scratch.
struct Contents {
  static constexpr int kNoTensor = -1;

  int tensor = kNoTensor;
  TensorLayout layout;
  SharedBytes data;
  int64_t quantized_bytes = 0;  // Of weights that stay quantized: `layout` orders their codes.
  int64_t scratch_bytes = 0;    // Of memory that is the kernel's own, and zero when a run starts.
};

// A buffer or texture that a kernel declares.
struct Resource {
  enum class Kind { kGlobalBuffer, kConstantBuffer, kLocalBuffer, kImage, kSampledTexture };

  Kind kind = Kind::kGlobalBuffer;
  Access access = Access::kRead;
  ScalarType scalar = ScalarType::kFloat32;
  int width = kLanes;  // Scalars in an element: 1 or 4.
  int64_t count = 0;   // Elements; for constant and local buffers.
  Contents contents;
  std::string name;

  bool is_half() const { return scalar == ScalarType::kFloat16; }
  int64_t bytes() const { return count * width * SizeOf(scalar); }
};

// A task's code with every selector resolved. A Dialect makes a program of it.
struct Kernel {
  std::map<std::string, std::string> constants;
  std::vector<Resource> resources;
  std::vector<Size> parameters;

  // Function definitions, which end with `Main(tile, thread)`. They start their parameters with
  // CONTEXT, and calls start their arguments with PASS_CONTEXT: that is how resources reach them in
  // a language without global variables.
  std::string code;
  std::vector<std::string> functions;

  AbilitySet needs;

  int threads = 1;          // In a work-group.
  int resident_groups = 0;  // That must fit one compute unit's registers; 0 to leave that open.
  Size tiles = 1;           // Work-groups that do work; the grid may have a few more.
  std::array<Size, 2> groups = {1, 1};
  std::string tiles_text;  // Where the grid has two axes: a literal or a parameter.

  // Parameters that come from the model's weights rather than its shapes.
  std::vector<bool> is_learned;

  // Whether its index arithmetic could exceed int32. Such a kernel must not run.
  bool overflows = false;

  bool Needs(Ability ability) const { return needs.contains(ability); }
  int64_t local_bytes() const {
    int64_t bytes = 0;
    for (const Resource& resource : resources) {
      if (resource.kind == Resource::Kind::kLocalBuffer) bytes += resource.bytes();
    }
    return bytes;
  }
};

// Kernels that run in a single launch, stage after stage. They use only buffers.
struct Chain {
  struct Place {
    int buffer = 0;  // Of the launch.
    int64_t offset = 0;
  };
  struct Link {
    const Kernel* kernel = nullptr;
    std::vector<Place> places;  // One for each of its global buffers.
    int tiles_at_once = 1;      // In each of the launch's work-groups.
    int first_share = 0;        // That gets its first tile.
  };
  // Its links do not depend on each other.
  struct Stage {
    std::vector<Link> links;
    // Weights of the next stage, which can be on their way to the cache while this one runs.
    Place prefetch;
    int64_t prefetch_bytes = 0;
  };

  std::vector<Stage> stages;
  int64_t local_bytes = 0;  // That a work-group may use.
  int64_t counter = 0;      // Where the first buffer holds 256 bytes that are zero at the start.
  // For each buffer of the launch.
  std::vector<Access> buffers;
  std::vector<Size> parameters;  // Its links' parameters and tile counts that vary.
  AbilitySet needs;
  int groups = 1;
  int threads = 1;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_KERNEL_H_
