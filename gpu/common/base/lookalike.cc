#include "gpu/common/base/lookalike.h"

#include <cstdint>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "gpu/common/base/bytes.h"

namespace ingot {
namespace {

struct Signature {
  size_t offset = 0;
  absl::string_view bytes;
  absl::string_view kind;
};

constexpr absl::string_view kCheckpoint =
    "a PyTorch checkpoint or another pickle; export the model with torch.onnx.export";

constexpr Signature kSignatures[] = {
    {0, "version https://git-lfs", "a Git LFS pointer; run `git lfs pull` to get the real one"},
    {0, "\x80\x02", kCheckpoint},
    {0, "\x80\x03", kCheckpoint},
    {0, "\x80\x04", kCheckpoint},
    {0, "\x80\x05", kCheckpoint},
    {0, "\x89HDF", "an HDF5 file, as Keras writes; convert the model to TFLite or ONNX"},
    {0, "\x1f\x8b", "a gzip archive; unpack it first"},
    {257, "ustar", "a tar archive; unpack it first"},
    {0, "GGUF", "a GGUF file, which holds no graph; use an ONNX export of the model"},
    {4,
     {"\0\0\0\0{\"", 6},
     "a safetensors file, which holds no graph; use an ONNX export of the model"},
    {4, "ORTM", "in ONNX Runtime's own format; use the .onnx model that it was made from"},
    {4, "TFL3", "a TFLite model, which `ingot compile` takes"},
    {0, "\x89INGOT", "an .ingot file"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x89PNG", "a PNG picture"},
    {0, "\xff\xd8\xff", "a JPEG picture"},
    {0, "GIF8", "a GIF picture"},
    {8, "WEBP", "a WebP picture"},
    {4, "ftyphei", "a HEIC picture"},
    {4, "ftypavif", "an AVIF picture"},
};

absl::string_view KindOfZip(absl::string_view start) {
  if (absl::StrContains(start, "data.pkl")) return kCheckpoint;
  if (absl::StrContains(start, ".npy")) return "an .npz archive; unzip it to get its .npy files";
  return "a zip archive, such as a MediaPipe .task bundle; unzip it and use a file inside";
}

absl::string_view KindOf(absl::string_view start) {
  if (start.empty()) return "empty";
  for (const auto& [offset, bytes, kind] : kSignatures) {
    if (offset < start.size() && absl::StartsWith(start.substr(offset), bytes)) return kind;
  }
  // MediaPipe's bundles have a few bytes of padding before the archive.
  if (absl::StrContains(start.substr(0, 8), "PK\x03\x04")) return KindOfZip(start);
  const absl::string_view text =
      absl::StripLeadingAsciiWhitespace(absl::StripPrefix(start, "\xef\xbb\xbf"));
  for (const absl::string_view tag : {"<!doctype html", "<html", "<head", "<!--", "<?xml"}) {
    if (absl::StartsWithIgnoreCase(text, tag)) {
      return "an HTML or XML page; download the raw file rather than the page that shows it";
    }
  }
  return "";
}

}  // namespace

std::string NameLookalike(absl::Span<const uint8_t> file) {
  const absl::string_view kind = KindOf(AsText(file).substr(0, 512));
  return kind.empty() ? "" : absl::StrCat("the file is ", kind);
}

std::string ExplainWrongFile(absl::Span<const uint8_t> file, absl::string_view wanted,
                             absl::string_view advice) {
  const std::string name = NameLookalike(file);
  return name.empty() ? absl::StrCat("not ", wanted, ". ", advice)
                      : absl::StrCat("not ", wanted, ": ", name);
}

}  // namespace ingot
