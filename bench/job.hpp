// One job of the speed suite: a convolution with its random data and its right answers.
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

// The program has one input, one setup and one output, all f32.
Job make_job(const std::filesystem::path& program, const Bindings& sizes);

// Writes, in the current folder, job.cu and job.h and what time_emitted.cu needs besides.
void emit_job(const Job& job, const api::Options& options);

}  // namespace autogpu::bench
