// A small plan, written by hand, that uses every part of a Plan.
#pragma once

#include <string>
#include <vector>

#include "codegen/plan.hpp"
#include "compiler/ir/build.hpp"

namespace autogpu::testing {

inline Kernel kernel(const std::string& name, const std::string& parameters,
                     const std::string& body, int threads = 32, int shared_bytes = 0) {
  return {name,
          "namespace " + name +
              " {\nstruct Pair { float first, second; };\n__global__ void kernel(" + parameters +
              ") {\n" + body + "\n}\n}\n",
          {},
          threads,
          shared_bytes};
}

inline Tensor floats(const std::vector<float>& numbers) {
  Tensor tensor(ElementType::f32, {std::ssize(numbers)});
  for (int i = 0; i < tensor.count(); ++i) tensor.set(i, numbers[i]);
  return tensor;
}

inline std::vector<float> numbers_in(const Tensor& tensor) {
  std::vector<float> numbers(tensor.count());
  for (int i = 0; i < tensor.count(); ++i) numbers[i] = tensor.get(i).real();
  return numbers;
}

// From the setup taps[2] and the inputs x[N] and gain, it computes
//   y = flip(gain * (2 * taps[0] + 10) * x + 2 * taps[1] + 20),  tag = the alternative's number.
// Alternative 0 needs too much shared memory, 1 needs N < 100 and taps[0] > 0, and 2 always
// applies.
inline Plan sample_plan() {
  using enum BufferRole;
  constexpr ElementType f32 = ElementType::f32;
  const Size n = Size::symbol("N");
  const Value x = ir::input("x", {f32, {n}});
  const Value gain = ir::input("gain", {f32, {}});

  Plan plan;
  plan.program = {.name = "sample",
                  .sizes = {"N"},
                  .setups = {{"taps", ir::setup("taps", {f32, {2}})}},
                  .inputs = {{"x", x}, {"gain", gain}},
                  .outputs = {{"y", x}, {"tag", gain}},
                  .requirements = {{opposite(equal(n, 13)), "N is unlucky"}}};
  plan.kernels = {
      kernel("doubling", "const float* taps, float* doubled, bool* positive",
             "doubled[threadIdx.x] = 2 * taps[threadIdx.x];\n"
             "if (threadIdx.x == 0) *positive = taps[0] > 0;",
             2),
      kernel("offset", "const float* doubled, const float* offsets, float* line",
             "line[threadIdx.x] = doubled[threadIdx.x] + offsets[threadIdx.x];", 2),
      kernel("scale",
             "const float* x, float gain, const __grid_constant__ Pair line, float* scaled, int n",
             "const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
             "if (i < n) scaled[i] = gain * line.first * x[i] + line.second;"),
      kernel("flip", "const float* scaled, float* y, long long n, float* tag, int number",
             "const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
             "float* staged = dynamic_shared<float>() + 500 * threadIdx.x;\n"
             "if (i < n) { *staged = scaled[n - 1 - i]; y[i] = *staged; }\n"
             "if (i == 0) *tag = number;",
             32, 64000),
      kernel("greedy", "", "", 32, 1000000)};

  const auto alternative = [&](int number) {
    return Alternative{
        .description = "number " + std::to_string(number),
        .buffers = {{"x", input, f32, n, 0},
                    {"gain", input, f32, 1, 1},
                    {"y", output, f32, n, 0},
                    {"tag", output, f32, 1, 1},
                    {"taps", setup, f32, 2, 0},
                    {"offsets", constant, f32, 2, 0, floats({10, 20})},
                    {"doubled", computed, f32, 2},
                    {"positive", computed, ElementType::boolean, 1},
                    {"line", computed, f32, 2},
                    {"scaled", computed, f32, n}},
        .probe = {{0, 1, {Pointer{4}, Pointer{6}, Pointer{7}}}},
        .setup = {{1, 1, {Pointer{6}, Pointer{5}, Pointer{8}}}},
        .run = {{2,
                 ceil_div(n, 32),
                 {Pointer{0}, ByValue{1}, ByValue{8}, Pointer{9}, Integer{n, false}}},
                {3,
                 ceil_div(n, 32),
                 {Pointer{9}, Pointer{2}, Integer{n}, Pointer{3}, Integer{number, false}}}}};
  };
  plan.alternatives = {alternative(0), alternative(1), alternative(2)};
  plan.alternatives[0].run.push_back({4, 1, {}});
  plan.alternatives[1].condition = less(n, 100);
  plan.alternatives[1].guard = 7;
  return plan;
}

}  // namespace autogpu::testing
