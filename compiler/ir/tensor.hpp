// A dense row-major array in host memory.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "compiler/ir/element_type.hpp"

namespace autogpu {

using Extents = std::vector<std::int64_t>;

// The product of the extents. Throws if it overflows.
std::int64_t element_count(const Extents& shape);

// Copies share their elements, so fill a tensor before handing it on.
class Tensor {
 public:
  Tensor() = default;
  Tensor(ElementType type, Extents shape);  // of zeros

  [[nodiscard]] ElementType type() const { return type_; }
  [[nodiscard]] const Extents& shape() const { return shape_; }
  [[nodiscard]] std::int64_t count() const { return count_; }

  [[nodiscard]] std::span<const std::byte> bytes() const;
  [[nodiscard]] std::span<std::byte> bytes();

  // Elements by flat index. Storing narrows as the language does: it rounds ties to even,
  // saturates, turns NaN into an integer 0, and drops the imaginary part for a real type.
  [[nodiscard]] std::complex<double> get(std::int64_t index) const;
  void set(std::int64_t index, std::complex<double> value);
  // The same for bool and integer tensors, exact beyond 2^53.
  [[nodiscard]] std::int64_t get_integer(std::int64_t index) const;
  void set_integer(std::int64_t index, std::int64_t value);

  // Many elements at once, as std::int64_t, double or std::complex<double>. `load` reads those that
  // lie `step` apart.
  template <typename Number>
  void load(std::int64_t first, std::int64_t step, std::span<Number> numbers) const;
  template <typename Number>
  void store(std::int64_t first, std::span<const Number> numbers);

  [[nodiscard]] Tensor converted(ElementType type) const;
  [[nodiscard]] Tensor reshaped(Extents shape) const;

 private:
  ElementType type_ = ElementType::f32;
  Extents shape_;
  std::int64_t count_ = 0;
  std::shared_ptr<std::byte> bytes_;
};

}  // namespace autogpu
