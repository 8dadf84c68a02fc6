#ifndef INGOT_GPU_COMMON_TASK_WORDS_H_
#define INGOT_GPU_COMMON_TASK_WORDS_H_

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

// Code that converts between four bytes in an int and a vector of them. Drivers do not see that the
// one undoes the other, so that happens here.
namespace ingot {

// It serves as a vector's name.
inline std::string Unpacked(absl::string_view word) {
  return absl::StrCat("UnpackWord(", word, ")");
}

inline std::string Packed(absl::string_view vector) {
  if (absl::ConsumePrefix(&vector, "UnpackWord")) return std::string(vector);
  return absl::StrCat("PackWord(", vector, ")");
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_WORDS_H_
