// The strategies for matrix products.
#pragma once

#include "codegen/strategy.hpp"

namespace autogpu {

Offer offer_dot_products(const Request& request);  // never declines
Offer offer_product_tiles(const Request& request);

}  // namespace autogpu
