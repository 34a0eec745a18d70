// Runs a schedule. Loops read and write the caller's arrays in place; the evaluator gets copies.
#include <algorithm>
#include <cstring>
#include <map>

#include "compiler/evaluate/whole.hpp"
#include "compiler/ir/evaluation.hpp"
#include "compiler/ir/operator.hpp"
#include "compiler/support/parallel.hpp"
#include "runtime/cpu/cpu.hpp"
#include "runtime/cpu/schedule.hpp"
#include "runtime/ports.hpp"

namespace autogpu::cpu {
namespace {

Tensor copy_of(const void* elements, ElementType type, const Extents& shape) {
  Tensor copy(type, shape);
  std::memcpy(copy.bytes().data(), elements, copy.bytes().size());
  return copy;
}

// The elements of one value.
struct Array {
  const void* elements = nullptr;
  Tensor owner;  // empty if they are the caller's

  static Array of(const Tensor& tensor) { return {tensor.bytes().data(), tensor}; }
};

}  // namespace

class Executable::State {
 public:
  State(const Program& program, const Bindings& sizes, const Tensors& setups)
      : ports(program, sizes),
        program_(program),
        sizes_(sizes),
        steps_(schedule(program.output_values(), {}, sizes)),
        workers_(thread_count()) {
    for (const NamedValue& output : program.outputs) outputs_.push_back(holder_of(output.value));
    for (const Step& step : steps_) {
      for (const Value& read : step.reads) last_reader_[holder_of(read)] = &step;
    }
    for (const Value& output : outputs_) last_reader_[output] = nullptr;
    set_up(setups);
  }

  void run(std::span<const void* const> inputs, std::span<void* const> outputs) {
    ports.connect(inputs, outputs);
    for (std::size_t i = 0; i < inputs.size(); ++i) arrays_[program_.inputs[i].value] = {inputs[i]};
    for (const Step& step : steps_) {
      const auto output = std::ranges::find(outputs_, step.value);
      void* const place = output == outputs_.end() ? nullptr : outputs[output - outputs_.begin()];
      arrays_[step.value] = step.loop ? run_loop(step, place) : Array::of(evaluate_step(step));
      release_reads(step);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const void* const elements = arrays_.at(outputs_[i]).elements;
      if (elements != outputs[i]) std::memcpy(outputs[i], elements, ports.outputs[i].bytes);
    }
    std::erase_if(arrays_, [](const auto& entry) { return entry.first.phase() == Phase::call; });
  }

  Ports ports;

 private:
  void set_up(const Tensors& setups) {
    Arguments arguments{sizes_};
    for (const NamedValue& setup : program_.setups) {
      // Tensors share their elements, and the caller may change its own later.
      const Tensor given = Port(setup, sizes_).take_from(setups);
      arguments.arrays[setup.name] = copy_of(given.bytes().data(), given.type(), given.shape());
    }
    std::vector<Value> fixed;
    for (const auto& [value, reader] : last_reader_) {
      if (value.phase() != Phase::call) fixed.push_back(value);
    }
    const std::vector<Tensor> tensors = evaluate(fixed, arguments, Precision::declared);
    for (std::size_t i = 0; i < fixed.size(); ++i) arrays_[fixed[i]] = Array::of(tensors[i]);
    for (const Step& step : steps_) {
      if (step.loop && step.reads[1].phase() != Phase::call) set_kernels(step);
    }
  }

  void set_kernels(const Step& step) {
    step.loop->set_kernels(array_of(step.reads[1]).elements, workers_);
  }

  // Into `place`, or else into a spare array: fresh pages would cost more than a short sum.
  Array run_loop(const Step& step, void* place) {
    Tensor owner;
    if (place == nullptr) {
      owner = take_spare(step.value.element(), shape_of(step.value));
      place = owner.bytes().data();
    }
    if (step.reads[1].phase() == Phase::call) set_kernels(step);
    step.loop->run(array_of(step.reads[0]).elements, place, workers_);
    return {place, owner};
  }

  // One that nothing else holds: the evaluator may pass an operand's elements on as its result.
  Tensor take_spare(ElementType type, const Extents& shape) {
    for (const Tensor& spare : spares_) {
      const auto holds_it = [&](const auto& entry) {
        return entry.second.elements == spare.bytes().data();
      };
      if (spare.type() == type && spare.shape() == shape && std::ranges::none_of(arrays_, holds_it))
        return spare;
    }
    return spares_.emplace_back(type, shape);
  }

  [[nodiscard]] Tensor evaluate_step(const Step& step) const {
    std::vector<Tensor> operands;
    for (const Value& read : step.reads) {
      const Array& array = array_of(read);
      operands.push_back(array.owner.count() > 0
                             ? array.owner.reshaped(shape_of(read))
                             : copy_of(array.elements, read.element(), shape_of(read)));
    }
    const ElementType type = step.value.element();
    return step.value.op()
        .compute({step.value, sizes_, {}, std::move(operands), shape_of(step.value), type})
        .converted(type);
  }

  void release_reads(const Step& step) {
    for (const Value& read : step.reads) {
      const Value holder = holder_of(read);
      if (holder.phase() == Phase::call && last_reader_.at(holder) == &step) arrays_.erase(holder);
    }
  }

  [[nodiscard]] const Array& array_of(const Value& value) const {
    return arrays_.at(holder_of(value));
  }

  [[nodiscard]] Extents shape_of(const Value& value) const { return checked_shape(value, sizes_); }

  Program program_;
  Bindings sizes_;
  std::vector<Step> steps_;
  std::vector<Value> outputs_;                // their holders
  std::map<Value, const Step*> last_reader_;  // null for an output
  std::map<Value, Array> arrays_;             // by holder
  std::vector<Tensor> spares_;
  Workers workers_;
};

Executable::Executable(const Program& program, const Bindings& sizes, const Tensors& setups) {
  check_sizes(program, sizes);
  state_ = std::make_unique<State>(program, sizes, setups);
}

Executable::Executable(Executable&& other) noexcept = default;
Executable& Executable::operator=(Executable&& other) noexcept = default;
Executable::~Executable() = default;

void Executable::run(std::span<const void* const> inputs, std::span<void* const> outputs) {
  state_->run(inputs, outputs);
}

std::vector<Tensor> Executable::run(const Tensors& inputs) {
  std::vector<Tensor> converted;
  std::vector<const void*> sources;
  for (const Port& port : state_->ports.inputs) {
    sources.push_back(converted.emplace_back(port.take_from(inputs)).bytes().data());
  }
  std::vector<Tensor> outputs;
  std::vector<void*> destinations;
  for (const Port& port : state_->ports.outputs) {
    destinations.push_back(outputs.emplace_back(port.element, port.shape).bytes().data());
  }
  run(sources, destinations);
  return outputs;
}

}  // namespace autogpu::cpu
