// What the loops of lcc share: unit templates, and the redoing of doubtful outputs.
#pragma once

#include <span>
#include <vector>

#include "runtime/cpu/sliding.hpp"

namespace autogpu::cpu {

// Each template less its mean, over its norm, with the offsets of the box. A flat one becomes
// zeros, and one that is not finite NaN.
std::vector<std::vector<Tap<double>>> unit_templates(const Sliding& sliding, const void* templates,
                                                     const Box& box);

// Redoes outputs from their windows, in f64, for any finite samples. It serves one thread.
template <typename T>
class Mender {
 public:
  explicit Mender(const Box& box) : box_(box) {}

  // The samples must stay until the next call.
  void begin(const T* samples, std::span<const Tap<double>> unit);

  // Replaces each NaN among `count` outputs, whose windows start at the offset `first`.
  void mend(std::int64_t first, T* outputs, std::int64_t count);

  // The samples in f64.
  const double* widened();

 private:
  Simd<T> simd_ = simd<T>();
  Simd<double> wide_simd_ = simd<double>();
  Box box_;
  const T* samples_ = nullptr;
  std::span<const Tap<double>> unit_;
  Buffer<double> widened_;  // empty until it is needed
};

}  // namespace autogpu::cpu
