#include "api/batch_plan.hpp"

#include <algorithm>

#include "api/backend.hpp"
#include "runtime/staging.hpp"

namespace autogpu::api {
namespace {

// A piece of this size fills the GPU, and hides the cost of its launches.
constexpr std::size_t piece_bytes = std::size_t{16} << 20;

std::unique_ptr<Staging> staging_for(const Plan& plan, const Ports& ports, std::int64_t items) {
  const DeviceName device = parse_device(plan.device());
  if (device.kind != DeviceName::Kind::cuda) return nullptr;
  BatchLayout layout{.items = items};
  std::size_t item_bytes = 0;
  for (const Port& port : ports.inputs)
    item_bytes += layout.input_bytes.emplace_back(port.bytes / items);
  for (const Port& port : ports.outputs)
    item_bytes += layout.output_bytes.emplace_back(port.bytes / items);
  layout.piece_items = std::clamp<std::int64_t>(piece_bytes / item_bytes, 1, items);
  return std::make_unique<Staging>(device.ordinal, layout);
}

}  // namespace

BatchPlan::BatchPlan(const Problem& problem, const std::string& batch_size, const Options& options)
    : problem_(problem),
      options_(options),
      batch_size_(batch_size),
      whole_(problem, options),
      ports_(problem.program, whole_.sizes()),
      items_(whole_.sizes().contains(batch_size) ? whole_.sizes().at(batch_size) : 1),
      staging_(staging_for(whole_, ports_, items_)) {}

BatchPlan::BatchPlan(BatchPlan&& other) noexcept = default;
BatchPlan::~BatchPlan() = default;

void BatchPlan::run(std::span<const void* const> inputs, std::span<void* const> outputs,
                    void* stream) {
  const auto enqueue = [&](std::int64_t items, std::span<const void* const> from,
                           std::span<void* const> to) {
    plan_for(items).enqueue({from.begin(), from.end()}, {to.begin(), to.end()}, stream);
  };
  ports_.connect(inputs, outputs);  // checks the pointers
  if (!staging_) return enqueue(items_, inputs, outputs);
  staging_->run(inputs, outputs, stream, enqueue);
}

Plan& BatchPlan::plan_for(std::int64_t items) {
  if (items == items_) return whole_;
  if (!piece_) {
    Problem piece = problem_;
    piece.sizes[batch_size_] = items;
    piece_.emplace(piece, options_);
  }
  return *piece_;
}

}  // namespace autogpu::api
