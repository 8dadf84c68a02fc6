#include "gpu/cl/nvidia/cubin.h"

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "gpu/common/base/parallel.h"
#include "gpu/common/base/shared_library.h"

namespace ingot::cl::nvidia {
namespace {

// The few calls of CUDA's driver API that are needed, so that building needs no CUDA toolkit. Each
// returns 0 for success. A device is an int; contexts and link states are pointers.
struct Cuda {
  int (*init)(unsigned flags);
  int (*count_devices)(int* count);
  int (*get_device)(int* device, int ordinal);
  int (*get_attribute)(int* value, int attribute, int device);
  int (*retain_context)(void** context, int device);
  int (*release_context)(int device);
  int (*push_context)(void* context);
  int (*pop_context)(void** context);
  int (*link_create)(unsigned option_count, int* options, void** values, void** link);
  int (*link_add)(void* link, int kind, void* data, size_t size, const char* name,
                  unsigned option_count, int* options, void** values);
  int (*link_complete)(void* link, void** cubin, size_t* size);
  int (*link_destroy)(void* link);
};

constexpr int kComputeCapabilityMajor = 75;
constexpr int kComputeCapabilityMinor = 76;
constexpr char kElf[] = "\177ELF";
constexpr int kPtxInput = 1;
constexpr int kTargetOption = 9;
constexpr uintptr_t kHopperTarget = 0x10000 + 90;

std::optional<Cuda> LoadCuda() {
  const SharedLibrary library({"libcuda.so.1"});
  Cuda cuda = {};
  const bool found = library.Find("cuInit", cuda.init) &&
                     library.Find("cuDeviceGetCount", cuda.count_devices) &&
                     library.Find("cuDeviceGet", cuda.get_device) &&
                     library.Find("cuDeviceGetAttribute", cuda.get_attribute) &&
                     library.Find("cuDevicePrimaryCtxRetain", cuda.retain_context) &&
                     library.Find("cuDevicePrimaryCtxRelease_v2", cuda.release_context) &&
                     library.Find("cuCtxPushCurrent_v2", cuda.push_context) &&
                     library.Find("cuCtxPopCurrent_v2", cuda.pop_context) &&
                     library.Find("cuLinkCreate_v2", cuda.link_create) &&
                     library.Find("cuLinkAddData_v2", cuda.link_add) &&
                     library.Find("cuLinkComplete", cuda.link_complete) &&
                     library.Find("cuLinkDestroy", cuda.link_destroy);
  if (!found || cuda.init(0) != 0) return std::nullopt;
  return cuda;
}

// The assembler targets the current context's device, so any with this capability will do.
std::optional<int> FindDevice(const Cuda& cuda, int compute_capability) {
  int count = 0;
  if (cuda.count_devices(&count) != 0) return std::nullopt;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    int major = 0;
    int minor = 0;
    if (cuda.get_device(&device, ordinal) == 0 &&
        cuda.get_attribute(&major, kComputeCapabilityMajor, device) == 0 &&
        cuda.get_attribute(&minor, kComputeCapabilityMinor, device) == 0 &&
        10 * major + minor == compute_capability) {
      return device;
    }
  }
  return std::nullopt;
}

// Empty on failure.
SharedBytes Assemble(const Cuda& cuda, void* context, const SharedBytes& ptx) {
  if (cuda.push_context(context) != 0) return {};
  const absl::Cleanup pop = [&] { cuda.pop_context(&context); };
  std::string text(AsText(ptx.span()));  // The assembler wants a final NUL.
  // By default it targets the plain architecture, whatever the PTX says.
  const unsigned option_count = text.find(".target sm_90a") == std::string::npos ? 0 : 1;
  int option = kTargetOption;
  void* target = std::bit_cast<void*>(kHopperTarget);
  void* link = nullptr;
  if (cuda.link_create(option_count, &option, &target, &link) != 0) return {};
  const absl::Cleanup destroy = [&] { cuda.link_destroy(link); };

  void* cubin = nullptr;
  size_t size = 0;
  if (cuda.link_add(link, kPtxInput, text.data(), text.size() + 1, "ingot", 0, nullptr, nullptr) !=
          0 ||
      cuda.link_complete(link, &cubin, &size) != 0) {
    return {};
  }
  const auto* bytes = static_cast<const uint8_t*>(cubin);
  return SharedBytes::Own(std::vector<uint8_t>(bytes, bytes + size));
}

}  // namespace

std::vector<SharedBytes> AssembleCubins(absl::Span<const SharedBytes> ptx, int compute_capability) {
  const std::optional<Cuda> cuda = LoadCuda();
  const std::optional<int> device = cuda ? FindDevice(*cuda, compute_capability) : std::nullopt;
  void* context = nullptr;
  if (!device || cuda->retain_context(&context, *device) != 0) return {};
  const absl::Cleanup release = [&] { cuda->release_context(*device); };

  std::vector<SharedBytes> cubins(ptx.size());
  const absl::Status assembled =
      ParallelFor(static_cast<int>(ptx.size()), ProcessorCount(), [&](int index) {
        const bool is_cubin = absl::StartsWith(AsText(ptx[index].span()), kElf);
        cubins[index] = is_cubin ? ptx[index] : Assemble(*cuda, context, ptx[index]);
        return cubins[index].empty() ? absl::InternalError("no cubin") : absl::OkStatus();
      });
  return assembled.ok() ? cubins : std::vector<SharedBytes>();
}

}  // namespace ingot::cl::nvidia
