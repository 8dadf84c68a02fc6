#ifndef INGOT_TOOLS_CLI_OPTION_VALUES_H_
#define INGOT_TOOLS_CLI_OPTION_VALUES_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "gpu/api/compiler.h"
#include "gpu/api/tensor.h"
#include "gpu/api/tensor_format.h"

// The values of options that have parts. Each function returns whether its text is well formed.
namespace ingot::cli {

// As "3" or "32..640".
inline bool ParseRange(absl::string_view text, SizeRange& range) {
  const size_t dots = text.find("..");
  int32_t least = 0;
  int32_t most = 0;
  if (!absl::SimpleAtoi(text.substr(0, dots), &least) ||
      !absl::SimpleAtoi(dots == absl::string_view::npos ? text : text.substr(dots + 2), &most)) {
    return false;
  }
  range = {.min = least, .max = most};
  return least >= 0 && least <= most;
}

// As "1x3x320x32..640" or "1,3,320,32..640".
inline bool ParseRanges(absl::string_view text, std::vector<SizeRange>& ranges) {
  ranges.clear();
  for (absl::string_view word : absl::StrSplit(text, absl::ByAnyChar("x,"))) {
    if (!ParseRange(word, ranges.emplace_back())) return false;
  }
  return true;
}

// As "0.485,0.456,0.406".
inline bool ParseChannelValues(absl::string_view text, std::vector<double>& values) {
  values.clear();
  for (absl::string_view number : absl::StrSplit(text, ',')) {
    double& value = values.emplace_back();
    if (!absl::SimpleAtod(number, &value) || !std::isfinite(value)) return false;
  }
  return true;
}

inline bool IsNpyPath(absl::string_view text) { return absl::EndsWithIgnoreCase(text, ".npy"); }

// As "16000", "true" or "0.5,-1". They are int64 if all are integers or bools, and else float32.
inline bool ParseNumbers(absl::string_view text, ConstantInput& value) {
  std::vector<int64_t> integers;
  std::vector<float> floats;
  for (absl::string_view word : absl::StrSplit(text, ',')) {
    if (word == "true" || word == "false") word = word == "true" ? "1" : "0";
    if (!absl::SimpleAtof(word, &floats.emplace_back())) return false;
    if (int64_t integer = 0; absl::SimpleAtoi(word, &integer)) integers.push_back(integer);
  }
  const bool is_whole = integers.size() == floats.size();
  value.type = {.scalar = is_whole ? ScalarType::kInt64 : ScalarType::kFloat32,
                .shape = {static_cast<int64_t>(floats.size())}};
  value.bytes.resize(value.type.bytes());
  std::memcpy(value.bytes.data(), is_whole ? static_cast<void*>(integers.data()) : floats.data(),
              value.bytes.size());
  return true;
}

// As "1:2:4".
inline bool ParseFloats(absl::string_view text, std::vector<float>& values) {
  values.clear();
  for (absl::string_view number : absl::StrSplit(text, ':')) {
    if (!absl::SimpleAtof(number, &values.emplace_back())) return false;
  }
  return true;
}

inline bool ParseFormatWord(absl::string_view word, TensorFormat& format) {
  constexpr std::pair<absl::string_view, Layout> kLayouts[] = {{"nchw", Layout::kNchw},
                                                               {"nhwc", Layout::kNhwc},
                                                               {"nhwc4", Layout::kNhwc4},
                                                               {"nc4hw4", Layout::kNc4hw4},
                                                               {"nc16hw16", Layout::kNc16hw16}};
  for (const auto& [name, layout] : kLayouts) {
    if (word != name) continue;
    format.layout = layout;
    return true;
  }
  for (const ScalarType scalar :
       {ScalarType::kFloat32, ScalarType::kFloat16, ScalarType::kInt8, ScalarType::kUint8}) {
    if (word != NameOf(scalar)) continue;
    format.scalar = scalar;
    return true;
  }
  if (word == "texture") {
    format.is_texture = true;
    return true;
  }

  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(word, absl::MaxSplits(':', 1));
  const auto [key, value] = parts;
  if (key == "channel_axis") return absl::SimpleAtoi(value, &format.channel_axis.emplace());
  if (key == "scale") return ParseFloats(value, format.scale);
  if (key == "offset") return ParseFloats(value, format.offset);
  if (key == "row_bytes") return absl::SimpleAtoi(value, &format.row_bytes);
  return key == "padding" && absl::SimpleAtof(value, &format.padding);
}

// As "nhwc4,channel_axis:-1,uint8". Checks only the spelling; the compiler judges the rest.
inline bool ParseFormat(absl::string_view text, TensorFormat& format) {
  const std::vector<absl::string_view> words = absl::StrSplit(text, ',');
  return std::all_of(words.begin(), words.end(),
                     [&](absl::string_view word) { return ParseFormatWord(word, format); });
}

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_OPTION_VALUES_H_
