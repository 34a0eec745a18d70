// The strategies, one to a file. The table in codegen/strategy.cpp says which is asked for what.
#pragma once

#include "codegen/strategy.hpp"

namespace autogpu {

// These never decline, so every well-typed program runs.
Offer offer_elementwise(const Request& request);
Offer offer_reduction(const Request& request);
Offer offer_window_loop(const Request& request);
Offer offer_lcc_loop(const Request& request);

Offer offer_direct(const Request& request);
Offer offer_fft(const Request& request);
Offer offer_lcc_direct(const Request& request);
Offer offer_lcc_tiles(const Request& request);
Offer offer_lcc_weighted(const Request& request);
Offer offer_radix2(const Request& request);

}  // namespace autogpu
