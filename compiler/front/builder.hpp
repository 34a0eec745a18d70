// Turns objects into IR, and keeps what one expansion accumulates: requirements and its budget.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/front/object.hpp"
#include "compiler/ir/program.hpp"

namespace autogpu::front {

class Builder {
 public:
  // Each of these throws a program Error at `span` if the object is of another kind.

  // Any number or array. What is still weak becomes i64, f32 or c64.
  Value to_value(const Object& object, const Span& span);
  // Integers or conditions that are known at compile time, but for open sizes. The rows of a list
  // of lists are consecutive in `elements`.
  Integers to_integers(const Object& object, const Span& span);
  // A bool scalar as a Size, which is 0 or 1 if it is decided; or nothing if it depends on an
  // array's elements, and then to_value() gives it.
  std::optional<Size> to_condition(const Object& object, const Span& span);

  // The conditions on open sizes that were assumed since the last call. One that is known to fail
  // is thrown instead, as an UnmetRequirement.
  std::vector<Requirement> take_requirements();
};

// The program is well formed, but not for these sizes.
class UnmetRequirement : public Error {
 public:
  explicit UnmetRequirement(const Requirement& requirement)
      : Error(Fault::program, requirement.message, requirement.hint, requirement.span) {}
};

}  // namespace autogpu::front
