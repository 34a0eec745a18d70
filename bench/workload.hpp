// The data and the timing that autogpu and its emitted code both go through. It needs only the
// standard library and C++17, so that plain nvcc builds it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>

namespace autogpu::bench {

// Uniform in [least, least + 1), and the same in every run.
inline void fill_uniform(float* values, std::int64_t count, float least, std::uint64_t seed) {
  // Knuth's MMIX generator, whose high bits are good enough, and which fills 2^26 values at once.
  std::linear_congruential_engine<std::uint64_t, 6364136223846793005, 1442695040888963407, 0> next(
      seed);
  std::generate_n(values, count,
                  [&] { return least + static_cast<float>(next() >> 40) * 0x1p-24F; });
}

inline void fill_input(float* values, std::int64_t count, std::size_t position) {
  fill_uniform(values, count, 0, 1 + 2 * position);
}

inline void fill_setup(float* values, std::int64_t count, std::size_t position) {
  fill_uniform(values, count, -0.5F, 2 + 2 * position);
}

// The time of one call: the median of five rounds of about 25 ms, after a warm-up.
// `time_calls(n)` gives the milliseconds that n back-to-back calls take.
template <typename TimeCalls>
double median_ms(TimeCalls time_calls) {
  time_calls(1);
  const int calls = static_cast<int>(std::clamp(25.0 / time_calls(1), 1.0, 1000.0));
  std::array<double, 5> rounds{};
  for (double& ms : rounds) ms = time_calls(calls) / calls;
  std::sort(rounds.begin(), rounds.end());
  return rounds[rounds.size() / 2];
}

// Outputs start as this byte, which makes NaNs, so that one that is never written shows.
constexpr int unwritten_byte = 0xFF;

}  // namespace autogpu::bench
