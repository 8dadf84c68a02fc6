#ifndef INGOT_GPU_TESTS_MADE_UP_GPUS_H_
#define INGOT_GPU_TESTS_MADE_UP_GPUS_H_

#include <string>
#include <utility>

#include "gpu/common/target/gpu_info.h"

// Descriptions of devices that are not here, for compiling without running.
namespace ingot {

inline GpuInfo MadeUpGpu(GpuApi api, std::string name, GpuLimits limits = {}) {
  return Recognize({.api = api, .name = std::move(name), .limits = limits});
}

inline GpuInfo MadeUpHopper() {
  return Recognize({.name = "NVIDIA H100",
                    .compute_units = 132,
                    .compute_capability = 90,
                    .limits = {.work_group_size = 1024,
                               .local_memory_bytes = 48 << 10,
                               .buffer_bytes = int64_t{16} << 30,
                               .buffers = 128,
                               .images = 16}});
}

}  // namespace ingot

#endif  // INGOT_GPU_TESTS_MADE_UP_GPUS_H_
