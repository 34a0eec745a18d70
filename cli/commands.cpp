#include "cli/commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "api/commands.hpp"
#include "api/plan.hpp"
#include "cli/flag_values.hpp"
#include "cli/formats/formats.hpp"
#include "cli/problem.hpp"
#include "cli/report.hpp"

namespace autogpu::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

api::Problem load_sized_problem(const Request& request) {
  api::Problem problem = load_problem(request);
  require_every_size(problem);
  return problem;
}

// One for each point of the sweeps. All are checked before any is tuned.
std::vector<api::Problem> load_swept_problems(const Request& request) {
  const api::Problem base = load_problem(request);
  std::vector<api::Problem> problems;
  for (const Bindings& sizes : parse_sweeps(request.sweeps, base.sizes)) {
    check_size_names(base.program, sizes);
    require_every_size(problems.emplace_back(base.program, sizes, base.arrays));
  }
  return problems;
}

}  // namespace

void compile(const Request& request) {
  const std::filesystem::path source = request.outputs.front();
  if (request.outputs.size() > 1 || source.extension() != ".cu") {
    throw Error(Fault::usage, "compile takes one -o, with a name that ends in .cu");
  }
  const auto header = std::filesystem::path(source).replace_extension(".h");
  const api::Problem problem = load_problem(request);
  formats::check_writable({source, header});
  const api::GeneratedCode code = api::compile(problem.program, problem.sizes, request.options);
  formats::write_files(
      {formats::text_file(source, code.source), formats::text_file(header, code.header)});
  print(Compilation{source, header}, request.json);
}

void run(const Request& request) {
  const api::Problem problem = load_problem(request);
  require_every_array(problem);
  require_every_size(problem);
  const std::vector<Destination> destinations = plan_outputs(request, problem);

  api::warn_of_flat_templates(problem, request.options);
  api::Plan plan(problem, request.options);
  const std::vector<Tensor> results = plan.run(problem.arrays);

  Execution execution{plan.device(), plan.variant(), plan.tuned()};
  std::vector<formats::OutputFile> files;
  for (const auto& [position, path] : destinations) {
    files.push_back(formats::array_file(path, results[position], request.options.warn));
    execution.outputs.push_back({problem.program.outputs[position].name, path, results[position]});
  }
  formats::write_files(files);
  print(execution, request.json);
}

void variants(const Request& request) {
  print(api::variants(load_sized_problem(request), request.options), request.json);
}

void verify(const Request& request) {
  const std::vector<api::Verification> results =
      api::verify(load_sized_problem(request), request.options);
  print(results, request.json);
  const auto wrong = std::ranges::count_if(
      results, [](const api::Verification& result) { return !result.verdict.passed(); });
  if (wrong > 0) {
    throw Error(Fault::internal,
                fmt::format("{} of {} variants differ from the reference", wrong, results.size()));
  }
}

void tune(const Request& request) {
  std::optional<Seconds> budget;
  if (request.budget) budget = parse_duration(*request.budget);
  const std::vector<api::Problem> problems = load_swept_problems(request);

  const Clock::time_point start = Clock::now();
  std::vector<Tuning> tunings;
  for (std::size_t done = 0; done < problems.size(); ++done) {
    api::TuneOptions tuning{.progress = print_progress};
    if (budget) {  // what is left is shared evenly among the sizes that are left
      const auto left = std::max<Seconds>(*budget - (Clock::now() - start), Seconds::zero());
      tuning.budget = left / static_cast<double>(problems.size() - done);
    }
    print_start(problems[done]);
    std::ranges::move(api::tune(problems[done], request.options, tuning),
                      std::back_inserter(tunings));
  }
  print(tunings, request.json);
}

void list_databases(const Request& request) {
  print(api::list_databases(request.options), request.json);
}

}  // namespace autogpu::cli
