#include "cli/formats/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <utility>

#include "cli/formats/codecs.hpp"

namespace autogpu::formats {
namespace {

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text == "true" || text == "false") return text == "true";
  std::int64_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end() || text == "-0") return {};
  return value;
}

// "a", "bj" or "a+bj", also with i for j.
std::optional<std::complex<double>> parse_complex(const std::string& text) {
  const char* at = text.c_str();
  const auto take_real = [&at]() -> std::optional<double> {
    char* end = nullptr;
    const double value = std::strtod(at, &end);
    return std::exchange(at, end) == end ? std::nullopt : std::optional(value);
  };
  const auto rest = [&] { return std::string_view(at, text.c_str() + text.size()); };
  const auto ends_in_unit = [&] { return rest() == "j" || rest() == "i"; };

  const std::optional<double> first = take_real();
  if (!first) return {};
  if (rest().empty()) return *first;
  if (ends_in_unit()) return std::complex(0.0, *first);
  if (*at != '+' && *at != '-') return {};
  const std::optional<double> second = take_real();
  if (!second || !ends_in_unit()) return {};
  return std::complex(*first, *second);
}

template <typename Real>
std::string float_text(std::complex<double> value, bool complex) {
  const auto real = static_cast<Real>(value.real());
  if (!complex) return fmt::format("{}", real);
  return fmt::format("({}{:+}j)", real, static_cast<Real>(value.imag()));
}

}  // namespace

std::optional<Number> parse_number(std::string_view text) {
  // Brackets go with complex numbers only: in a spreadsheet, (5) may mean -5.
  if (text.starts_with('(') && text.ends_with("j)")) text = text.substr(1, text.size() - 2);
  const std::string lower = lower_case(text);
  if (const auto integer = parse_integer(lower)) {
    return Number{static_cast<double>(*integer), integer};
  }
  if (const auto value = parse_complex(lower)) return Number{*value};
  return {};
}

Tensor to_array(const std::vector<Number>& numbers, Extents shape) {
  ElementType type = ElementType::f64;
  if (std::ranges::all_of(numbers, [](const Number& n) { return n.integer.has_value(); })) {
    type = ElementType::i64;
  } else if (std::ranges::any_of(numbers, [](const Number& n) { return n.value.imag() != 0; })) {
    type = ElementType::c128;
  }
  Tensor array(type, std::move(shape));
  for (std::int64_t index = 0; index < array.count(); ++index) {
    if (type == ElementType::i64) {
      array.set_integer(index, *numbers[index].integer);
    } else {
      array.set(index, numbers[index].value);
    }
  }
  return array;
}

std::optional<Tensor> parse_scalar(std::string_view text) {
  const std::optional<Number> number = parse_number(text);
  if (!number) return {};
  return to_array({*number}, {});
}

std::string element_text(const Tensor& array, std::int64_t index) {
  const ElementType real = real_type(array.type());
  const bool complex = is_complex(array.type());
  if (!is_real_float(real)) return std::to_string(array.get_integer(index));
  return real == ElementType::f64 ? float_text<double>(array.get(index), complex)
                                  : float_text<float>(array.get(index), complex);
}

}  // namespace autogpu::formats
