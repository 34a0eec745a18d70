// FLCC for C++11 and later: plans that own their handle, and failures as exceptions.
// flcc.h explains every argument.
#pragma once

#include <flcc.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace flcc {

class Error : public std::runtime_error {
 public:
  Error(flcc_status status, const char* message) : std::runtime_error(message), status_(status) {}
  flcc_status status() const { return status_; }

 private:
  flcc_status status_;
};

using Shape = std::vector<int64_t>;

inline flcc_problem problem(flcc_operation operation, const Shape& image, const Shape& window) {
  if (image.size() != window.size())
    throw Error(FLCC_BAD_ARGUMENT, "the image and the window differ in rank");
  return flcc_problem_init(operation, static_cast<int>(image.size()), image.data(), window.data());
}

class Plan {
 public:
  // Without templates, the plan is for execute_pairs.
  explicit Plan(const flcc_problem& problem, const void* templates = nullptr) {
    flcc_plan* plan = nullptr;
    check(flcc_plan_create(&plan, &problem, templates));
    plan_.reset(plan);
  }

  void execute(const void* images, void* results, void* stream = nullptr) {
    check(flcc_execute(get(), images, results, stream));
  }
  void execute_pairs(const void* images, const void* templates, void* results,
                     void* stream = nullptr) {
    check(flcc_execute_pairs(get(), images, templates, results, stream));
  }

  Shape output_shape() const {
    int64_t shape[FLCC_MAX_OUTPUT_RANK];
    const int rank = flcc_output_shape(get(), shape);
    if (rank < 0) check(FLCC_BAD_ARGUMENT);
    return Shape(shape, shape + rank);
  }
  size_t output_bytes() const { return flcc_output_bytes(get()); }
  std::string device() const { return flcc_plan_device(get()); }
  std::string variant() const { return flcc_plan_variant(get()); }

  flcc_plan* get() const { return plan_.get(); }

 private:
  struct Destroy {
    void operator()(flcc_plan* plan) const { flcc_plan_destroy(plan); }
  };

  static void check(flcc_status status) {
    if (status != FLCC_OK) throw Error(status, flcc_last_error());
  }

  std::unique_ptr<flcc_plan, Destroy> plan_;
};

}  // namespace flcc
