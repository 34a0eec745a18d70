#include "codegen/emit/host_types.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace autogpu {
namespace {

constexpr std::size_t line_length = 96;

std::string real_literal(double number, ElementType type) {
  const bool single = type == ElementType::f32;
  if (std::isnan(number)) return single ? R"(__builtin_nanf(""))" : R"(__builtin_nan(""))";
  if (std::isinf(number))
    return fmt::format("{}__builtin_inf{}()", number < 0 ? "-" : "", single ? "f" : "");
  return single ? fmt::format("{:#}f", static_cast<float>(number)) : fmt::format("{:#}", number);
}

// One element; a complex one is its two parts.
std::string literal(const Tensor& tensor, std::int64_t index) {
  const ElementType part = real_type(tensor.type());
  if (part == ElementType::f16) {
    std::uint16_t bits = 0;
    std::memcpy(&bits, &tensor.bytes()[index * sizeof bits], sizeof bits);
    return fmt::format("{:#06x}", bits);
  }
  if (!is_real_float(part)) {
    const std::int64_t number = tensor.get_integer(index);
    return number == std::numeric_limits<std::int64_t>::min() ? "INT64_MIN"
                                                              : std::to_string(number);
  }
  const std::complex<double> number = tensor.get(index);
  const std::string real = real_literal(number.real(), part);
  return is_complex(tensor.type()) ? real + ", " + real_literal(number.imag(), part) : real;
}

}  // namespace

std::string host_type(ElementType type, const std::string& prefix) {
  static constexpr std::array names{"bool",     "uint8_t",  "int8_t",  "uint16_t",
                                    "int16_t",  "uint32_t", "int32_t", "int64_t",
                                    "uint16_t", "float",    "double"};
  if (is_complex(type)) return fmt::format("{}_{}", prefix, name_of(type));
  return names.at(static_cast<std::size_t>(type));
}

std::string pointee_type(ElementType type) {
  return is_complex(type) || type == ElementType::f16 ? "void" : host_type(type, "");
}

HostArray host_array(const Tensor& tensor) {
  HostArray array{host_type(real_type(tensor.type()), ""), {""}};
  for (std::int64_t index = 0; index < tensor.count(); ++index) {
    const std::string item = " " + literal(tensor, index) + ",";
    if (array.lines.back().size() + item.size() > line_length) array.lines.emplace_back();
    array.lines.back() += item;
  }
  return array;
}

}  // namespace autogpu
