#ifndef INGOT_GPU_COMMON_TASK_TEXTURE_DESCRIPTOR_H_
#define INGOT_GPU_COMMON_TASK_TEXTURE_DESCRIPTOR_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/task/kernel.h"
#include "gpu/common/task/kernel_writer.h"
#include "gpu/common/task/object_descriptor.h"

namespace ingot {

// A 2-D array of vectors, which one kernel either reads or writes. Its selectors:
//   Read(x, y)   Write(value, x, y)
class TextureDescriptor : public ObjectDescriptor {
 public:
  // `kind` is kImage, or kSampledTexture to read through a sampler.
  TextureDescriptor(Resource::Kind kind, Access access, ScalarType scalar, Contents contents)
      : resource_{
            .kind = kind, .access = access, .scalar = scalar, .contents = std::move(contents)} {}

  absl::StatusOr<std::string> Select(const Selector& selector,
                                     KernelWriter& writer) const override {
    const bool writes = Writes(resource_.access);
    if (selector.name != (writes ? "Write" : "Read")) return selector.Unknown();
    RETURN_IF_ERROR(selector.Expect(writes ? 3 : 2));
    const Resource texture = writer.Require(resource_);
    const auto& arguments = selector.arguments;
    return writes ? writer.dialect().StoreTexel(texture, arguments[1], arguments[2], arguments[0])
                  : writer.dialect().LoadTexel(texture, arguments[0], arguments[1]);
  }

 private:
  Resource resource_;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_TEXTURE_DESCRIPTOR_H_
