// The data, the timing and the check that autogpu and its emitted code both go through. It needs
// only the standard library and C++17, so that plain nvcc builds it.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace autogpu::bench {

// Uniform in [least, least + 1), and the same in every run.
inline void fill_uniform(float* values, std::int64_t count, float least, std::uint64_t seed) {
  // Knuth's MMIX generator, whose high bits are good enough, and which fills 2^26 values at once.
  std::linear_congruential_engine<std::uint64_t, 6364136223846793005, 1442695040888963407, 0> next(
      seed);
  std::generate_n(values, count,
                  [&] { return least + static_cast<float>(next() >> 40) * 0x1p-24F; });
}

inline void fill_input(float* values, std::int64_t count) { fill_uniform(values, count, 0, 1); }
inline void fill_kernel(float* taps, std::int64_t count) { fill_uniform(taps, count, -0.5F, 2); }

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

struct Sample {
  std::int64_t index = 0;
  double value = 0;
};

struct Expectation {
  std::vector<Sample> samples;
  double bound = 0;
};

// Outputs start as this byte, which makes NaNs, so that one that is never written shows.
constexpr int unwritten_byte = 0xFF;

// The largest error, as a share of the bound. Throws if the output is wrong.
inline double check_output(const std::vector<float>& output, const Expectation& expected) {
  const auto wrong = [&](std::int64_t index, const std::string& expectation) {
    return std::runtime_error("WRONG: output " + std::to_string(index) + " is " +
                              std::to_string(output[index]) + ", not " + expectation);
  };
  const auto bad =
      std::find_if(output.begin(), output.end(), [](float y) { return !std::isfinite(y); });
  if (bad != output.end()) throw wrong(bad - output.begin(), "finite");
  double worst = 0;
  for (const Sample& sample : expected.samples) {
    worst = std::max(worst, std::abs(output[sample.index] - sample.value) / expected.bound);
    if (worst > 1) throw wrong(sample.index, std::to_string(sample.value));
  }
  return worst;
}

}  // namespace autogpu::bench
