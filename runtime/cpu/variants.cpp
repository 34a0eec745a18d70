// What the cpu is, and what it offers for a region.
#include <algorithm>
#include <fstream>
#include <tuple>

#include "codegen/source.hpp"
#include "codegen/unfused.hpp"
#include "compiler/ir/function.hpp"
#include "compiler/support/parallel.hpp"
#include "runtime/cpu/cpu.hpp"
#include "runtime/cpu/model.hpp"
#include "runtime/cpu/schedule.hpp"

namespace autogpu::cpu {

std::string name() {
  std::ifstream processors("/proc/cpuinfo");
  for (std::string line; std::getline(processors, line);) {
    const std::size_t start = line.find_first_not_of(" \t:", line.find(':'));
    if (line.starts_with("model name") && start != std::string::npos) {
      return "cpu " + line.substr(start);
    }
  }
  return "cpu";
}

namespace {

double estimated_ms(const std::vector<Value>& results, const Region& region,
                    const Bindings& sizes) {
  std::vector<Value> given(region.boundary.begin(), region.boundary.end());
  if (!region.is_pipeline() && !is_binder(region.stage())) {
    given = region.stage().operands();
    given[0] = source_of(given[0]).stored;
  }
  return estimate_ms(schedule(results, given, sizes), sizes, thread_count());
}

// `general` is often the same loop as `direct`, which is the better name for it.
std::vector<Variant> fastest_first(std::vector<Variant> variants) {
  std::stable_sort(variants.begin(), variants.end(), [](const Variant& a, const Variant& b) {
    return std::tuple(a.estimated_ms, a.algorithm.derivation.empty()) <
           std::tuple(b.estimated_ms, b.algorithm.derivation.empty());
  });
  return variants;
}

Model pipeline_model(const Region& pipeline, const CodegenOptions& options) {
  return [pipeline,
          unfused = UnfusedVariants(pipeline, options, cpu::make_model)](const Bindings& sizes) {
    std::vector<Variant> variants;
    for (Unfused& one : unfused.at(sizes)) {
      const double ms = estimated_ms(one.rewritten.roots, pipeline, sizes);
      variants.push_back({std::move(one.algorithm), {Knobs{}}, ms});
    }
    return fastest_first(std::move(variants));
  };
}

Model stage_model(const Region& stage, const CodegenOptions& options) {
  return
      [stage, algorithms = options.rules.enumerate(stage, options.strict)](const Bindings& sizes) {
        std::vector<Variant> variants;
        for (const Algorithm& algorithm : algorithms) {
          if (algorithm.condition.evaluate(sizes) == 0) continue;
          variants.push_back({algorithm, {Knobs{}}, estimated_ms(algorithm.results, stage, sizes)});
        }
        return fastest_first(std::move(variants));
      };
}

}  // namespace

Model make_model(const Region& region, const CodegenOptions& options) {
  return region.is_pipeline() ? pipeline_model(region, options) : stage_model(region, options);
}

std::vector<Variant> list_variants(const Region& region, const Bindings& sizes,
                                   const CodegenOptions& options) {
  return cpu::make_model(region, options)(sizes);
}

bool applies(const Recipe& recipe, const Region& region, const Bindings& sizes,
             const CodegenOptions& options) {
  if (region.is_pipeline()) return applies_unfused(recipe, region, sizes, options);
  const auto algorithm = options.rules.derive(region, recipe.derivation, options.strict);
  return algorithm && !is_fused(recipe.derivation) && algorithm->condition.evaluate(sizes) != 0;
}

Program apply_choices(const Program& program, const Choices& choices,
                      const CodegenOptions& options) {
  return with_outputs(program, rewrite(program.output_values(), choices, options).roots);
}

}  // namespace autogpu::cpu
