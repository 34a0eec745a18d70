// What lies beyond the edges of an array: the `border=` of pad and of the sliding products.
#pragma once

#include <optional>
#include <string>

#include "compiler/front/call.hpp"

namespace autogpu::front {

struct Border {
  std::string kind;           // as the IR's pad names it
  std::optional<Array> fill;  // if it is "constant"
};

Border border_of(const Call& call);

// `x` itself where all the amounts are zero. The fill is converted to the type of `x`.
Value padded(const Value& x, const Shape& before, const Shape& after, const Border& border,
             const Span& span);

}  // namespace autogpu::front
