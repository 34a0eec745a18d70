// timer [FILE]: times the job that autogpu-bench emitted into the current folder, and prints JSON.
// FILE gets the bytes of the outputs, for the judge.
#include <cuda_runtime.h>

#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <tuple>
#include <vector>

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

constexpr std::size_t input_count = std::size(input_counts);
constexpr std::size_t output_count = std::size(output_counts);

// The inputs and then the outputs, on the GPU.
using Arrays = std::array<float*, input_count + output_count>;

Arrays make_arrays() {
  Arrays arrays{};
  for (std::size_t i = 0; i < input_count; ++i) {
    std::vector<float> values(input_counts[i]);
    fill_input(values.data(), input_counts[i], i);
    const std::size_t bytes = values.size() * sizeof(float);
    check_cuda(cudaMalloc(&arrays[i], bytes));
    check_cuda(cudaMemcpy(arrays[i], values.data(), bytes, cudaMemcpyHostToDevice));
  }
  for (std::size_t i = 0; i < output_count; ++i) {
    const std::size_t bytes = output_counts[i] * sizeof(float);
    check_cuda(cudaMalloc(&arrays[input_count + i], bytes));
    check_cuda(cudaMemset(arrays[input_count + i], unwritten_byte, bytes));
  }
  return arrays;
}

double time_job(job_plan* plan, const Arrays& arrays) {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  check_cuda(cudaEventCreate(&start));
  check_cuda(cudaEventCreate(&stop));
  const auto run = [&](auto... pointers) { check_job(job_run(plan, pointers..., nullptr)); };
  return median_ms([&](int calls) {
    check_cuda(cudaEventRecord(start));
    for (int call = 0; call < calls; ++call) std::apply(run, arrays);
    check_cuda(cudaEventRecord(stop));
    check_cuda(cudaEventSynchronize(stop));
    float ms = 0;
    check_cuda(cudaEventElapsedTime(&ms, start, stop));
    return static_cast<double>(ms);
  });
}

void save_outputs(const Arrays& arrays, const char* path) {
  std::ofstream file(path, std::ios::binary);
  for (std::size_t i = 0; i < output_count; ++i) {
    std::vector<char> bytes(output_counts[i] * sizeof(float));
    check_cuda(
        cudaMemcpy(bytes.data(), arrays[input_count + i], bytes.size(), cudaMemcpyDeviceToHost));
    file.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  }
}

}  // namespace

int main(int count, char** arguments) {
  try {
    const Arrays arrays = make_arrays();
    job_plan* plan = nullptr;
    check_job(create_plan(&plan));
    std::printf("{\"ms\": %.5f}\n", time_job(plan, arrays));
    job_destroy(plan);
    if (count > 1) save_outputs(arrays, arguments[1]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
