// What a worker is asked and what it answers, each as one line of JSON.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "autotune/testbed.hpp"

namespace autogpu {

// Put these in the cache.
struct CompileRequest {
  DeviceKind device = DeviceKind::cuda;
  int compute_capability = 0;
  std::vector<Kernel> kernels;
};

// Measure a recipe on the testbed of the last Job.
struct TrialRequest {
  std::string recipe;
  int outcome = 0;
  bool check = true;
};

using WorkerRequest = std::variant<CompileRequest, Job, TrialRequest>;

std::string encode(const WorkerRequest& request);
WorkerRequest decode_request(const std::string& line);

// Every answer is a Trial; `timed` means that the request succeeded.
std::string encode(const Trial& answer);
Trial decode_answer(const std::string& line);

}  // namespace autogpu
