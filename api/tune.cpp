// Tunes each distinct region of a program, and stores the results.
#include "autotune/tune.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "api/backend.hpp"
#include "api/choices.hpp"
#include "api/commands.hpp"
#include "autotune/preferences.hpp"

namespace autogpu::api {
namespace {

using Clock = std::chrono::steady_clock;

// The regions of one key, and all the kernels that they may have.
struct Task {
  TuningKey key;
  Workload workload;
  std::vector<Tensor> kernels;
};

std::vector<Task> tasks_of(const SizedProblem& problem, const std::vector<Situation>& all,
                           bool strict) {
  const Bindings& sizes = problem.arguments.sizes;
  std::vector<Task> tasks;
  for (const Value& region : problem.regions) {
    const TuningKey key = key_of(region, sizes, strict);
    auto task =
        std::find_if(tasks.begin(), tasks.end(), [&](const Task& one) { return one.key == key; });
    if (task == tasks.end()) task = tasks.insert(task, {key, workload_of(region, sizes)});

    const Value& kernel = region.operand(1);
    for (const Situation& situation : all) {
      task->kernels.push_back(
          kernel.phase() == Phase::call
              ? make_data(DataPattern::noise, kernel.element(), evaluate(kernel.shape(), sizes), 2)
              : evaluate({kernel}, {sizes, situation.setups}, Precision::declared).front());
    }
  }
  return tasks;
}

Backend open_tunable(DeviceName device, bool strict) {
  using enum DeviceName::Kind;
  if (device.kind == reference) throw Error(Fault::usage, "the reference cannot be tuned");
  // The worker cannot share the caller's context, so both go by the GPU's number.
  if (device.kind == cuda || (device.kind == automatic && cuda_device_count() > 0)) {
    device = {cuda, device.ordinal.value_or(0)};
  }
  return open_backend(device, strict);
}

[[noreturn]] void report_no_winner(const Tuning& tuning) {
  const Trial& first = tuning.trials.front();
  throw Error(Fault::internal,
              fmt::format("no candidate works for {}; {} is recorded as {}: {}", tuning.key.region,
                          first.recipe, name_of(first.status), first.detail));
}

}  // namespace

std::vector<Tuning> tune(const Problem& problem, const Options& options,
                         const TuneOptions& tuning) {
  const Clock::time_point start = Clock::now();
  const DeviceName device = parse_device(options.device);
  const SizedProblem sized = size_problem(problem);
  const Backend backend = open_tunable(device, options.strict);
  const std::string gpu = backend.model();
  const std::filesystem::path database = database_path(options, gpu);

  TuneContext context{.device = backend.device ? backend.device->kind() : DeviceKind::cpu,
                      .ordinal = device.ordinal.value_or(0),
                      .codegen = backend.codegen,
                      .progress = tuning.progress};
  if (context.device == DeviceKind::cuda) context.workers.patience = std::chrono::minutes(1);
  const std::vector<Situation> all = situations(sized, backend.codegen);
  if (options.variant) {
    context.only = parse_recipe(*options.variant);
    named_subjects(all, *context.only, sized, backend.codegen);  // refuses one that applies nowhere
  }
  const std::vector<Task> tasks = tasks_of(sized, all, options.strict);
  prepare_database(database, gpu);
  context.earlier = read_database(database, gpu).tunings;

  std::vector<Tuning> results;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (tuning.budget) {  // each region gets an equal share, and what the earlier ones left
      const auto share =
          std::min<std::chrono::duration<double>>(*tuning.budget, std::chrono::years(1)) *
          (static_cast<double>(i + 1) / static_cast<double>(tasks.size()));
      context.deadline = start + std::chrono::duration_cast<Clock::duration>(share);
    }
    for (const Tuning& result : tune_workload(tasks[i].workload, tasks[i].kernels, context)) {
      store_tuning(database, gpu, result,
                   /*partial=*/context.only || Clock::now() >= context.deadline);
      if (!result.winner().timed()) report_no_winner(result);
      results.push_back(result);
    }
  }
  return results;
}

}  // namespace autogpu::api
