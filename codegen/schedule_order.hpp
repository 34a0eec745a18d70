// The second half of scheduling: once it is known what is stored, finds who reads what.
#pragma once

#include <map>
#include <memory>
#include <variant>
#include <vector>

#include "codegen/schedule.hpp"

namespace autogpu {

// How each stored value is made. The values that one group stores share an entry.
using Producers = std::map<Value, std::shared_ptr<StoredValue>>;

// Counts the readers, hands epilogues to the groups that take them, and puts what the roots need in
// order. Declines if two joint groups wait for each other.
std::variant<Schedule, Declined> order_schedule(const Producers& producers,
                                                const std::vector<Value>& roots);

}  // namespace autogpu
