#ifndef INGOT_TOOLS_CLI_ORIENTATION_H_
#define INGOT_TOOLS_CLI_ORIENTATION_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

// The EXIF tag with which a camera says how it was held.
namespace ingot::cli {

// What to do to the stored pixels. Transposing comes last.
struct Orientation {
  bool reverses_rows = false;
  bool reverses_columns = false;
  bool transposes = false;
};

// As much of the range as there is.
inline absl::string_view PartOf(absl::string_view bytes, size_t offset, size_t size) {
  return bytes.substr(std::min(offset, bytes.size()), size);
}

inline size_t NumberAt(absl::string_view bytes, size_t offset, size_t size,
                       bool is_big_endian = true) {
  const absl::string_view digits = PartOf(bytes, offset, size);
  size_t number = 0;
  for (size_t i = 0; i < digits.size(); ++i) {
    number = number << 8 | static_cast<uint8_t>(digits[is_big_endian ? i : digits.size() - 1 - i]);
  }
  return number;
}

// The TIFF structure in a PNG's eXIf chunk or a JPEG's APP1 segment, or nothing.
inline absl::string_view FindExif(absl::string_view file) {
  if (absl::StartsWith(file, "\x89PNG")) {
    for (size_t at = 8; at < file.size(); at += 12 + NumberAt(file, at, 4)) {
      if (PartOf(file, at + 4, 4) == "eXIf") return PartOf(file, at + 8, NumberAt(file, at, 4));
    }
    return {};
  }
  constexpr size_t kApp1 = 0xffe1;
  constexpr size_t kStartOfScan = 0xffda;
  constexpr size_t kFill = 0xffff;
  for (size_t at = 2; at < file.size() && NumberAt(file, at, 2) != kStartOfScan;) {
    const size_t marker = NumberAt(file, at, 2);
    const size_t length = NumberAt(file, at + 2, 2);
    absl::string_view segment = PartOf(file, at + 4, length - 2);
    if (marker == kApp1 && absl::ConsumePrefix(&segment, {"Exif\0\0", 6})) return segment;
    at += marker == kFill ? 1 : 2 + length;
  }
  return {};
}

// A tag that is absent or damaged changes nothing, as in a viewer.
inline Orientation ReadOrientation(absl::string_view file) {
  constexpr size_t kTag = 0x112;
  constexpr size_t kEntryBytes = 12;
  const absl::string_view exif = FindExif(file);
  const auto number = [&](size_t offset, size_t size) {
    return NumberAt(exif, offset, size, absl::StartsWith(exif, "MM"));
  };
  const size_t directory = number(4, 4);
  for (size_t index = 0; index < number(directory, 2); ++index) {
    const size_t entry = directory + 2 + index * kEntryBytes;
    if (number(entry, 2) != kTag) continue;
    const size_t value = number(entry + 8, 2);
    return {.reverses_rows = value == 3 || value == 4 || value == 6 || value == 7,
            .reverses_columns = value == 2 || value == 3 || value == 7 || value == 8,
            .transposes = value >= 5 && value <= 8};
  }
  return {};
}

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_ORIENTATION_H_
