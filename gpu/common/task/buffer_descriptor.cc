#include "gpu/common/task/buffer_descriptor.h"

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/task/dialect.h"
#include "gpu/common/task/kernel.h"

namespace ingot {
namespace {

Resource::Kind KindOf(MemorySpace space) {
  if (space == MemorySpace::kGlobal) return Resource::Kind::kGlobalBuffer;
  return space == MemorySpace::kConstant ? Resource::Kind::kConstantBuffer
                                         : Resource::Kind::kLocalBuffer;
}

}  // namespace

BufferDescriptor::BufferDescriptor(MemorySpace space, Access access, ScalarType scalar, int width,
                                   int64_t count, Contents contents)
    : resource_{.kind = KindOf(space),
                .access = access,
                .scalar = scalar,
                .width = width,
                .count = count,
                .contents = std::move(contents)} {}

absl::StatusOr<std::string> BufferDescriptor::Select(const Selector& selector,
                                                     KernelWriter& writer) const {
  Resource wanted = resource_;
  if (!selector.object.empty()) wanted.name = "buffer_" + selector.object;
  const Resource buffer = writer.Require(std::move(wanted));
  const Dialect& dialect = writer.dialect();

  if (selector.name == "Write" && Writes(buffer.access)) {
    RETURN_IF_ERROR(selector.Expect(2));
    return dialect.Store(buffer, selector.arguments[1], selector.arguments[0]);
  }
  if (selector.name == "Add" || selector.name == "Exchange") {
    RETURN_IF_ERROR(selector.Expect(2));
    return absl::StrCat(selector.name == "Add" ? "ATOMIC_ADD(" : "ATOMIC_EXCHANGE(",
                        ElementOf(buffer, selector.arguments[1]), ", ", selector.arguments[0], ")");
  }
  if (selector.name == "ReadWord" || selector.name == "ReadWords") {
    RETURN_IF_ERROR(selector.Expect(1));
    return absl::StrCat(selector.name == "ReadWord" ? "WORD_AT(" : "WORDS_AT(", buffer.name, ", ",
                        selector.arguments[0], ")");
  }
  const bool is_pointer = selector.name == "GetPtr" && dialect.has_pointers();
  if (selector.name != "Read" && selector.name != "ReadScalar" && !is_pointer) {
    return selector.Unknown();
  }
  RETURN_IF_ERROR(selector.Expect(1));
  const std::string& index = selector.arguments[0];
  if (is_pointer) return absl::StrCat("(", buffer.name, " + (", index, "))");
  return selector.name == "Read" ? dialect.Load(buffer, index) : dialect.LoadScalar(buffer, index);
}

}  // namespace ingot
