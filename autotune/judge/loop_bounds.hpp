// The error bound of a loop: a second loop, which carries a bound beside each state.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "compiler/ir/value.hpp"

namespace autogpu::bounds {

using Known = std::map<Value, std::optional<Value>>;  // each value's bound, or none if it is exact
// Adds the bounds of some values, which come after their prerequisites.
using Extend = std::function<void(const std::vector<Value>& order, Known& known)>;

// Of one result of an iterate, whose prerequisites are known.
std::optional<Value> loop_error(const Value& result, const Known& known, const Extend& extend);

}  // namespace autogpu::bounds
