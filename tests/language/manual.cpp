// Runs the examples in the manual. In a ```dsp block, a line is a `let` or a `def`, or else
// "EXPRESSION # VALUE", which gives the value to four decimals.
#include <fmt/format.h>

#include <cmath>
#include <fstream>
#include <set>

#include "compiler/front/blocks.hpp"
#include "compiler/front/module.hpp"
#include "tests/language/support.hpp"

namespace autogpu {
namespace {

struct Example {
  std::string statements;  // those before it in its block
  std::string expression;
  std::string value;
};

void read_block(std::ifstream& file, std::vector<Example>& examples) {
  std::string statements;
  for (std::string line; std::getline(file, line) && line != "```";) {
    if (line.starts_with("let ") || line.starts_with("def ")) {
      statements += line + "\n";
      continue;
    }
    const auto mark = line.find(" # ");
    REQUIRE_MESSAGE(mark != std::string::npos, "this example states no value: ", line);
    examples.push_back({statements, line.substr(0, mark), line.substr(mark + 3)});
  }
}

std::vector<Example> read_examples() {
  std::vector<Example> examples;
  for (const char* path : {"docs/blocks.md", "docs/library.md"}) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      if (line == "```dsp") read_block(file, examples);
    }
  }
  return examples;
}

bool agree(double actual, double stated) {
  return actual == stated || (std::isnan(actual) && std::isnan(stated)) ||
         std::abs(actual - stated) <= 5e-5;
}

void check_example(const Example& example) {
  const std::string source = fmt::format("{}output actual, stated = c128({}), c128({})",
                                         example.statements, example.expression, example.value);
  const std::vector<Tensor> outputs = run(parse_program(source), {});
  REQUIRE(outputs[0].shape() == outputs[1].shape());
  for (int i = 0; i < outputs[0].count(); ++i) {
    const auto actual = outputs[0].get(i);
    const auto stated = outputs[1].get(i);
    INFO(fmt::format("element {} is ({},{})", i, actual.real(), actual.imag()));
    CHECK((agree(actual.real(), stated.real()) && agree(actual.imag(), stated.imag())));
  }
}

void add_callees(const front::Expression& expression, std::set<std::string>& callees) {
  if (expression.kind == front::Expression::Kind::call) callees.insert(expression.operands[0].text);
  for (const front::Expression& operand : expression.operands) add_callees(operand, callees);
}

TEST_CASE("the manual's examples give their stated values") {
  for (const Example& example : read_examples()) {
    INFO(example.expression);
    CHECK(report_of([&] { check_example(example); }) == "no error");
  }
}

TEST_CASE("the manual has an example of every block and of every function of the library") {
  std::set<std::string> shown;
  for (const Example& example : read_examples()) {
    const std::string source = example.statements + "let example = " + example.expression;
    const auto module = front::parse_module(source, "example.dsp");
    for (const auto& statement : module->syntax.statements) add_callees(statement.value, shown);
  }
  for (const auto& names : {front::block_names(), front::library_names()}) {
    for (const std::string& name : names) CHECK_MESSAGE(shown.contains(name), name, " has none");
  }
}

}  // namespace
}  // namespace autogpu
