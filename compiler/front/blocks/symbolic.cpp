#include "compiler/front/blocks/symbolic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "compiler/front/limits.hpp"

namespace autogpu::front {
namespace {

// The operands' elements at one index.
struct Elements {
  Builder& builder;
  const Span& span;
  Shape values;

  const Size& operator[](int position) const { return values[position]; }

  [[nodiscard]] const Size& divisor() const {
    if (values[1].constant().value_or(0) == 0) {
      builder.require({opposite(equal(values[1], 0)), "integer division by zero",
                       fmt::format("the divisor is {}", values[1].text()), span});
    }
    return values[1];
  }
};

Size power(const Elements& x) {
  Size result = 1;
  Size square = x[0];
  for (std::int64_t exponent = *x[1].constant(); exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = result * square;
    if (exponent > 1) square = square * square;
    x.builder.admit(result, x.span);
    x.builder.admit(square, x.span);
  }
  return result;
}

enum class Takes : std::uint8_t { anything, conditions, condition_first, natural_exponent };
enum class Gives : std::uint8_t { integers, conditions, as_its_choices };

struct Symbolic {
  Size (*apply)(const Elements& x);
  Gives gives = Gives::integers;
  Takes takes = Takes::anything;
};

const Symbolic* find_symbolic(std::string_view op) {
  using X = const Elements&;
  static const std::map<std::string_view, Symbolic> operators{
      {"add", {[](X x) { return x[0] + x[1]; }}},
      {"subtract", {[](X x) { return x[0] - x[1]; }}},
      {"multiply", {[](X x) { return x[0] * x[1]; }}},
      {"negate", {[](X x) { return -x[0]; }}},
      {"floor_divide", {[](X x) { return floor_div(x[0], x.divisor()); }}},
      {"remainder", {[](X x) { return floor_mod(x[0], x.divisor()); }}},
      {"power", {power, Gives::integers, Takes::natural_exponent}},
      {"minimum", {[](X x) { return lesser(x[0], x[1]); }}},
      {"maximum", {[](X x) { return greater(x[0], x[1]); }}},
      {"abs", {[](X x) { return greater(x[0], -x[0]); }}},
      {"equal", {[](X x) { return equal(x[0], x[1]); }, Gives::conditions}},
      {"not_equal", {[](X x) { return opposite(equal(x[0], x[1])); }, Gives::conditions}},
      {"less", {[](X x) { return less(x[0], x[1]); }, Gives::conditions}},
      {"less_equal", {[](X x) { return at_most(x[0], x[1]); }, Gives::conditions}},
      {"and", {[](X x) { return both(x[0], x[1]); }, Gives::conditions, Takes::conditions}},
      {"or", {[](X x) { return either(x[0], x[1]); }, Gives::conditions, Takes::conditions}},
      {"not", {[](X x) { return opposite(x[0]); }, Gives::conditions, Takes::conditions}},
      {"where",
       {[](X x) { return select(x[0], x[1], x[2]); }, Gives::as_its_choices,
        Takes::condition_first}},
  };
  const auto found = operators.find(op);
  return found == operators.end() ? nullptr : &found->second;
}

bool accepts(Takes takes, const std::vector<const Integers*>& operands) {
  switch (takes) {
    case Takes::conditions:
      return std::ranges::all_of(operands, &Integers::are_conditions);
    case Takes::condition_first:
      return operands[0]->are_conditions;
    case Takes::natural_exponent:
      return std::ranges::all_of(operands[1]->elements, [](const Size& size) {
        return size.constant().value_or(-1) >= 0;
      });
    default:
      return true;
  }
}

Extents broadcast_extents(const std::vector<const Integers*>& operands) {
  Extents shape;
  for (const Integers* operand : operands) {
    const Extents& own = operand->shape;
    if (own.size() > shape.size()) shape.insert(shape.begin(), own.size() - shape.size(), 1);
    for (std::size_t back = 1; back <= own.size(); ++back) {
      if (own[own.size() - back] != 1) shape[shape.size() - back] = own[own.size() - back];
    }
  }
  return shape;
}

// The element of the operand that broadcasting pairs with a flat index into `shape`.
const Size& element_at(const Integers& operand, const Extents& shape, std::int64_t index) {
  std::int64_t offset = 0;
  std::int64_t stride = 1;
  for (std::size_t back = 1; back <= operand.shape.size(); ++back) {
    const std::int64_t extent = operand.shape[operand.shape.size() - back];
    offset += index % extent * stride;
    stride *= extent;
    index /= shape[shape.size() - back];
  }
  return operand.elements[offset];
}

}  // namespace

std::optional<Integers> apply_symbolically(Builder& builder, std::string_view op,
                                           const std::vector<Argument>& operands,
                                           const Span& span) {
  const Symbolic* symbolic = find_symbolic(op);
  std::vector<const Integers*> sources;
  sources.reserve(operands.size());
  for (const Argument& operand : operands) sources.push_back(operand.object.as<Integers>());
  if (symbolic == nullptr || std::ranges::count(sources, nullptr) > 0) return std::nullopt;
  Integers result{.shape = broadcast_extents(sources)};
  const double count = *fixed_count(shape_of(result));
  if (!accepts(symbolic->takes, sources) || count > limit::integers) return std::nullopt;

  result.are_conditions = symbolic->gives == Gives::as_its_choices
                              ? sources[1]->are_conditions && sources[2]->are_conditions
                              : symbolic->gives == Gives::conditions;
  result.weak = result.are_conditions || std::ranges::all_of(sources, &Integers::weak);
  for (std::int64_t index = 0; index < static_cast<std::int64_t>(count); ++index) {
    Elements elements{builder, span};
    for (const Integers* source : sources) {
      elements.values.push_back(element_at(*source, result.shape, index));
    }
    result.elements.push_back(symbolic->apply(elements));
    builder.admit(result.elements.back(), span);
  }
  return result;
}

}  // namespace autogpu::front
