#include "compiler/front/syntax_errors.hpp"

#include <fmt/format.h>

#include <cctype>
#include <map>
#include <string_view>

#include "compiler/front/limits.hpp"
#include "compiler/front/text.hpp"

namespace autogpu::front {
namespace {

constexpr std::string_view openers = "([{";
constexpr std::string_view closers = ")]}";

bool is_one_of(std::string_view characters, const std::string& token) {
  return token.size() == 1 && characters.find(token[0]) != std::string_view::npos;
}

char closer_of(const Name& opener) { return closers[openers.find(opener.text[0])]; }

bool is_word_or_number(const std::string& token) {
  return std::isalnum(static_cast<unsigned char>(token[0])) != 0 || token[0] == '_';
}

std::string spoken(const std::string& token) {
  static const std::map<std::string, std::string> kinds{
      {"NAME", "a name"},
      {"STRING", "text in double quotes"},
      {"NEWLINE", "the end of the line"},
  };
  const auto kind = kinds.find(token);
  return kind == kinds.end() ? "'" + token + "'" : kind->second;
}

std::string found_text(const Obstacle& obstacle) {
  const std::string& found = obstacle.found.text;
  if (found.empty()) return "the end of the file";
  return found == "\n" ? spoken("NEWLINE") : "'" + found + "'";
}

[[noreturn]] void reject(const Obstacle& obstacle, const std::string& expected, std::string hint) {
  fail(obstacle.found.span,
       fmt::format("expected {}, but found {}", expected, found_text(obstacle)), std::move(hint));
}

std::vector<std::string> opening_words(const Obstacle& obstacle) {
  if (obstacle.expected.contains("return")) return {"let", "def", "require", "return"};
  if (obstacle.expected.contains("to")) return {"choose", "let", "when", "to"};
  if (obstacle.dialect == Dialect::rules) return {"def", "import", "rule"};
  return {"param", "setup", "input", "let", "output", "def", "require", "import"};
}

[[noreturn]] void reject_statement(const Obstacle& obstacle) {
  const std::string& found = obstacle.found.text;
  const std::vector<std::string> words = opening_words(obstacle);
  if (found == "}") reject(obstacle, "'" + words.back() + "'", "the last line gives the result");
  std::string hint = "here a line starts with " + listed(words, "or");
  if (is_one_of("+-*/", found)) hint = "to continue an expression on a new line, put it in ( )";
  if (found == "//") hint = "a comment starts with #";
  if (obstacle.next == "=" || obstacle.next == ",") {
    reject(obstacle, "a statement", fmt::format("to name a value, write 'let {} = ...'", found));
  }
  reject(obstacle, "a statement", suggestion(found, words, hint));
}

// What the writer may have meant, judged by the tokens around the obstacle.
std::string hint_for(const Obstacle& obstacle) {
  const std::string& found = obstacle.found.text;
  const auto expects = [&](const char* token) { return obstacle.expected.contains(token); };
  if (expects("STRING")) return "as in: import \"filters.dsp\"";
  if (expects("else")) return "a choice is written 'a if condition else b'";
  if (expects("{"))
    return "write 'def f(x) = value', or 'def f(x) {' and end with 'return value }'";
  if (expects(":")) return "a declaration reads 'input image: f32[H, W]' or 'input gain: f32'";
  if (expects("NAME") && !expects("NUMBER"))
    return "a name is a letter, then letters and digits; if, else, and, or, not are reserved";
  if (expects("=")) return "the form is NAME = VALUE; only inputs and setups declare a type";
  if (expects("}")) return "the result comes last, and then '}'";
  if (found == "=") return "to compare, write '=='";
  if (found == "\n") return "to continue an expression on a new line, put it in ( )";
  if (is_word_or_number(found) && !expects("NUMBER")) {
    return "is an operator or a comma missing before it?";
  }
  return "look for something missing or doubled just before it";
}

}  // namespace

void Brackets::pass(const Name& token) {
  if (is_one_of(openers, token.text)) {
    open_.push_back(token);
    if (open_.size() > limit::nesting) {
      fail(token.span, fmt::format("brackets nest more than {} deep", limit::nesting),
           "name the inner parts with 'let'");
    }
  } else if (is_one_of(closers, token.text)) {
    if (open_.empty()) {
      fail(token.span, fmt::format("this '{}' closes nothing", token.text),
           "remove it, or add the opening bracket");
    }
    const Name& opener = open_.back();
    if (closer_of(opener) != token.text[0]) {
      fail(token.span, fmt::format("expected '{}', but found '{}'", closer_of(opener), token.text),
           fmt::format("the '{}' at line {}, column {} is still open", opener.text,
                       opener.span.line, opener.span.column));
    }
    open_.pop_back();
  }
}

void Brackets::finish() const {
  if (open_.empty()) return;
  fail(open_.back().span, fmt::format("this '{}' is never closed", open_.back().text),
       fmt::format("add the '{}'", closer_of(open_.back())));
}

bool Brackets::join_lines() const { return !open_.empty() && open_.back().text != "{"; }

void reject_foreign(const Name& token) {
  static const std::map<std::string, std::string> hints{
      {"**", "a power is written x^2"},
      {"&&", "write 'and', or '&' between bracketed comparisons"},
      {"||", "write 'or', or '|' between bracketed comparisons"},
      {"!", "write 'not' or '~'"},
      {"<<", "there are no shifts; multiply by 2^n"},
      {">>", "there are no shifts; write x // 2^n"},
      {"/*", "a comment starts with # and runs to the end of the line"},
      {";", "a statement ends at the end of its line"},
      {"?", "write 'a if condition else b', or where(condition, a, b)"},
      {".", "there are no attributes or modules; write shape(x), transpose(x), sin(x)"},
      {"\\", "to continue an expression on a new line, put it in ( )"},
      {"'", "option words such as valid take no quotes, and a file name takes double quotes"},
      {"\"", "close the quotes on the same line"},
  };
  const auto lead = static_cast<unsigned char>(token.text[0]);
  if (std::iscntrl(lead) != 0) {
    fail(token.span, fmt::format("unexpected control character 0x{:02X}", lead), "remove it");
  }
  const auto hint = hints.find(token.text);
  fail(token.span, fmt::format("unexpected '{}'", token.text),
       hint != hints.end() ? hint->second
       : lead < 0x80       ? "it has no meaning in the language"
                           : "outside comments and file names only ASCII may appear; retype it");
}

void reject_syntax(const Obstacle& obstacle) {
  const std::string& found = obstacle.found.text;
  const std::set<std::string>& expected = obstacle.expected;
  const bool opens_line = obstacle.previous == "\n" || obstacle.previous == "{";
  const bool wants_line =
      expected.contains("EOF") || expected.contains("return") || expected.contains("to");
  if (opens_line && wants_line && !expected.contains("NAME")) reject_statement(obstacle);
  if (found.starts_with('"') && !expected.contains("NEWLINE")) {
    reject(obstacle, "a value", "option words such as valid take no quotes");
  }
  if (expected.contains("NUMBER")) reject(obstacle, "a value", hint_for(obstacle));
  if (expected.contains("NAME")) reject(obstacle, "a name", hint_for(obstacle));
  std::vector<std::string> choices;
  choices.reserve(expected.size());
  for (const std::string& token : expected) choices.push_back(spoken(token));
  if (choices.size() > 3) {
    fail(obstacle.found.span, "did not expect " + found_text(obstacle), hint_for(obstacle));
  }
  reject(obstacle, listed(choices, "or"), hint_for(obstacle));
}

}  // namespace autogpu::front
