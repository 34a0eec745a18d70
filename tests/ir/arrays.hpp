// Small arrays for the tests of the IR and of the rules.
#pragma once

#include <complex>
#include <random>
#include <vector>

#include "compiler/evaluate/evaluate.hpp"
#include "compiler/ir/build.hpp"

namespace autogpu::testing {

using Numbers = std::vector<std::complex<double>>;

inline Tensor tensor_of(ElementType type, const Extents& shape, const Numbers& numbers) {
  Tensor tensor(type, shape);
  tensor.store<std::complex<double>>(0, numbers);
  return tensor;
}

inline Value vector_of(ElementType type, const Numbers& numbers) {
  return ir::constant(tensor_of(type, {std::ssize(numbers)}, numbers));
}

inline Numbers numbers_of(const Tensor& tensor) {
  Numbers numbers(tensor.count());
  tensor.load<std::complex<double>>(0, 1, numbers);
  return numbers;
}

inline Numbers numbers_of(const Value& value, Precision precision = Precision::declared) {
  return numbers_of(evaluate({value}, {}, precision)[0]);
}

// Uniform in [-1, 1).
inline Tensor random_tensor(ElementType type, const Extents& shape, unsigned seed) {
  std::minstd_rand random(seed);
  const auto next = [&] { return static_cast<double>(random()) / (1U << 30U) - 1; };
  Numbers numbers(element_count(shape));
  for (auto& number : numbers) number = {next(), next()};
  return tensor_of(type, shape, numbers);
}

}  // namespace autogpu::testing
