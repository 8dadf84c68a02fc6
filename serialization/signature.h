#ifndef INGOT_SERIALIZATION_SIGNATURE_H_
#define INGOT_SERIALIZATION_SIGNATURE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gpu/api/tensor.h"
#include "serialization/plan.h"

// What a variant takes, gives and keeps, as the API describes it.
namespace ingot::plan {

// The variant itself, and then its other functions.
std::vector<const Variant*> FunctionsOf(const Variant& variant);

// As Model::functions.
std::vector<std::string> FunctionNames(const Variant& variant);
// An empty name is the first's.
absl::StatusOr<int> FindFunction(absl::Span<const std::string> names, absl::string_view name);

// By its name, or else by its alias. Null if there is none.
const Port* FindPort(absl::Span<const Port> ports, absl::string_view name);

std::vector<TensorInfo> InfoOf(const Variant& variant, absl::Span<const Port> ports);

// The state of all its functions, each name once, with the sizes that any of them reads or writes.
std::vector<TensorInfo> StateOf(const Variant& variant);

// The one axis in which a run changes the state's size, if there is just one.
std::optional<int> GrowingAxis(const State& state);

// Such a state lies with its growing axis outermost, and a run leaves what it held as it is.
inline bool IsInPlace(const State& state) { return state.input.memory == state.output.memory; }

// Equal for memories that hold the same. A file stores equal bytes once, so their addresses tell.
using Contents = std::vector<int64_t>;
Contents ContentsOf(const Memory& memory);

// Of all its functions, which hold equal memories once.
int64_t WeightBytes(const Variant& variant);

}  // namespace ingot::plan

#endif  // INGOT_SERIALIZATION_SIGNATURE_H_
