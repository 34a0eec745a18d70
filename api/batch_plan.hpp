// A plan for a batch of items, such as images, that may lie on the host or on the device.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "api/plan.hpp"
#include "runtime/ports.hpp"

namespace autogpu {
class Staging;
}

namespace autogpu::api {

class BatchPlan {
 public:
  // `batch_size` names the first extent of every input and output, along which the items do not
  // affect each other. If the problem has no such size, it is one item.
  BatchPlan(const Problem& problem, const std::string& batch_size, const Options& options = {});
  BatchPlan(BatchPlan&& other) noexcept;
  ~BatchPlan();

  // With all arrays in the device's memory, this is Plan::enqueue. Otherwise the batch goes through
  // the GPU a piece at a time, after the work on `stream`, and is done on return. The first such
  // call allocates the memory for that.
  void run(std::span<const void* const> inputs, std::span<void* const> outputs, void* stream);

  [[nodiscard]] const Plan& whole() const { return whole_; }
  [[nodiscard]] const Port& output(int position) const { return ports_.outputs.at(position); }

 private:
  Plan& plan_for(std::int64_t items);

  Problem problem_;
  Options options_;
  std::string batch_size_;
  Plan whole_;
  Ports ports_;
  std::int64_t items_;
  std::unique_ptr<Staging> staging_;  // null unless on a GPU
  std::optional<Plan> piece_;         // in the context that staging_ holds
};

}  // namespace autogpu::api
