#include "codegen/text/spelling.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace autogpu {
namespace {

std::string real_literal(double number, ElementType type) {
  if (std::isnan(number)) {
    return fmt::format("not_a_number<{}>()", device_type(type));
  }
  if (std::isinf(number)) {
    return fmt::format("({}infinity<{}>())", number < 0 ? "-" : "", device_type(type));
  }
  const std::string digits = type == ElementType::f32
                                 ? fmt::format("{:#}f", static_cast<float>(number))
                                 : fmt::format("{:#}", number);
  return std::signbit(number) ? fmt::format("({})", digits) : digits;
}

}  // namespace

std::string device_type(ElementType type) {
  static constexpr std::array names{
      "bool",           "unsigned char", "signed char", "unsigned short",
      "short",          "unsigned",      "int",         "long long",
      "Half",           "float",         "double",      "Complex<float>",
      "Complex<double>"};
  return names.at(static_cast<std::size_t>(type));
}

std::string device_literal(const Tensor& tensor, std::int64_t index) {
  const ElementType type = tensor.type();
  if (type == ElementType::boolean) {
    return tensor.get_integer(index) != 0 ? "true" : "false";
  }
  if (is_integer(type)) {
    const std::int64_t number = tensor.get_integer(index);
    // The least i64 has no literal: its magnitude overflows.
    const bool least = number == std::numeric_limits<std::int64_t>::min();
    return fmt::format("static_cast<{}>({}{})", device_type(type), least ? number + 1 : number,
                       least ? " - 1" : "");
  }
  if (type == ElementType::f16) {
    std::uint16_t bits = 0;
    std::memcpy(&bits, &tensor.bytes()[index * sizeof bits], sizeof bits);
    return fmt::format("Half{{{:#x}}}", bits);
  }
  const std::complex<double> number = tensor.get(index);
  if (is_complex(type)) {
    return fmt::format("{}{{{}, {}}}", device_type(type),
                       real_literal(number.real(), real_type(type)),
                       real_literal(number.imag(), real_type(type)));
  }
  return real_literal(number.real(), type);
}

}  // namespace autogpu
