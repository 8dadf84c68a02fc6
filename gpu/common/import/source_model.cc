#include "gpu/common/import/source_model.h"

#include <climits>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/type_check.h"

namespace ingot {
namespace {

absl::Status WrongSize(const TensorType& type, size_t size) {
  return absl::InvalidArgumentError(absl::StrCat("a constant of shape ", ShapeText(type.shape),
                                                 " does not match its ", size, " bytes of data"));
}

}  // namespace

absl::StatusOr<ModelFile> MapModelFile(const std::string& path) {
  ASSIGN_OR_RETURN(SharedBytes bytes, MapFile(path));
  const absl::StatusOr<std::string> real_path = RealPath(path);
  return ModelFile{.bytes = std::move(bytes),
                   .folder = FolderOf(path),
                   .real_folder = real_path.ok() ? FolderOf(*real_path) : ""};
}

absl::StatusOr<std::string> RealPath(const std::string& path) {
  char resolved[PATH_MAX];
  if (realpath(path.c_str(), resolved) == nullptr) return FileError(path, "open");
  return resolved;
}

std::vector<Symbol> SymbolsOf(const std::vector<Feed>& feeds) {
  std::vector<Symbol> symbols;
  for (const Feed& feed : feeds) {
    for (const Size& size : feed.type.shape) {
      for (const Symbol& symbol : size.Symbols()) {
        if (symbol.id >= symbols.size()) symbols.resize(symbol.id + 1);
        symbols[symbol.id] = symbol;
      }
    }
  }
  return symbols;
}

absl::StatusOr<Tensor> TensorFromBytes(TensorType type, const SharedBytes& bytes) {
  RETURN_IF_ERROR(CheckShape(type.shape));
  if (bytes.size() != type.bytes()) return WrongSize(type, bytes.size());
  if (reinterpret_cast<uintptr_t>(bytes.data()) % SizeOf(type.scalar) == 0) {
    return Tensor(std::move(type), bytes);
  }
  const Tensor unaligned({.scalar = ScalarType::kUint8, .shape = {type.bytes()}}, bytes);
  return unaligned.Derived(std::move(type), [](const Tensor& source) {
    const absl::Span<const uint8_t> span = source.bytes().span();
    return SharedBytes::Own(std::vector<uint8_t>(span.begin(), span.end()));
  });
}

absl::StatusOr<Tensor> TensorFromNibbles(TensorType type, absl::Span<const uint8_t> bytes) {
  RETURN_IF_ERROR(CheckShape(type.shape));
  if (bytes.size() != DivideRoundUp(type.bytes(), 2)) return WrongSize(type, bytes.size());
  const int sign = type.scalar == ScalarType::kInt8 ? 8 : 0;
  std::vector<int8_t> values(type.bytes());
  for (size_t i = 0; i < values.size(); ++i) {
    const int nibble = (bytes[i / 2] >> (i % 2 * 4)) & 15;
    values[i] = static_cast<int8_t>((nibble ^ sign) - sign);
  }
  return Tensor(std::move(type), SharedBytes::Own(std::move(values)));
}

}  // namespace ingot
