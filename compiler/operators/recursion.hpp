// What the rest of the compiler knows of the recursive filters.
#pragma once

#include <cstdint>

#include "compiler/ir/value.hpp"

namespace autogpu::operators {

// The samples in a chunk of scanned_sosfilt, on the host.
inline constexpr std::int64_t host_chunk = 8192;

// The state in which a sosfilt or a scanned_sosfilt ends. It must have an initial one.
Value final_state_of(const Value& filtered);

}  // namespace autogpu::operators
