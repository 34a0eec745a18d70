// Rounding of whole numbers.
#pragma once

#include <bit>
#include <cstdint>

namespace autogpu {

// How many it takes to cover the whole.
inline std::int64_t pieces(std::int64_t whole, std::int64_t piece) {
  return (whole + piece - 1) / piece;
}

// To a multiple of `step`. The number may be negative.
inline int round_down(int number, int step) { return number - (number % step + step) % step; }
inline int round_up(int number, int step) { return round_down(number + step - 1, step); }

inline bool is_power_of_two(int number, int least, int most) {
  return least <= number && number <= most && std::has_single_bit(static_cast<unsigned>(number));
}

}  // namespace autogpu
