// Which samples along one axis a coordinate reads, and with what weights.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>

namespace autogpu::operators {

// A float beyond this distance from 0 counts as lying at it, and NaN as lying at its negative.
inline constexpr double farthest = 0x1p62;

struct SplitCoordinate {
  std::int64_t whole;  // the floor
  double fraction;     // NaN if the coordinate is
};

inline SplitCoordinate split(double coordinate) {
  if (std::isnan(coordinate)) return {static_cast<std::int64_t>(-farthest), coordinate};
  const double near = std::clamp(coordinate, -farthest, farthest);
  auto whole = static_cast<std::int64_t>(near);
  whole -= static_cast<double>(whole) > near ? 1 : 0;
  return {whole, near - static_cast<double>(whole)};
}

// Halves round up.
inline std::int64_t nearest_index(double coordinate) {
  const auto [whole, fraction] = split(coordinate);
  return whole + (fraction >= 0.5 ? 1 : 0);
}

// Of the samples from floor(c) - (taps / 2 - 1) on, where t = c - floor(c). The cubic is Keys'.
template <int taps>
std::array<double, taps> weights_at(double t) {
  const double s = 1 - t;
  if constexpr (taps == 2) {
    return {s, t};
  } else {
    return {-0.5 * t * s * s, s * (1 + t * (1 - 1.5 * t)), t * (1 + s * (1 - 1.5 * s)),
            -0.5 * s * t * t};
  }
}

// An axis with its border.
class BorderedAxis {
 public:
  static constexpr std::int64_t no_sample = -1;

  BorderedAxis(std::string_view border, std::int64_t extent)
      : extent_(extent), is_constant_(border == "constant") {
    if (border == "wrap") period_ = extent;
    if (border == "symmetric") period_ = 2 * extent;
    if (border == "reflect101") period_ = std::max<std::int64_t>(2 * extent - 2, 1);
    mirror_ = border == "symmetric" ? period_ - 1 : period_;
  }

  // The index of the sample that stands at `index`.
  [[nodiscard]] std::int64_t fold(std::int64_t index) const {
    if (0 <= index && index < extent_) return index;
    if (is_constant_) return no_sample;
    if (period_ == 0) return index < 0 ? 0 : extent_ - 1;
    const std::int64_t phase = (index % period_ + period_) % period_;
    return phase < extent_ ? phase : mirror_ - phase;
  }

 private:
  std::int64_t extent_;
  bool is_constant_;
  std::int64_t period_ = 0;  // if the border repeats
  std::int64_t mirror_ = 0;  // within a period, the sum of a place and its mirror image
};

}  // namespace autogpu::operators
