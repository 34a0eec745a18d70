// The statistics of a window's samples, in f64, for the operators of lcc.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "compiler/operators/windows.hpp"

namespace autogpu::operators {

using Samples = std::vector<double>;

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

inline double dot(const Samples& a, const Samples& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

// Brings the largest magnitude near 1 by a power of two, which is exact, and returns that factor.
inline double rescale(Samples& samples) {
  const double largest = std::transform_reduce(
      samples.begin(), samples.end(), 0.0, [](double a, double b) { return std::max(a, b); },
      [](double sample) { return std::abs(sample); });
  const double factor = std::ldexp(1.0, -std::clamp(std::ilogb(largest), -1000, 1000));
  for (double& sample : samples) sample *= factor;
  return factor;
}

// Subtracts a sample before the mean, so that no offset costs digits and equal samples give zeros.
inline void centre(Samples& samples) {
  const double pivot = samples[0];
  for (double& sample : samples) sample -= pivot;
  const double mean =
      std::reduce(samples.begin(), samples.end()) / static_cast<double>(samples.size());
  for (double& sample : samples) sample -= mean;
}

// sqrt(sum((x - mean)^2)). The samples become a positive multiple of x - mean.
inline double deviation(Samples& samples) {
  const double factor = rescale(samples);
  centre(samples);
  return std::sqrt(dot(samples, samples)) / factor;
}

// An operand in f64, from which windows are copied.
class WindowSource {
 public:
  WindowSource(const Tensor& array, const Extents& window)
      : array_(array.converted(ElementType::f64)), taps_(element_count(window)) {
    Walk(window, {row_major_strides(array.shape())}).in_order([&](const Run& row) {
      rows_.push_back(row);
    });
  }

  [[nodiscard]] std::int64_t taps() const { return taps_; }

  void copy(std::int64_t offset, Samples& samples) const {
    samples.resize(taps_);
    const double* first = reinterpret_cast<const double*>(array_.bytes().data()) + offset;
    for (const Run& row : rows_) {
      for (std::int64_t i = 0; i < row.length; ++i) {
        samples[row.start + i] = first[row.offset[0] + i * row.step[0]];
      }
    }
  }

 private:
  Tensor array_;
  std::int64_t taps_;
  std::vector<Run> rows_;
};

// Whether a sum of squares can be formed in the type with all its digits.
inline bool is_in_range(double squares, ElementType type) {
  return type == ElementType::f32 ? 0x1p-100 <= squares && squares <= 0x1p127
                                  : 0x1p-960 <= squares && squares <= 0x1p1023;
}

// A flat window gives 0, unless the numerator shows that something is not finite.
inline double coefficient(double numerator, double deviation, bool trusted) {
  if (!std::isfinite(numerator)) return not_a_number;
  if (deviation == 0) return 0;
  return trusted ? std::clamp(numerator / deviation, -1.0, 1.0) : not_a_number;
}

inline ElementType real_float_type(const Value& x) {
  if (x.element() != ElementType::f32 && x.element() != ElementType::f64) refuse_type(x.element());
  return x.element();
}

}  // namespace autogpu::operators
