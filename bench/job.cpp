#include "bench/job.hpp"

#include <fmt/os.h>

#include "api/commands.hpp"
#include "compiler/evaluate/evaluate.hpp"

namespace autogpu::bench {
namespace {

Tensor random_array(const NamedValue& declared, const Bindings& sizes,
                    void (*fill)(float*, std::int64_t)) {
  Tensor array(ElementType::f32, evaluate(declared.value.shape(), sizes));
  fill(reinterpret_cast<float*>(array.bytes().data()), array.count());
  return array;
}

// Each coordinate is as often at an edge as anywhere else, so that corners come up too.
std::vector<std::int64_t> sample_indices(const Extents& shape, std::int64_t count) {
  std::mt19937_64 next(3);
  std::vector<std::int64_t> indices(count);
  for (std::int64_t& index : indices) {
    for (const std::int64_t extent : shape) {
      const auto anywhere = static_cast<std::int64_t>(next() % extent);
      const std::int64_t margin = anywhere % 8;
      const std::array choices{anywhere, anywhere, margin, extent - 1 - margin};
      index = index * extent + choices[next() % choices.size()];
    }
  }
  return indices;
}

Expectation expect(const Job& job, const Tensor& kernel) {
  const Program& program = job.problem.program;
  Arguments arguments{job.problem.sizes, job.problem.arrays};
  arguments.arrays[program.inputs.front().name] = job.input;

  constexpr std::int64_t reference_products = 10'000'000;
  const std::vector<std::int64_t> indices = sample_indices(
      job.output_shape, std::clamp<std::int64_t>(reference_products / kernel.count(), 256, 4096));
  const Tensor values = evaluate_at(program.outputs.front().value, arguments, indices);

  Expectation expected;
  for (std::int64_t i = 0; i < values.count(); ++i) {
    expected.samples.push_back({indices[i], values.get(i).real()});
  }
  // 1e-5 * sum|k| * max|x|, where max|x| is 1.
  for (std::int64_t i = 0; i < kernel.count(); ++i)
    expected.bound += 1e-5 * std::abs(kernel.get(i));
  return expected;
}

void write_case(const Job& job) {
  auto header = fmt::output_file("job_case.h");
  header.print("constexpr long input_count = {}, kernel_count = {}, output_count = {};\n",
               job.input.count(), job.problem.arrays.begin()->second.count(),
               element_count(job.output_shape));
  header.print("inline job_sizes case_sizes() {{\n  job_sizes sizes;\n");
  for (const auto& [name, size] : job.problem.sizes) header.print("  sizes.{} = {};\n", name, size);
  header.print("  return sizes;\n}}\n");

  auto samples = fmt::output_file("expected.txt");
  samples.print("{}\n", job.expected.bound);
  for (const auto& [index, value] : job.expected.samples) samples.print("{} {}\n", index, value);
}

}  // namespace

Job make_job(const std::filesystem::path& program_path, const Bindings& sizes) {
  const Program program = load_program(program_path);
  for (const auto* values : {&program.inputs, &program.setups, &program.outputs}) {
    if (values->size() != 1 || values->front().value.element() != ElementType::f32) {
      throw Error(Fault::usage, "a job has one input, one setup and one output, all f32");
    }
  }
  check_sizes(program, sizes);
  const Tensor kernel = random_array(program.setups.front(), sizes, fill_kernel);
  Job job{.problem = {program, sizes, {{program.setups.front().name, kernel}}},
          .input = random_array(program.inputs.front(), sizes, fill_input),
          .output_shape = evaluate(program.outputs.front().value.shape(), sizes)};
  job.expected = expect(job, kernel);
  return job;
}

void emit_job(const Job& job, const api::Options& options) {
  Program program = job.problem.program;
  program.name = "job";  // one timer then serves every program
  const api::GeneratedCode code = api::compile(program, {}, options);
  fmt::output_file("job.cu").print("{}", code.source);
  fmt::output_file("job.h").print("{}", code.header);
  write_case(job);
}

}  // namespace autogpu::bench
