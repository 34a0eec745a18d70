// Times and checks the job that autogpu-bench emitted into the current folder, and prints JSON.
#include <cuda_runtime.h>

#include <cstdio>
#include <fstream>

#include "bench/workload.hpp"
#include "job.h"
#include "job_case.h"

namespace {

using namespace autogpu::bench;

void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void check_job(int status) {
  if (status != 0) throw std::runtime_error(job_error(status));
}

Expectation read_expectation() {
  std::ifstream file("expected.txt");
  Expectation expected;
  file >> expected.bound;
  for (Sample sample; file >> sample.index >> sample.value;) expected.samples.push_back(sample);
  if (expected.samples.empty()) throw std::runtime_error("expected.txt holds no samples");
  return expected;
}

float* upload_input() {
  std::vector<float> values(input_count);
  fill_input(values.data(), input_count);
  float* input = nullptr;
  check_cuda(cudaMalloc(&input, input_count * sizeof(float)));
  check_cuda(cudaMemcpy(input, values.data(), input_count * sizeof(float), cudaMemcpyHostToDevice));
  return input;
}

double time_job(job_plan* plan, const float* input, float* output) {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  check_cuda(cudaEventCreate(&start));
  check_cuda(cudaEventCreate(&stop));
  return median_ms([&](int calls) {
    check_cuda(cudaEventRecord(start));
    for (int call = 0; call < calls; ++call) check_job(job_run(plan, input, output, nullptr));
    check_cuda(cudaEventRecord(stop));
    check_cuda(cudaEventSynchronize(stop));
    float ms = 0;
    check_cuda(cudaEventElapsedTime(&ms, start, stop));
    return static_cast<double>(ms);
  });
}

void measure() {
  const float* input = upload_input();
  float* output = nullptr;
  check_cuda(cudaMalloc(&output, output_count * sizeof(float)));
  check_cuda(cudaMemset(output, unwritten_byte, output_count * sizeof(float)));

  std::vector<float> kernel(kernel_count);
  fill_kernel(kernel.data(), kernel_count);
  job_plan* plan = nullptr;
  check_job(job_create(&plan, case_sizes(), kernel.data()));
  const double ms = time_job(plan, input, output);
  job_destroy(plan);

  std::vector<float> result(output_count);
  check_cuda(
      cudaMemcpy(result.data(), output, output_count * sizeof(float), cudaMemcpyDeviceToHost));
  std::printf("{\"ms\": %.5f, \"share_of_bound\": %.5f}\n", ms,
              check_output(result, read_expectation()));
}

}  // namespace

int main() {
  try {
    measure();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
