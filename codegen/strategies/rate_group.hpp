// What the strategies for changes of rate share.
#pragma once

#include <utility>
#include <vector>

#include "codegen/strategy.hpp"

namespace autogpu {

// `Problem` has the polyphase `product`, and the `source` of its samples.
template <class Problem>
class RateGroup : public Group {
 public:
  [[nodiscard]] std::vector<Knobs> other_knobs() const override { return others_; }

  [[nodiscard]] std::vector<Use> uses() const override {
    return {{problem_.source.stored, Access::stored}, {taps(), Access::stored}};
  }

 protected:
  RateGroup(Problem problem, Target target, std::vector<Knobs> others)
      : problem_(std::move(problem)), target_(std::move(target)), others_(std::move(others)) {}

  [[nodiscard]] const Value& taps() const { return problem_.product.operand(1); }
  [[nodiscard]] int number_bytes() const { return bytes_of(problem_.product.element()); }

  Problem problem_;
  Target target_;

 private:
  std::vector<Knobs> others_;
};

}  // namespace autogpu
