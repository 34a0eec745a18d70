// The syntax of rule files, and what the interpreter offers to rules alone.
#include "compiler/front/interpreter.hpp"
#include "compiler/ir/build.hpp"
#include "tests/language/support.hpp"

namespace autogpu::front {
namespace {

constexpr const char* rule_text = R"(import "../common.rules"
rule tiled spreads {
  family "tiles"
  from correlate(x, k, axes=axes)
  choose bits in 2..len(axes)+3
  let T = two_to(bits)
  when fixed(shape(k)[axes]) or all(shape(k)[axes] <= T) and not is_complex(x)
  to spectrum(tiles(x, axes=axes, size=T, step=T, count=len(x) // T), rank=1, levels=[0, 1])
}
)";

TEST_CASE("a rule's clauses are parsed and evaluated") {
  const auto modules =
      parse_rule_files({{"fft/a.rules", rule_text}, {"common.rules", "def two_to(n) = 2^n"}});
  const RuleSyntax& rule = modules.at(0)->syntax.rules.at(0);
  CHECK(rule.name.text + " " + rule.effect.text + " " + rule.family == "tiled spreads tiles");

  Interpreter interpreter(Dialect::rules);
  Builder& builder = interpreter.builder();
  Scope& scope = interpreter.new_scope(*modules[0]);
  CHECK(interpreter.unbound_names(rule.from, scope).size() == 3);
  const Size taps = Size::symbol("K");
  scope.bind({"x"}, array_object(ir::input("x", {ElementType::f32, {64}})));
  scope.bind({"k"}, array_object(ir::setup("k", {ElementType::f32, {taps}})));
  scope.bind({"axes"}, list_object({0}));

  CHECK(builder.to_sizes(interpreter.evaluate(rule.clauses.at(0).value, scope), {}) ==
        Shape{2, 3, 4});
  scope.bind({"bits"}, integer_object(3));
  interpreter.execute(rule.clauses.at(1), scope);
  CHECK(builder.to_condition(interpreter.evaluate(rule.clauses.at(2).value, scope), {}) ==
        at_most(taps, 8));
  const Value result = builder.to_value(interpreter.evaluate(rule.to, scope), {});
  CHECK(result.is("spectrum"));
  CHECK(result.shape() == Shape{8, 4});
}

TEST_CASE("mistakes in rule files are reported at their place") {
  const auto refusal = [](const char* text) {
    return report_of([&] { parse_rule_files({{"a.rules", text}}); });
  };
  check_contains(refusal("rule r fast {\n}"),
                 "a.rules:1:8: error: expected 'exact', 'rounds' or 'spreads'");
  check_contains(refusal("rule r exact {\nfamily \"f\"\nfrom f(x)\nwehn x\nto x\n}"),
                 "did you mean 'when'?");
  check_contains(refusal("let a = 1"), "here a line starts with def, import or rule");
  check_contains(refusal("import \"b.rules\""),
                 "a.rules:1:8: error: there is no rule file 'b.rules'");
  check_contains(refusal("import \"a.rules\""), "the imports form a cycle");
}

}  // namespace
}  // namespace autogpu::front
