// The error bounds of cumsum, scan, reduce and compact.
#pragma once

#include <functional>

#include "autotune/judge/bound_terms.hpp"

namespace autogpu::bounds {

// Gives the bound of a value from those of its operands.
using Rule = std::function<std::optional<Value>(const Value&, const std::vector<Bounded>&)>;

std::optional<Value> cumsum_error(const Value& cumsum, const Bounded& x);
// These are for one result. The first is of a scan or a reduce.
std::optional<Value> fold_error(const Value& result, const std::vector<Bounded>& operands,
                                const Rule& rule);
std::optional<Value> compaction_error(const Value& result, const std::vector<Bounded>& operands);

}  // namespace autogpu::bounds
