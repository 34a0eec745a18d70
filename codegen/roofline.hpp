// A rough model of time: enough to prune the tuner's search and to choose without it.
#pragma once

#include "codegen/strategy.hpp"

namespace autogpu {

double estimate_ms(const Work& work, const Target& target);

// How many blocks a multiprocessor holds at once.
int resident_blocks(int threads, int registers, int shared_bytes, const Target& target);

// The same by registers alone, on any GPU; at least 1.
int blocks_within(int threads, int registers);

// The further instructions for each output where rows do not start at whole packs. Fitted to the
// times of odd widths on an H100.
inline double cost_of_alignment(std::int64_t width, int pack) { return width % pack == 0 ? 0 : 25; }

// In instructions.
inline double cost_of_product(ElementType type) {
  return (is_complex(type) ? 4 : 1) * (real_type(type) == ElementType::f64 ? 2 : 1);
}

}  // namespace autogpu
