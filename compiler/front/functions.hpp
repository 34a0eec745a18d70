// Turns a function of the language into one of the IR, by calling it on placeholders.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "compiler/front/call.hpp"

namespace autogpu::front {

// The arrays in a tuple, however it nests, or else the one array.
std::vector<Array> flatten(Builder& builder, const Object& object, const Span& span);
// The inverse: the items, in tuples like those of `like`.
Object unflatten(const Object& like, std::span<const Object> items);
Object unflatten(const Object& like, const std::vector<Value>& values);
// Whether the two are tuples of the same lengths all the way down, or neither is one.
bool nests_alike(const Object& a, const Object& b);

// Makes one function of the IR.
class Tracer {
 public:
  // Throws unless that argument of the call is a def or a block.
  Tracer(const Call& call, std::string_view parameter);

  // The placeholder for the next parameter.
  Value parameter(const ArrayType& type);
  // A def that has more parameters than there are arguments is given the items of their tuples.
  Object call(std::vector<Object> arguments);
  [[nodiscard]] Value finish(const std::vector<Value>& results) const;

 private:
  Builder* builder_;
  Argument callee_;
  int number_;
  std::vector<Value> parameters_;
};

}  // namespace autogpu::front
