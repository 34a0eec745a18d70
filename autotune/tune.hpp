// Tunes one region by itself, as a small program.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "autotune/worker.hpp"

namespace autogpu {

struct TuneContext {
  DeviceKind device = DeviceKind::cuda;
  int ordinal = 0;
  Catalogue codegen;
  WorkerOptions workers;
  std::optional<Recipe> only;  // the one algorithm to try; if it has knobs, only those
  // After this, nothing is begun for a search that has a candidate that works.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  std::function<void(const Trial&)> progress;
  std::vector<Tuning> earlier;  // whose winners are tried first
};

// One tuning for each distinct outcome of the guards among `kernels`, which have the workload's
// compute type and shape. A recipe that several outcomes allow is measured once. A tuning in which
// no candidate works has no timed trial; one that `only` does not suit is left out.
std::vector<Tuning> tune_workload(const Workload& workload, const std::vector<Tensor>& kernels,
                                  const TuneContext& context);

}  // namespace autogpu
