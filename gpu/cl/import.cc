#include "gpu/cl/import.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gpu/cl/driver.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/status_macros.h"

namespace ingot::cl {
namespace {

using runtime::AppObject;
using runtime::Region;

// Later versions of OpenCL and its extensions, which the headers at hand may not have.
constexpr cl_device_info kSvmCapabilities = 0x1053;
constexpr cl_mem_info kUsesSvmPointer = 0x1109;
constexpr cl_ulong kOpaqueFdHandle = 0x2060;
constexpr cl_ulong kDmaBufHandle = 0x2067;
constexpr cl_ulong kDeviceList = 0x2051;
constexpr intptr_t kArmImportType = 0x40B2;
constexpr intptr_t kArmDmaBuf = 0x40B4;
constexpr intptr_t kArmHardwareBuffer = 0x41E2;
using ImportMemoryArm = cl_mem (*)(cl_context, cl_mem_flags, const intptr_t*, void*, size_t,
                                   cl_int*);

constexpr char kKhrOpaqueFd[] = "cl_khr_external_memory_opaque_fd";
constexpr char kKhrDmaBuf[] = "cl_khr_external_memory_dma_buf";
constexpr char kArmDmaBufExtension[] = "cl_arm_import_memory_dma_buf";
constexpr char kArmHardwareBufferExtension[] = "cl_arm_import_memory_android_hardware_buffer";

template <typename Function>
Function FindExtension(const Context& context, const char* name) {
  auto* const platform = Query<cl_platform_id>(clGetDeviceInfo, context.device, CL_DEVICE_PLATFORM);
  return reinterpret_cast<Function>(clGetExtensionFunctionAddressForPlatform(platform, name));
}

bool HasKhr(const Context& context, const char* extension) {
  return context.info.extensions.contains(extension) && clCreateBufferWithProperties != nullptr;
}

bool HasArm(const Context& context, const char* extension) {
  return context.info.extensions.contains(extension) &&
         FindExtension<ImportMemoryArm>(context, "clImportMemoryARM") != nullptr;
}

template <typename Value>
Value Property(cl_mem memory, cl_mem_info name) {
  return Query<Value>(clGetMemObjectInfo, memory, name);
}

Region BufferRegion(Owned<cl_mem> handle, int64_t bytes, Memory::Handover handover = {}) {
  const auto allocation = reinterpret_cast<uintptr_t>(handle.get());
  const plan::Memory description = {.bytes = bytes};
  return {.memory = Adopt(std::move(handle), description, handover),
          .description = description,
          .allocation = allocation};
}

absl::StatusOr<Owned<cl_mem>> BufferOver(const Context& context, void* host, int64_t bytes) {
  cl_int code = CL_SUCCESS;
  Owned<cl_mem> handle(clCreateBuffer(
      context.handle.get(), host != nullptr ? CL_MEM_USE_HOST_PTR : 0, bytes, host, &code));
  RETURN_IF_ERROR(Check(code, absl::StrCat("make a buffer of ", bytes, " bytes")));
  return handle;
}

// Where the buffer lies over the host's bytes, the transfers around a run copy nothing.
absl::StatusOr<Region> ImportHost(const Context& context, const AppObject& object) {
  const auto alignment_bits =
      Query<cl_uint>(clGetDeviceInfo, context.device, CL_DEVICE_MEM_BASE_ADDR_ALIGN);
  const auto alignment = std::max<uintptr_t>(alignment_bits / 8, runtime::kPortAlignment);
  const bool is_in_place =
      SharesHostMemory(context) && reinterpret_cast<uintptr_t>(object.pointer) % alignment == 0;
  ASSIGN_OR_RETURN(Owned<cl_mem> handle,
                   BufferOver(context, is_in_place ? object.pointer : nullptr, *object.bytes));
  return BufferRegion(std::move(handle), *object.bytes);
}

// A buffer over a pointer from clSVMAlloc is that memory, and the driver checks its size.
absl::StatusOr<Region> ImportSvm(const Context& context, const AppObject& object) {
  absl::StatusOr<Owned<cl_mem>> handle = BufferOver(context, object.pointer, *object.bytes);
  if (!handle.ok() || Property<cl_bool>(handle->get(), kUsesSvmPointer) == 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("the pointer is not to ", *object.bytes,
                     " bytes from clSVMAlloc: it is smaller, or of another context"));
  }
  if (reinterpret_cast<uintptr_t>(object.pointer) % runtime::kPortAlignment != 0) {
    return absl::InvalidArgumentError("the pointer is misaligned: it must be a multiple of 16");
  }
  Region region = BufferRegion(*std::move(handle), *object.bytes);
  region.allocation = Region::kAddressSpace;
  region.start = reinterpret_cast<intptr_t>(object.pointer);
  return region;
}

absl::StatusOr<plan::Memory> DescribeImage(cl_mem image) {
  const auto format = Query<cl_image_format>(clGetImageInfo, image, CL_IMAGE_FORMAT);
  const auto size = [&](cl_image_info side) {
    return static_cast<int32_t>(Query<size_t>(clGetImageInfo, image, side));
  };
  for (const auto& [texel, channel_type] : kChannelTypes) {
    if (format.image_channel_order != CL_RGBA || format.image_channel_data_type != channel_type)
      continue;
    return plan::Memory{.kind = plan::MemoryKind::kTexture,
                        .width = size(CL_IMAGE_WIDTH),
                        .height = size(CL_IMAGE_HEIGHT),
                        .texel = texel};
  }
  return absl::InvalidArgumentError(
      "the image must be CL_RGBA, of CL_FLOAT, CL_HALF_FLOAT, CL_UNORM_INT8 or CL_SIGNED_INT8");
}

absl::StatusOr<Region> ImportMemObject(const Context& context, cl_mem memory) {
  if (Property<cl_context>(memory, CL_MEM_CONTEXT) != context.handle.get()) {
    return absl::InvalidArgumentError(
        "the cl_mem belongs to another context than the device's queue");
  }
  Region region = {.allocation = reinterpret_cast<uintptr_t>(memory)};
  const auto type = Property<cl_mem_object_type>(memory, CL_MEM_TYPE);
  if (type == CL_MEM_OBJECT_IMAGE2D) {
    ASSIGN_OR_RETURN(region.description, DescribeImage(memory));
  } else if (type == CL_MEM_OBJECT_BUFFER) {
    region.description.bytes = static_cast<int64_t>(Property<size_t>(memory, CL_MEM_SIZE));
    if (cl_mem parent = Property<cl_mem>(memory, CL_MEM_ASSOCIATED_MEMOBJECT)) {
      region.allocation = reinterpret_cast<uintptr_t>(parent);
      region.start = static_cast<int64_t>(Property<size_t>(memory, CL_MEM_OFFSET));
    }
    if (Property<uintptr_t>(memory, CL_MEM_HOST_PTR) % runtime::kPortAlignment != 0) {
      return absl::InvalidArgumentError(
          "the buffer's host pointer is misaligned: it must be a multiple of 16");
    }
  } else {
    return absl::InvalidArgumentError("the cl_mem is neither a buffer nor a 2-D image");
  }
  const auto flags = Property<cl_mem_flags>(memory, CL_MEM_FLAGS);
  if ((flags & CL_MEM_READ_ONLY) != 0) region.unwritable = "a cl_mem that is CL_MEM_READ_ONLY";
  if ((flags & CL_MEM_WRITE_ONLY) != 0) region.unreadable = "a cl_mem that is CL_MEM_WRITE_ONLY";
  RETURN_IF_ERROR(Check(clRetainMemObject(memory), "retain the cl_mem"));
  region.memory = Adopt(Owned<cl_mem>(memory), region.description);
  return region;
}

absl::StatusOr<Region> ImportKhr(const Context& context, const AppObject& object, cl_ulong type) {
  ASSIGN_OR_RETURN(const int fd, runtime::DuplicateFd(object));
  const cl_ulong properties[] = {type,        static_cast<cl_ulong>(fd),
                                 kDeviceList, reinterpret_cast<cl_ulong>(context.device),
                                 0,           0};
  cl_int code = CL_SUCCESS;
  Owned<cl_mem> handle(clCreateBufferWithProperties(
      context.handle.get(), properties, CL_MEM_READ_WRITE, *object.bytes, nullptr, &code));
  // Only success gives the descriptor to the driver.
  const FileDescriptor unused(code == CL_SUCCESS ? -1 : fd);
  RETURN_IF_ERROR(Check(code, "import the file descriptor"));
  using Call = Memory::Handover::Call;
  return BufferRegion(
      std::move(handle), *object.bytes,
      {.acquire = FindExtension<Call>(context, "clEnqueueAcquireExternalMemObjectsKHR"),
       .release = FindExtension<Call>(context, "clEnqueueReleaseExternalMemObjectsKHR")});
}

absl::StatusOr<Region> ImportArm(const Context& context, const AppObject& object) {
  const bool is_dma_buf = object.route == MemoryRoute::kDmaBuf;
  ASSIGN_OR_RETURN(int fd, is_dma_buf ? runtime::DuplicateFd(object) : -1);
  // This extension takes no descriptor over.
  auto kept = std::make_shared<FileDescriptor>(fd);
  const intptr_t properties[] = {kArmImportType, is_dma_buf ? kArmDmaBuf : kArmHardwareBuffer, 0};
  cl_int code = CL_SUCCESS;
  Owned<cl_mem> handle(FindExtension<ImportMemoryArm>(context, "clImportMemoryARM")(
      context.handle.get(), CL_MEM_READ_WRITE, properties, is_dma_buf ? &fd : object.pointer,
      *object.bytes, &code));
  RETURN_IF_ERROR(Check(code, is_dma_buf ? "import the dma-buf" : "import the hardware buffer"));
  Region region = BufferRegion(std::move(handle), *object.bytes);
  region.source = std::move(kept);
  return region;
}

}  // namespace

