#include "compiler/front/constants.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <numbers>

#include "compiler/front/text.hpp"
#include "compiler/ir/build.hpp"

namespace autogpu::front {
namespace {

// The last two are here so that their use can be explained.
constexpr std::array option_words{"same",    "valid",     "full",       "zero",
                                  "nearest", "symmetric", "reflect101", "wrap",
                                  "ignore",  "reflect",   "mirror"};

Object real_object(double number, const Span& span) {
  return Array{ir::scalar(ElementType::f64, number, span), true};
}

template <typename Number>
Number parse_number(std::string_view text, const Span& span, const char* hint) {
  Number number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) {
    fail(span, fmt::format("the number {} is out of range", text), hint);
  }
  return number;
}

}  // namespace

Object number_object(std::string_view text, const Span& span) {
  if (text.find_first_of(".eEj") == std::string_view::npos) {
    return integer_object(
        parse_number<std::int64_t>(text, span, "an integer has 64 bits; add '.0' for a float"));
  }
  const auto number = parse_number<double>(text, span, "a float lies between 5e-324 and 1.8e308");
  if (!text.ends_with('j')) return real_object(number, span);
  return Array{ir::scalar(ElementType::c128, {0, number}, span), true};
}

std::optional<Object> constant_named(const std::string& name, const Span& span) {
  if (name == "true" || name == "false") return condition_object(name == "true" ? 1 : 0);
  if (name == "pi") return real_object(std::numbers::pi, span);
  if (name == "inf") return real_object(std::numeric_limits<double>::infinity(), span);
  if (name == "nan") return real_object(std::numeric_limits<double>::quiet_NaN(), span);
  if (name == "None" || is_option_word(name) || element_type_named(name)) return Word{name};
  return std::nullopt;
}

std::vector<std::string> constant_names() {
  std::vector<std::string> names{"true", "false", "pi", "inf", "nan", "None"};
  names.insert(names.end(), option_words.begin(), option_words.end());
  for (int type = 0; type <= static_cast<int>(ElementType::c128); ++type) {
    names.emplace_back(name_of(static_cast<ElementType>(type)));
  }
  return names;
}

bool is_option_word(std::string_view name) { return std::ranges::count(option_words, name) > 0; }

}  // namespace autogpu::front
