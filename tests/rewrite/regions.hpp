// Regions for the tests of the rules and of their engine.
#pragma once

#include <string>
#include <vector>

#include "compiler/ir/build.hpp"
#include "compiler/rewrite/rewrite.hpp"

namespace autogpu::testing {

// correlate(x, k) along all axes, for an input x of open sizes.
inline Value region_with(const Value& k) {
  Shape shape;
  Shape axes;
  for (int axis = 0; axis < k.rank(); ++axis) {
    shape.push_back(Size::symbol("N" + std::to_string(axis)));
    axes.emplace_back(axis);
  }
  return ir::make("correlate", {ir::input("x", {k.element(), shape}), k}, {{"axes", axes}},
                  {.line = 77});
}

inline Value region_of(const Shape& window, ElementType type = ElementType::f32) {
  return region_with(ir::setup("k", {type, window}));
}

// The derivations, with a space after each.
inline std::string derivations(const RuleSet& rules, const Region& region) {
  std::string text;
  for (const Algorithm& algorithm : rules.enumerate(region, false)) {
    text += to_text(algorithm.derivation) + " ";
  }
  return text;
}

}  // namespace autogpu::testing
