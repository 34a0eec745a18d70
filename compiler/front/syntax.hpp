// The abstract syntax of programs and rule files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/support/error.hpp"

namespace autogpu::front {

// Rule files also hold rules, and may call any IR operator by name.
enum class Dialect : std::uint8_t { program, rules };

struct Name {
  std::string text;
  Span span;
};

struct Expression {
  enum class Kind : std::uint8_t {
    number,       // `text` is as written
    name,         // `text`
    list,         // [operands...]
    tuple,        // operands, ...
    operation,    // the operator `text`, on one operand or two
    comparison,   // operands[0] < operands[1] <= ..., with `text` "< <="
    conditional,  // operands[0] if operands[1] else operands[2]
    call,         // operands[0](operands[1], ...), whose keywords come last
    keyword,      // text=operands[0]
    subscript,    // operands[0][operands[1], ...]
    slice,        // operands[0]:operands[1]:operands[2]
    omitted,      // a part of a slice that is left out
    ellipsis,     // ...
    range,        // operands[0]..operands[1], both included
  };

  Kind kind = Kind::omitted;
  std::string text;
  std::vector<Expression> operands;
  Span span;
};

struct Parameter {
  Name name;
  std::optional<Expression> fallback;
};

struct Statement {
  enum class Kind : std::uint8_t {
    param,    // param NAME = value
    setup,    // setup NAME: value, where the value is TYPE or TYPE[extents]
    input,    // likewise
    let,      // let names = value
    output,   // output names = value
    def,      // def NAME(parameters) { body... return value }
    require,  // require value, "NAME", which says what is wrong
    import,   // import "NAME"
    choose,   // choose NAME in value, in a rule
    when,     // when value, in a rule
  };

  Kind kind = Kind::let;
  std::vector<Name> names;
  Expression value;
  std::vector<Parameter> parameters;
  std::vector<Statement> body;
  Span span;  // of the first word
};

struct RuleSyntax {
  Name name;
  Name effect;  // "exact", "rounds" or "spreads"
  std::string family;
  Expression from;
  std::vector<Statement> clauses;  // choose, let and when, in order
  Expression to;
};

struct FileSyntax {
  std::vector<Statement> statements;
  std::vector<RuleSyntax> rules;
};

// The names that the expression uses, in order, those of called functions included.
std::vector<Name> names_in(const Expression& expression);

}  // namespace autogpu::front
