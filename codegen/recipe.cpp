#include "codegen/recipe.hpp"

#include <fmt/format.h>

#include <charconv>

namespace autogpu {
namespace {

void parse_knob(std::string_view setting, Knobs& knobs) {
  const auto equals = setting.find('=');
  const std::string_view digits = setting.substr(equals + 1);
  int value = 0;
  const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), value);
  if (equals == std::string_view::npos || failure != std::errc{} || end != digits.end()) {
    throw Error(Fault::usage, fmt::format("'{}' is not a knob with a whole number", setting),
                "knobs follow the algorithm, as in direct@columns=8,rows=4");
  }
  knobs[std::string(setting.substr(0, equals))] = value;
}

}  // namespace

std::string to_text(const Recipe& recipe) {
  std::string text = to_text(recipe.derivation);
  char separator = '@';
  for (const auto& [name, value] : recipe.knobs) {
    text += fmt::format("{}{}={}", separator, name, value);
    separator = ',';
  }
  return text;
}

Recipe parse_recipe(std::string_view text) {
  auto end = text.find('@');
  Recipe recipe{parse_derivation(text.substr(0, end)), {}};
  while (end != std::string_view::npos) {
    text.remove_prefix(end + 1);
    end = text.find(',');
    parse_knob(text.substr(0, end), recipe.knobs);
  }
  return recipe;
}

}  // namespace autogpu
