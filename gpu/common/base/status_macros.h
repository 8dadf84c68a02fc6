#ifndef INGOT_GPU_COMMON_BASE_STATUS_MACROS_H_
#define INGOT_GPU_COMMON_BASE_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"

#define RETURN_IF_ERROR(expression)                                         \
  do {                                                                      \
    if (absl::Status failure = (expression); !failure.ok()) return failure; \
  } while (false)

#define ASSIGN_OR_RETURN(target, ...) \
  INGOT_ASSIGN_OR_RETURN(INGOT_JOIN(result_, __LINE__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define INGOT_ASSIGN_OR_RETURN(result, target, ...) \
  auto result = (__VA_ARGS__);                      \
  if (!result.ok()) return result.status();         \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define INGOT_JOIN(a, b) INGOT_JOIN_EXPANDED(a, b)
#define INGOT_JOIN_EXPANDED(a, b) a##b

#endif  // INGOT_GPU_COMMON_BASE_STATUS_MACROS_H_
