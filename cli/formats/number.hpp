// Numbers as text: integers, reals, nan, inf, true, false, and complex ones such as (1+2j).
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/tensor.hpp"

namespace autogpu::formats {

struct Number {
  std::complex<double> value;
  std::optional<std::int64_t> integer;  // exact, if it was written as one
};

std::optional<Number> parse_number(std::string_view text);

// As i64, f64 or c128: the first that holds them all.
Tensor to_array(const std::vector<Number>& numbers, Extents shape);

// The shortest text that reads back as the same element.
std::string element_text(const Tensor& array, std::int64_t index);

}  // namespace autogpu::formats
