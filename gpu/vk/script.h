#ifndef INGOT_GPU_VK_SCRIPT_H_
#define INGOT_GPU_VK_SCRIPT_H_

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "gpu/vk/pipeline.h"
#include "gpu/vk/storage.h"

namespace ingot::vk {

// The commands of one submission, as plain data. Equal scripts give equal command buffers, so a
// repeated run records nothing.
struct Script {
  // Some bytes of a buffer, or of an image as if its rows had no gaps.
  struct Use {
    const Storage* storage = nullptr;
    uint64_t storage_id = 0;
    int64_t offset = 0;
    int64_t bytes = 0;
    bool writes = false;

    bool operator==(const Use&) const = default;
  };

  struct Command {
    enum class Kind {
      kDispatch,  // Uses each of its pipeline's bindings.
      kCopy,      // From its first use to its second. At most one is of an image.
      kPrepare,   // Gives a new image its layout.
      kAcquire,   // Takes imported memory from its owner.
      kRelease,
    };

    Kind kind = Kind::kDispatch;
    int uses = 0;  // It takes the next so many of each.
    int parameters = 0;
    const Pipeline* pipeline = nullptr;
    uint64_t pipeline_id = 0;
    std::array<uint32_t, 3> groups = {};

    bool operator==(const Command&) const = default;
  };

  std::vector<Command> commands;
  std::vector<Use> uses;
  std::vector<int32_t> parameters;
  bool is_timed = false;  // Then each command runs alone, between two timestamps.

  bool operator==(const Script&) const = default;
};

// A script that is being written, and the objects that must last until it has run.
struct Draft {
  // To the last command.
  void AddUse(const std::shared_ptr<const Storage>& storage, int64_t offset, int64_t bytes,
              bool writes) {
    ++script.commands.back().uses;
    script.uses.push_back({.storage = storage.get(),
                           .storage_id = storage->id(),
                           .offset = offset,
                           .bytes = bytes,
                           .writes = writes});
    kept.push_back(storage);
  }

  // The lists keep their room.
  void Clear() {
    script.commands.clear();
    script.uses.clear();
    script.parameters.clear();
    script.is_timed = false;
    kept.clear();
  }

  Script script;
  std::vector<std::shared_ptr<const void>> kept;
};

}  // namespace ingot::vk

#endif  // INGOT_GPU_VK_SCRIPT_H_
