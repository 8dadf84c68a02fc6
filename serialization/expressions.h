#ifndef INGOT_SERIALIZATION_EXPRESSIONS_H_
#define INGOT_SERIALIZATION_EXPRESSIONS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "gpu/api/tensor.h"
#include "serialization/sizes.h"

// What a table of expressions means. Its entries refer only to symbols that exist, and to earlier
// entries.
namespace ingot::plan {

// The value of each entry. A sum or product that passes int64 stops at its end.
std::vector<int64_t> Evaluate(absl::Span<const Expression> table,
                              absl::Span<const int64_t> symbols);
// The same into `values`, which has the table's length.
void Evaluate(absl::Span<const Expression> table, absl::Span<const int64_t> symbols,
              absl::Span<int64_t> values);
// The same for only these entries, which are in order.
void Evaluate(absl::Span<const Expression> table, absl::Span<const int64_t> symbols,
              absl::Span<const int32_t> entries, absl::Span<int64_t> values);

// For each entry, whether it depends on a computed symbol.
std::vector<bool> FindComputed(absl::Span<const Expression> table,
                               absl::Span<const Symbol> symbols);

// For each entry, bounds on its values. It need not reach them.
std::vector<SizeRange> BoundsOf(absl::Span<const Expression> table,
                                absl::Span<const Symbol> symbols);

// As "(past + new) / 2". Empty where it is too long to be of use to a reader.
std::string ExpressionText(absl::Span<const Expression> table, absl::Span<const Symbol> symbols,
                           int32_t entry);

}  // namespace ingot::plan

#endif  // INGOT_SERIALIZATION_EXPRESSIONS_H_
