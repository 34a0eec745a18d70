// What the strategies over templates/device/look_back.cuh share.
#pragma once

#include <bit>

#include "codegen/lowering.hpp"

namespace autogpu {

// Adds the buffer of the counter of tickets and of the look-back, and clears it at set-up. Each of
// the columns is scanned over that many tiles, whose totals have that many words of 32 bits.
int make_links(Lowering& lowering, const Size& columns, const Size& tiles, int words);

inline bool is_power_of_two(int number, int least, int most) {
  return least <= number && number <= most && std::has_single_bit(static_cast<unsigned>(number));
}

}  // namespace autogpu
