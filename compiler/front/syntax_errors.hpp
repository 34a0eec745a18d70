// Puts syntax errors in human words.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "compiler/front/syntax.hpp"

namespace autogpu::front {

// Follows the brackets through the tokens, to report those that do not pair up or nest too deeply
// at the place where they open.
class Brackets {
 public:
  void pass(const Name& token);
  void finish() const;
  [[nodiscard]] bool join_lines() const;  // inside ( ) or [ ]

 private:
  std::vector<Name> open_;
};

// For a token that is no part of the language.
[[noreturn]] void reject_foreign(const Name& token);

// Where the parser stopped. The end of a line is "\n", and the end of the file is "".
struct Obstacle {
  std::string previous;
  Name found;
  std::string next;
  std::set<std::string>
      expected;  // literal tokens, and "NAME", "NUMBER", "STRING", "NEWLINE", "EOF"
  Dialect dialect = Dialect::program;
};

[[noreturn]] void reject_syntax(const Obstacle& obstacle);

}  // namespace autogpu::front
