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
  bool compile_only = false;    // fills the cache, and gives no tuning
  std::vector<Tuning> earlier;  // whose winners are tried first, and serve a pipeline's stages
};

// Under `key`, one tuning for each distinct outcome of the guards among `setups`, which are values
// for those of the workload's program. A recipe that several outcomes allow is measured once. A
// tuning in which no candidate works has no timed trial; one that `only` does not suit is left out.
std::vector<Tuning> tune_workload(const Workload& workload, const TuningKey& key,
                                  const std::vector<Tensors>& setups, const TuneContext& context);

}  // namespace autogpu
