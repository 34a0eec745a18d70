// What the cpu is, and what it offers for a region.
#include <algorithm>
#include <fstream>
#include <tuple>

#include "codegen/source.hpp"
#include "compiler/ir/traverse.hpp"
#include "compiler/support/parallel.hpp"
#include "runtime/cpu/cpu.hpp"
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

std::vector<Variant> list_variants(const Value& region, const Bindings& sizes,
                                   const CodegenOptions& options) {
  std::vector<Value> given = region.operands();
  given[0] = source_of(given[0]).stored;
  std::vector<Variant> variants;
  for (Algorithm& algorithm : options.rules.enumerate(region, options.strict)) {
    if (algorithm.condition.evaluate(sizes) == 0) continue;
    const double ms =
        estimate_ms(schedule({algorithm.result}, given, sizes), sizes, thread_count());
    variants.push_back({std::move(algorithm), {Knobs{}}, ms});
  }
  // `general` is often the same loop as `direct`, which is the better name for it.
  std::stable_sort(variants.begin(), variants.end(), [](const Variant& a, const Variant& b) {
    return std::tuple(a.estimated_ms, a.algorithm.derivation.empty()) <
           std::tuple(b.estimated_ms, b.algorithm.derivation.empty());
  });
  return variants;
}

bool applies(const Recipe& recipe, const Value& region, const Bindings& sizes,
             const CodegenOptions& options) {
  const auto algorithm = options.rules.derive(region, recipe.derivation, options.strict);
  return algorithm && algorithm->condition.evaluate(sizes) != 0;
}

Program apply_choices(Program program, const Choices& choices, const CodegenOptions& options) {
  const std::vector<Value> outputs = rebuild(program.output_values(), [&](const Value& original,
                                                                          const Value& region) {
    const auto choice = choices.find(original);
    if (choice == choices.end()) return region;
    return options.rules.derive(region, choice->second.derivation, options.strict).value().result;
  });
  for (std::size_t i = 0; i < outputs.size(); ++i) program.outputs[i].value = outputs[i];
  return program;
}

}  // namespace autogpu::cpu
