// The loops over the window of one output, as kernels that follow the definition need them.
#pragma once

#include <vector>

#include "codegen/elements.hpp"

namespace autogpu {

class Window {
 public:
  // `outer` is the scope that knows `output`, an index into `product`.
  Window(const Value& product, const Value& taps, const Shape& output, KernelBuilder& kernel,
         ElementWriter& outer);

  // `loops`, the `statements` of their body, and the list of its `elements`: one of each array that
  // slides, then one of each that does not.
  [[nodiscard]] Fields loops(const std::vector<Value>& samples,
                             const std::vector<Value>& taps) const;

 private:
  // Where a term's factors lie along one of the sliding axes.
  struct Slide {
    int axis = 0;
    Size sample;
    Size tap;
  };

  KernelBuilder& kernel_;
  Shape shape_;
  Shape output_;
  std::vector<Slide> slides_;
  std::vector<Fields> loops_;
};

double window_taps(const Value& product, const Value& taps, const Bindings& sizes);

// The operands of an lcc or a mend_lcc, less the guess, as the definition reads them.
std::vector<Use> uses_of_pearson(const Value& lcc);
// Adds what kernels/pearson.inja needs for the coefficient at `output`.
void describe_pearson(const Value& lcc, const Shape& output, KernelBuilder& kernel,
                      ElementWriter& outer, Fields& fields);

}  // namespace autogpu
