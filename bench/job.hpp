// One job of the speed suite: a program with its data and its right answers.
#pragma once

#include <filesystem>

#include "api/options.hpp"
#include "bench/workload.hpp"

namespace autogpu::bench {

struct Job {
  api::Problem problem;  // with the kernel, but not the input
  Tensor input;
  Extents output_shape;
  Expectation expected;
};

struct JobSource {
  std::filesystem::path program;  // has one input, one setup and one output, all f32
  Bindings sizes;
  bool is_lcc = false;           // else a convolution, which has another error bound
  std::filesystem::path input;   // empty for noise
  std::filesystem::path kernel;  // likewise
};

Job make_job(const JobSource& source);

// Writes, in the current folder, job.cu and job.h and what time_emitted.cu needs besides.
void emit_job(const Job& job, const api::Options& options);

}  // namespace autogpu::bench