bool SharesHostMemory(const Context& context) {
  return Query<cl_bool>(clGetDeviceInfo, context.device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
}

absl::Status CheckRoute(const Context& context, MemoryRoute route) {
  const auto needs = [&](bool has, absl::string_view what) {
    return runtime::RouteNeeds(context.info, has, what);
  };
  constexpr char kAppQueue[] = "the app's own context: open the device with OpenDeviceOnQueue";
  switch (route) {
    case MemoryRoute::kHost:
      return absl::OkStatus();
    case MemoryRoute::kOpenClMemory:
      return needs(context.app_queue != nullptr, kAppQueue);
    case MemoryRoute::kSharedVirtualMemory:
      RETURN_IF_ERROR(
          needs(Query<cl_bitfield>(clGetDeviceInfo, context.device, kSvmCapabilities) != 0,
                "shared virtual memory"));
      return needs(context.app_queue != nullptr, kAppQueue);
    case MemoryRoute::kOpaqueFd:
      return needs(HasKhr(context, kKhrOpaqueFd), kKhrOpaqueFd);
    case MemoryRoute::kDmaBuf:
      return needs(HasKhr(context, kKhrDmaBuf) || HasArm(context, kArmDmaBufExtension),
                   absl::StrCat(kKhrDmaBuf, " or ", kArmDmaBufExtension));
    case MemoryRoute::kHardwareBuffer:
      return needs(HasArm(context, kArmHardwareBufferExtension), kArmHardwareBufferExtension);
    case MemoryRoute::kVulkanBuffer:
      return needs(false, "Vulkan: open the device with OpenDeviceOnVulkanQueue");
    default:
      return needs(false, "OpenGL: open the device \"gl:current\"");
  }
}

absl::StatusOr<Region> Import(const Context& context, const AppObject& object) {
  switch (object.route) {
    case MemoryRoute::kHost:
      return ImportHost(context, object);
    case MemoryRoute::kOpenClMemory:
      return ImportMemObject(context, static_cast<cl_mem>(object.pointer));
    case MemoryRoute::kSharedVirtualMemory:
      return ImportSvm(context, object);
    case MemoryRoute::kOpaqueFd:
      return ImportKhr(context, object, kOpaqueFdHandle);
    default:
      return object.route == MemoryRoute::kDmaBuf && HasKhr(context, kKhrDmaBuf)
                 ? ImportKhr(context, object, kDmaBufHandle)
                 : ImportArm(context, object);
  }
}

// Drivers pin a buffer that they allocate on the host, and know its address in later transfers.
absl::StatusOr<std::shared_ptr<void>> AllocatePinned(const Context& context, int64_t bytes) {
  ASSIGN_OR_RETURN(Owned<cl_command_queue> queue, NewQueue(context, 0));
  cl_int code = CL_SUCCESS;
  Owned<cl_mem> buffer(
      clCreateBuffer(context.handle.get(), CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, &code));
  RETURN_IF_ERROR(Check(code, absl::StrCat("pin ", bytes, " bytes")));
  void* const data =
      clEnqueueMapBuffer(queue.get(), buffer.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes,
                         0, nullptr, nullptr, &code);
  RETURN_IF_ERROR(Check(code, absl::StrCat("map ", bytes, " bytes")));
  return std::shared_ptr<void>(
      data, [queue = std::move(queue), buffer = std::move(buffer)](void* mapped) {
        clEnqueueUnmapMemObject(queue.get(), buffer.get(), mapped, 0, nullptr, nullptr);
        clFinish(queue.get());
      });
}

}  // namespace ingot::cl
