// What the kernels share that take correlation coefficients from a tile's FFT.
#pragma once

#include "codegen/strategies/fft_kernel.hpp"

namespace autogpu {

constexpr int partial_totals = 3 * 32;  // numbers of shared memory, for sums over the block

// One pass over centred tiles of `samples`, which are those of the whole lcc: the pass may only
// have widened them.
std::variant<FftPass, Declined> match_centred_pass(const Value& stitched, const Value& samples);

// For kernels/lcc_redo.inja: the index of the output that is redone, and how.
Shape redone_output(const Value& lcc, const FftKernel& fft);
void describe_redo_by_definition(const Value& lcc, FftKernel& fft);

}  // namespace autogpu
