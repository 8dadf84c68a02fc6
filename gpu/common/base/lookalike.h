#ifndef INGOT_GPU_COMMON_BASE_LOOKALIKE_H_
#define INGOT_GPU_COMMON_BASE_LOOKALIKE_H_

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace ingot {

// Says what a file of the wrong kind is instead, and what to do: "the file is an HTML page; ...".
// Empty for a kind that is not known.
std::string NameLookalike(absl::Span<const uint8_t> file);

// For a reader of `wanted`, as "an .ingot file": "not an .ingot file: the file is ...". `advice`
// follows where the kind is not known.
std::string ExplainWrongFile(absl::Span<const uint8_t> file, absl::string_view wanted,
                             absl::string_view advice);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_BASE_LOOKALIKE_H_
