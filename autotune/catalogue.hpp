// The variants that a device can run, and its model of their times.
#pragma once

#include <utility>
#include <vector>

#include "runtime/cpu/cpu.hpp"

namespace autogpu {

// Those of the GPU that the options describe, unless it is for the cpu.
struct Catalogue : CodegenOptions {
  // NOLINTNEXTLINE(google-explicit-constructor): options stand for their GPU's catalogue
  Catalogue(CodegenOptions options = {}, bool on_cpu = false)
      : CodegenOptions(std::move(options)), is_for_cpu(on_cpu) {}

  [[nodiscard]] std::vector<Variant> variants(const Region& region, const Bindings& sizes) const {
    return (is_for_cpu ? cpu::list_variants : list_variants)(region, sizes, *this);
  }

  // With only their default knobs.
  [[nodiscard]] std::vector<Variant> ranking(const Region& region, const Bindings& sizes) const {
    return (is_for_cpu ? cpu::list_variants : rank_variants)(region, sizes, *this);
  }

  [[nodiscard]] bool offers(const Recipe& recipe, const Region& region,
                            const Bindings& sizes) const {
    return (is_for_cpu ? cpu::applies : applies)(recipe, region, sizes, *this);
  }

  // The program with its regions run as chosen, whose guards hold. For the cpu, the plan has no
  // kernels, and its program is the rewritten one.
  [[nodiscard]] Plan lower(const Program& program, const Choices& choices) const {
    if (is_for_cpu) return {cpu::apply_choices(program, choices, *this)};
    return make_plan(program, {{.program = program, .choices = choices, .guards_hold = true}},
                     *this);
  }

  bool is_for_cpu;
};

}  // namespace autogpu
