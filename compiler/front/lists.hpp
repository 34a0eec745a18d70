// Joins objects into arrays and takes arrays apart. Integers stay symbolic throughout.
#pragma once

#include <functional>
#include <vector>

#include "compiler/front/builder.hpp"

namespace autogpu::front {

// The value of [items...].
Object make_list(Builder& builder, std::vector<Object> items, const Span& span);

// As in NumPy. `axis` may count from the end.
Object stack(Builder& builder, const std::vector<Object>& items, std::int64_t axis,
             const Span& span);
Object concat(Builder& builder, const std::vector<Object>& items, std::int64_t axis,
              const Span& span);
std::vector<Object> unstack(Builder& builder, const Object& object, std::int64_t axis,
                            const Span& span);

// A tuple's values, or else the slices of an array along its first axis.
std::vector<Object> items_of(Builder& builder, const Object& object, const Span& span);

// start, start + step, ..., short of `stop`.
Object arange(Builder& builder, const Size& start, const Size& stop, std::int64_t step, bool weak,
              const Span& span);

// Applies a view, which only moves elements about.
Object rearrange(Builder& builder, const Object& object, const Span& span,
                 const std::function<Value(const Value&)>& view);

Shape shape_of(Builder& builder, const Object& object, const Span& span);

// An axis of an array of that rank, counted from the start.
int resolve_axis(std::int64_t axis, std::size_t rank, const Span& span);

}  // namespace autogpu::front
