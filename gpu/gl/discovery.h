#ifndef INGOT_GPU_GL_DISCOVERY_H_
#define INGOT_GPU_GL_DISCOVERY_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/gl/context.h"

namespace ingot::gl {

// Only a context can describe its GPU.
struct DescribedContext {
  std::shared_ptr<Context> context;
  GpuInfo info;
};

// A new context on each GPU. Finding none is an error that says what to install.
absl::StatusOr<std::vector<DescribedContext>> CreateContexts();

absl::StatusOr<DescribedContext> BorrowCurrentContext();

}  // namespace ingot::gl

#endif  // INGOT_GPU_GL_DISCOVERY_H_
