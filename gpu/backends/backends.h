#ifndef INGOT_GPU_BACKENDS_BACKENDS_H_
#define INGOT_GPU_BACKENDS_BACKENDS_H_

#include <vector>

#include "gpu/backends/apis.h"
#include "gpu/common/runtime/backend.h"

namespace ingot {

// The backends in this program, for runtime::OpenDevice and runtime::FindDevices. Which target of
// this package it links decides them.
std::vector<runtime::Backend> LinkedBackends();

template <GpuApi kApi>
runtime::Backend BackendOf() {
  constexpr auto kGet = RowOf(kApi).backend;
  constexpr const char* kSelector = RowOf(kApi).words.selector;
  runtime::Backend backend = kGet();
  backend.name = kSelector;
  return backend;
}

}  // namespace ingot

#endif  // INGOT_GPU_BACKENDS_BACKENDS_H_
