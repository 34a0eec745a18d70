// A cascade of second-order sections on the host, and the channels that it filters.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/ir/evaluation.hpp"

namespace autogpu::operators {

// The transposed direct form II, whose two delays are SciPy's `zi`.
template <typename Number>
struct Section {
  Number b0, b1, b2, a1, a2;

  Number step(Number x, Number* delays) const {
    const Number y = b0 * x + delays[0];
    delays[0] = (b1 * x + delays[1]) - a1 * y;
    delays[1] = b2 * x - a2 * y;
    return y;
  }
};

template <typename Number>
using Cascade = std::vector<Section<Number>>;

// From rows (b0, b1, b2, 1, a1, a2).
template <typename Number>
Cascade<Number> cascade_of(const Tensor& sos) {
  std::vector<Number> c(sos.count());
  sos.load<Number>(0, 1, c);
  Cascade<Number> cascade;
  for (std::size_t i = 0; i < c.size(); i += 6) {
    cascade.push_back({c[i], c[i + 1], c[i + 2], c[i + 4], c[i + 5]});
  }
  return cascade;
}

template <typename Number>
Number step(const Cascade<Number>& cascade, Number x, Number* state) {
  for (const Section<Number>& section : cascade) {
    x = section.step(x, state);
    state += 2;
  }
  return x;
}

// An array as [outer, length, inner], with time in the middle. Its state is [S, outer, 2, inner].
struct Channels {
  Channels(const Extents& shape, int axis)
      : outer(element_count({shape.begin(), shape.begin() + axis})),
        length(shape[axis]),
        inner(element_count({shape.begin() + axis + 1, shape.end()})) {}

  [[nodiscard]] std::int64_t count() const { return outer * inner; }

  [[nodiscard]] std::int64_t sample(std::int64_t channel, std::int64_t time) const {
    return (channel / inner * length + time) * inner + channel % inner;
  }

  // The delays of a channel count through all its sections.
  [[nodiscard]] std::int64_t delay(std::int64_t channel, std::int64_t index) const {
    return ((index / 2 * outer + channel / inner) * 2 + index % 2) * inner + channel % inner;
  }

  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
};

// Calls `visit` with a zero of the type in which the host filters such samples.
template <typename Visitor>
Tensor with_samples(ElementType type, Visitor visit) {
  return is_complex(type) ? visit(Complex{}) : visit(double{});
}

}  // namespace autogpu::operators
