// What `mode=` and `anchor=` mean, for the sliding products and the windows.
#pragma once

#include <vector>

#include "compiler/front/call.hpp"

namespace autogpu::front {

// How far x is extended along each axis, so that every output of the mode has a whole window.
struct Margins {
  Shape before;
  Shape after;
};

// `window` has an extent for each of `axes`, which are in the order that the call gives them.
Margins margins_of(const Call& call, const Shape& data, const Shape& window,
                   const std::vector<int>& axes);

}  // namespace autogpu::front
