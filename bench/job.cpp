#include "bench/job.hpp"

#include <fmt/os.h>

#include "api/commands.hpp"
#include "cli/formats/formats.hpp"
#include "compiler/evaluate/evaluate.hpp"

namespace autogpu::bench {
namespace {

Tensor array_for(const NamedValue& declared, const Bindings& sizes,
                 const std::filesystem::path& file, void (*fill)(float*, std::int64_t)) {
  if (!file.empty()) return formats::read_array(file, declared.value.rank(), [](const auto&) {});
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

// 1e-5 * sum|k| * max|x|, where max|x| is 1.
double convolution_bound(const Tensor& kernel) {
  double bound = 0;
  for (std::int64_t i = 0; i < kernel.count(); ++i) bound += 1e-5 * std::abs(kernel.get(i));
  return bound;
}

std::vector<Sample> sample_reference(const Job& job, const Tensor& kernel) {
  const Program& program = job.problem.program;
  Arguments arguments{job.problem.sizes, job.problem.arrays};
  arguments.arrays[program.inputs.front().name] = job.input;

  constexpr std::int64_t reference_products = 10'000'000;
  const std::vector<std::int64_t> indices = sample_indices(
      job.output_shape, std::clamp<std::int64_t>(reference_products / kernel.count(), 256, 4096));
  const Tensor values = evaluate_at(program.outputs.front().value, arguments, indices);

  std::vector<Sample> samples(values.count());
  for (std::int64_t i = 0; i < values.count(); ++i) {
    samples[i] = {indices[i], values.get(i).real()};
  }
  return samples;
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

Job make_job(const JobSource& source) {
  const Bindings& sizes = source.sizes;
  const Program program = load_program(source.program);
  for (const auto* values : {&program.inputs, &program.setups, &program.outputs}) {
    if (values->size() != 1 || values->front().value.element() != ElementType::f32) {
      throw Error(Fault::usage, "a job has one input, one setup and one output, all f32");
    }
  }
  check_sizes(program, sizes);
  const Tensor kernel = array_for(program.setups.front(), sizes, source.kernel, fill_kernel);
  Job job{.problem = {program, sizes, {{program.setups.front().name, kernel}}},
          .input = array_for(program.inputs.front(), sizes, source.input, fill_input),
          .output_shape = evaluate(program.outputs.front().value.shape(), sizes)};
  job.expected = {sample_reference(job, kernel), source.is_lcc ? 1e-4 : convolution_bound(kernel)};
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
