// scan and reduce with a function of the program's own.
#pragma once

#include <vector>

#include "compiler/front/call.hpp"

namespace autogpu::front {

Object scan_with_function(const Call& call);
Object reduce_with_function(const Call& call);

// Those of the argument `x`, which is one array or a tuple of a few.
std::vector<Array> arrays_of_tuple(const Call& call);
// `axes=`, or else the last axis. Throws if `x` is a scalar.
std::vector<int> scanned_axes(const Call& call, int rank);

}  // namespace autogpu::front
