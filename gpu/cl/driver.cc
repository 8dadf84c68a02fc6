#include "gpu/cl/driver.h"

#include "absl/strings/str_cat.h"
#include "gpu/common/base/shared_library.h"

namespace ingot::cl {
namespace {

absl::Status FindFunctions() {
  const SharedLibrary library({"libOpenCL.so.1", "libOpenCL.so"});
  if (!library.is_open()) {
    return absl::NotFoundError(
        "OpenCL: the loader, libOpenCL.so.1, was not found. Install it (Debian: "
        "ocl-icd-libopencl1) and your GPU's OpenCL driver, or pocl-opencl-icd to use the CPU.");
  }
  library.Find("clCreateBufferWithProperties", clCreateBufferWithProperties);
  const char* missing = nullptr;
#define INGOT_FIND(name) missing = library.Find(#name, name) ? missing : #name;
  INGOT_CL_FUNCTIONS(INGOT_FIND)
#undef INGOT_FIND
  if (missing == nullptr) return absl::OkStatus();
  return absl::NotFoundError(
      absl::StrCat("OpenCL: the loader lacks ", missing, ". Install one for OpenCL 1.2 or later."));
}

const char* MeaningOf(cl_int code) {
  switch (code) {
    case CL_DEVICE_NOT_AVAILABLE:
      return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE:
      return "the driver has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      return "the device is out of memory";
    case CL_OUT_OF_RESOURCES:
      return "the device is out of resources, or a kernel failed";
    case CL_OUT_OF_HOST_MEMORY:
      return "the host is out of memory";
    case CL_INVALID_BUFFER_SIZE:
    case CL_INVALID_IMAGE_SIZE:
      return "it is larger than the device allows";
    case CL_BUILD_PROGRAM_FAILURE:
    case CL_INVALID_BINARY:
      return "the driver rejects the code";
    case CL_INVALID_KERNEL_NAME:
      return "the program has no such kernel";
    case CL_INVALID_WORK_GROUP_SIZE:
      return "the work-group size is not allowed";
    default:
      return "the driver reports a failure";
  }
}

}  // namespace

absl::Status LoadDriver() {
  static const auto* const loaded = new absl::Status(FindFunctions());
  return *loaded;
}

absl::Status Check(cl_int code, absl::string_view action) {
  if (code == CL_SUCCESS) return absl::OkStatus();
  const bool is_exhausted = code == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                            code == CL_OUT_OF_RESOURCES || code == CL_OUT_OF_HOST_MEMORY ||
                            code == CL_INVALID_BUFFER_SIZE || code == CL_INVALID_IMAGE_SIZE;
  return {is_exhausted ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInternal,
          absl::StrCat("OpenCL could not ", action, ": ", MeaningOf(code), " (error ", code, ")")};
}

}  // namespace ingot::cl
