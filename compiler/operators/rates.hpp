// Where the windows of a polyphase product lie, for all who compute one.
//
// Along each of its axes, output i is the sum of k[j] * x[p / up] over the taps j whose position
// p = start + i * down + j is a multiple of `up`.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/mesh.hpp"

namespace autogpu {

struct RateAxis {
  int axis = 0;
  Size up = 1;
  Size down = 1;
  Size start = 0;  // more than -up
  Size taps = 1;

  // The terms of an output pair successive samples with taps that lie `up` apart.
  [[nodiscard]] Size first_sample(const Size& output) const {
    return floor_div(start + output * down + up - 1, up);
  }
  [[nodiscard]] Size first_tap(const Size& output) const {
    return up - 1 - floor_mod(start + output * down + up - 1, up);
  }
  [[nodiscard]] Size most_terms() const { return ceil_div(taps, up); }
};

// The samples between which x has zeros, and how far apart they lie along each axis. Conversions
// and new leading axes pass on to them.
struct Stuffing {
  Value samples;
  Shape up;
};
std::optional<Stuffing> stuffing_of(const Value& x);

bool is_polyphase(const Value& value);  // in any of its forms

// One for each of the product's `axes`.
std::vector<RateAxis> rate_axes(const Value& product);

// The most terms that an output of the product has.
Size most_terms(const Value& product);

// Some outputs of a product, as a product of their own.
struct ProductPart {
  Value product;  // right but for its shapes, which an Evaluation overrides
  Box samples;    // on which they depend, along the product's `axes`
};
ProductPart part_of_polyphase(const Value& product, const Box& outputs, const Bindings& sizes);

}  // namespace autogpu
