// A loop computes one value of a rewritten program from stored samples and kernels. It is to the
// cpu what a strategy's group is to a GPU.
#pragma once

#include <memory>
#include <utility>

#include "runtime/cpu/sliding.hpp"
#include "runtime/cpu/workers.hpp"

namespace autogpu::cpu {

// By the model.
struct Cost {
  double nanoseconds = 0;  // on one core
  std::int64_t tasks = 1;
};

// Making one is cheap: all preparation is in set_kernels.
class Loop {
 public:
  explicit Loop(Sliding sliding) : sliding_(std::move(sliding)) {}
  virtual ~Loop() = default;

  [[nodiscard]] const Sliding& sliding() const { return sliding_; }
  [[nodiscard]] virtual Cost cost() const = 0;

  // Takes the elements of sliding().kernel(), and keeps no pointer to them.
  virtual void set_kernels(const void* kernels, Workers& workers) = 0;
  // Takes those of sliding().stored().
  virtual void run(const void* stored, void* result, Workers& workers) const = 0;

 private:
  Sliding sliding_;
};

// Each gives null unless the value has its form.
std::unique_ptr<Loop> direct_sum(const Value& value, const Bindings& sizes);
std::unique_ptr<Loop> direct_lcc(const Value& value, const Bindings& sizes);
std::unique_ptr<Loop> polyphase_sum(const Value& value, const Bindings& sizes);
std::unique_ptr<Loop> tiled_sum(const Value& value, const Bindings& sizes);
std::unique_ptr<Loop> tiled_lcc(const Value& value, const Bindings& sizes);

// Makes the loop for the value's type.
template <template <typename> class Kind, typename... Arguments>
std::unique_ptr<Loop> make_loop(const Value& value, const Arguments&... arguments) {
  if (value.element() == ElementType::f32) return std::make_unique<Kind<float>>(arguments...);
  return std::make_unique<Kind<double>>(arguments...);
}

}  // namespace autogpu::cpu
