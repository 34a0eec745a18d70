// A random program while it is written, and the stages that can be added to it.
#pragma once

#include <string>
#include <vector>

#include "tests/random/case.hpp"
#include "tests/random/dice.hpp"

namespace autogpu::testing {

struct Array {
  std::string name;
  ElementType element = ElementType::f32;
  Extents shape;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
};

struct Draft {
  Case text;                  // without outputs
  std::vector<Array> arrays;  // the images and the stages so far
  int dimensions = 2;         // that are not a batch

  // Adds an input or a setup, and gives its name.
  std::string declare(const std::string& kind, const std::string& type,
                      const std::vector<std::string>& extents);
};

// An expression on `x`, which may be ill-typed. It may declare further operands.
std::string random_stage(Draft& draft, const Array& x, Dice& dice);

}  // namespace autogpu::testing
