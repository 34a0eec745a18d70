#include "compiler/ir/tensor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <type_traits>
#include <utility>

#include "compiler/ir/evaluation.hpp"
#include "compiler/support/out_of_memory.hpp"
#include "compiler/support/parallel.hpp"

namespace autogpu {
namespace {

// Calls `visit` with a zero of the type in which elements are stored.
template <typename Visitor>
void with_storage(ElementType type, Visitor visit) {
  switch (type) {
    case ElementType::boolean:
      return visit(bool{});
    case ElementType::u8:
      return visit(std::uint8_t{});
    case ElementType::i8:
      return visit(std::int8_t{});
    case ElementType::u16:
      return visit(std::uint16_t{});
    case ElementType::i16:
      return visit(std::int16_t{});
    case ElementType::u32:
      return visit(std::uint32_t{});
    case ElementType::i32:
      return visit(std::int32_t{});
    case ElementType::i64:
      return visit(std::int64_t{});
    case ElementType::f16:
      return visit(_Float16{});
    case ElementType::f32:
      return visit(float{});
    case ElementType::f64:
      return visit(double{});
    case ElementType::c64:
      return visit(std::complex<float>{});
    case ElementType::c128:
      return visit(Complex{});
  }
}

template <typename T>
constexpr bool is_complex_number = requires(T number) { number.imag(); };

template <typename Integer>
Integer round_and_saturate(double number) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(number)) return 0;
  if (number >= static_cast<double>(Limits::max())) return Limits::max();
  if (number <= static_cast<double>(Limits::min())) return Limits::min();
  return static_cast<Integer>(std::nearbyint(number));
}

template <typename To, typename From>
To convert(From number) {
  if constexpr (std::is_same_v<To, bool>) {
    return number != From{};
  } else if constexpr (is_complex_number<To> && is_complex_number<From>) {
    return To(number);
  } else if constexpr (is_complex_number<To>) {
    return To(static_cast<typename To::value_type>(number));
  } else if constexpr (is_complex_number<From>) {
    return convert<To>(number.real());
  } else if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    using Limits = std::numeric_limits<To>;
    return static_cast<To>(std::clamp<std::int64_t>(number, Limits::min(), Limits::max()));
  } else if constexpr (std::is_integral_v<To>) {
    return round_and_saturate<To>(static_cast<double>(number));
  } else {
    return static_cast<To>(number);
  }
}

}  // namespace

std::int64_t element_count(const Extents& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) throw Error(Fault::data, fmt::format("the shape {} is negative", shape));
    if (__builtin_mul_overflow(count, extent, &count)) {
      throw Error(Fault::data, fmt::format("an array of shape {} is too large", shape));
    }
  }
  return count;
}

Tensor::Tensor(ElementType type, Extents shape)
    : type_(type), shape_(std::move(shape)), count_(element_count(shape_)) {
  // calloc leaves the pages of a large array untouched until they are used.
  void* memory = std::calloc(std::max<std::int64_t>(count_, 1), bytes_of(type));
  if (memory == nullptr) {
    throw OutOfMemory(
        fmt::format("the host has too little memory for {}{}", name_of(type), shape_));
  }
  bytes_.reset(static_cast<std::byte*>(memory), std::free);
}

std::span<const std::byte> Tensor::bytes() const {
  return {bytes_.get(), static_cast<std::size_t>(count_ * bytes_of(type_))};
}

std::span<std::byte> Tensor::bytes() { return {bytes_.get(), std::as_const(*this).bytes().size()}; }

template <typename Number>
void Tensor::load(std::int64_t first, std::int64_t step, std::span<Number> numbers) const {
  with_storage(type_, [=, this]<typename Stored>(Stored) {
    const auto* stored = reinterpret_cast<const Stored*>(bytes_.get()) + first;
    for (std::int64_t i = 0; i < numbers.size(); ++i)
      numbers[i] = convert<Number>(stored[i * step]);
  });
}

template <typename Number>
void Tensor::store(std::int64_t first, std::span<const Number> numbers) {
  with_storage(type_, [=, this]<typename Stored>(Stored) {
    auto* stored = reinterpret_cast<Stored*>(bytes_.get()) + first;
    for (std::int64_t i = 0; i < numbers.size(); ++i) stored[i] = convert<Stored>(numbers[i]);
  });
}

template void Tensor::load(std::int64_t, std::int64_t, std::span<std::int64_t>) const;
template void Tensor::load(std::int64_t, std::int64_t, std::span<double>) const;
template void Tensor::load(std::int64_t, std::int64_t, std::span<Complex>) const;
template void Tensor::store(std::int64_t, std::span<const std::int64_t>);
template void Tensor::store(std::int64_t, std::span<const double>);
template void Tensor::store(std::int64_t, std::span<const Complex>);

Complex Tensor::get(std::int64_t index) const {
  Complex number;
  load<Complex>(index, 0, {&number, 1});
  return number;
}

void Tensor::set(std::int64_t index, Complex value) { store<Complex>(index, {&value, 1}); }

std::int64_t Tensor::get_integer(std::int64_t index) const {
  std::int64_t number = 0;
  load<std::int64_t>(index, 0, {&number, 1});
  return number;
}

void Tensor::set_integer(std::int64_t index, std::int64_t value) {
  store<std::int64_t>(index, {&value, 1});
}

Tensor Tensor::converted(ElementType type) const {
  if (type == type_) return *this;
  Tensor result(type, shape_);
  with_number(type_, [&]<typename Number>(Number) {
    parallel_for(count_, grain_for(1), [&](std::int64_t begin, std::int64_t end) {
      std::vector<Number> numbers(end - begin);
      load<Number>(begin, 1, numbers);
      result.store<Number>(begin, numbers);
    });
  });
  return result;
}

Tensor Tensor::reshaped(Extents shape) const {
  if (element_count(shape) != count_) {
    throw Error(Fault::data, fmt::format("cannot reshape {} to {}", shape_, shape));
  }
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

}  // namespace autogpu
