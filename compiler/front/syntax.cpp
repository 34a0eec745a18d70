#include "compiler/front/syntax.hpp"

namespace autogpu::front {
namespace {

void collect_names(const Expression& expression, std::vector<Name>& names) {
  if (expression.kind == Expression::Kind::name)
    names.push_back({expression.text, expression.span});
  for (const Expression& operand : expression.operands) collect_names(operand, names);
}

}  // namespace

std::vector<Name> names_in(const Expression& expression) {
  std::vector<Name> names;
  collect_names(expression, names);
  return names;
}

}  // namespace autogpu::front
