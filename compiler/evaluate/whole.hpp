// The evaluation of whole arrays, on which the evaluator's entry points are built.
#pragma once

#include <map>
#include <vector>

#include "compiler/evaluate/evaluate.hpp"

namespace autogpu {

// Throws a data Error if the value has no elements at these sizes.
Extents checked_shape(const Value& value, const Bindings& sizes);

// The type in which a value's elements are returned.
ElementType held_type(const Value& value, Precision precision);

// Like evaluate(), but a float stays in a narrower type where that holds it exactly. What is
// `given` is not computed.
std::vector<Tensor> evaluate_whole(const std::vector<Value>& roots, const Arguments& arguments,
                                   Precision precision, const std::map<Value, Tensor>& given = {});

}  // namespace autogpu
