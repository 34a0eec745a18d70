#include "compiler/front/blocks/border.hpp"

#include <fmt/format.h>

#include "compiler/front/promotion.hpp"
#include "compiler/front/text.hpp"
#include "compiler/ir/build.hpp"

namespace autogpu::front {

Border border_of(const Call& call) {
  if (!call.has("border") || is_word(call["border"].object, "zero")) {
    // A weak false is the zero that changes no other operand's type.
    return {"constant", Array{ir::scalar(ElementType::boolean, 0, call.span()), true}};
  }
  const Argument& border = call["border"];
  const auto* word = border.object.as<Word>();
  if (word == nullptr) {
    if (!call.shape("border").empty()) {
      fail(border.span, "border= cannot be " + describe(border.object),
           "give one number, or a word");
    }
    return {"constant", call.array("border")};
  }
  if (word->text == "reflect" || word->text == "mirror") {
    fail(border.span, fmt::format("border={} is ambiguous: libraries disagree on it", word->text),
         "write symmetric for ba|abcd, or reflect101 for cb|abcd");
  }
  if (word->text == "ignore") {
    fail(border.span, "border=ignore is only for lcc and the window_ blocks",
         "with border=zero, what lies outside adds nothing to a sum");
  }
  return {call.word("border", {"zero", "nearest", "symmetric", "reflect101", "wrap", "a number"})};
}

Value padded(const Value& x, const Shape& before, const Shape& after, const Border& border,
             const Span& span) {
  if (before == Shape(x.rank(), 0) && after == before) return x;
  std::vector operands{x};
  if (border.fill) operands.push_back(convert(*border.fill, x.element()));
  return ir::make("pad", operands, {{"before", before}, {"after", after}, {"border", border.kind}},
                  span);
}

}  // namespace autogpu::front
