// The cpu device: the variants that the rules give, on precompiled loops. See docs/cpu.md.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "codegen/variants.hpp"

namespace autogpu::cpu {

// "cpu" and the processor's model. It names the database.
std::string name();

// Of the loops, as in "Highway 1.4.0 for AVX2".
std::string version();

// As their namesakes for a GPU, but by the cpu's model. Every algorithm runs that is not fused, and
// knobs are ignored.
std::vector<Variant> list_variants(const Region& region, const Bindings& sizes,
                                   const CodegenOptions& options);
bool applies(const Recipe& recipe, const Region& region, const Bindings& sizes,
             const CodegenOptions& options);

// The program with each chosen region replaced by its algorithm, which must apply.
Program apply_choices(const Program& program, const Choices& choices,
                      const CodegenOptions& options);

// As autogpu::Executable, on host memory, for a program whose choices have been applied. It serves
// one caller at a time, and has its own threads.
class Executable {
 public:
  Executable(const Program& program, const Bindings& sizes, const Tensors& setups);
  Executable(Executable&& other) noexcept;
  Executable& operator=(Executable&& other) noexcept;
  ~Executable();

  void run(std::span<const void* const> inputs, std::span<void* const> outputs);
  [[nodiscard]] std::vector<Tensor> run(const Tensors& inputs);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace autogpu::cpu
