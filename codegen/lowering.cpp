#include "codegen/lowering.hpp"

#include <fmt/format.h>

#include <utility>

#include "codegen/strategies/strategies.hpp"
#include "compiler/ir/operator.hpp"
#include "compiler/ir/traverse.hpp"

namespace autogpu {

int KernelSet::add(Kernel kernel) {
  const auto [entry, added] = by_source_.emplace(kernel.source, kernels_.size());
  if (added) {
    kernel.name = fmt::format("{}_{}", kernel.name, ++counts_[kernel.name]);
    kernel.source =
        fmt::format("namespace {0} {{\n\n{1}\n}}  // namespace {0}\n", kernel.name, kernel.source);
    kernels_.push_back(std::move(kernel));
  }
  return entry->second;
}

Lowering::Lowering(const Program& program, KernelSet& kernels) : kernels_(kernels) {
  declare(program.setups, BufferRole::setup);
  declare(program.inputs, BufferRole::input);
}

Alternative Lowering::lower(const Program& program, const std::optional<Value>& guard,
                            const Schedule& schedule, KernelSet& kernels) {
  Lowering lowering(program, kernels);
  Alternative& alternative = lowering.alternative_;

  // A value that is computed at each call goes straight to the first output that it is.
  const int first_output = static_cast<int>(alternative.buffers.size());
  lowering.declare(program.outputs, BufferRole::output);
  std::map<Value, int> destinations;
  for (int i = 0; i < program.outputs.size(); ++i) {
    destinations.emplace(storage_of(program.outputs[i].value), first_output + i);
  }

  const std::vector<Value> probed = guard ? topological_order({*guard}) : std::vector<Value>{};
  const std::set<Value> in_probe(probed.begin(), probed.end());
  for (const auto& [value, group, readers] : schedule) {
    lowering.readers_[value] = readers;
    if (value.is("constant") && !group) {
      lowering.buffers_[value] =
          lowering.add_buffer({"constant", BufferRole::constant, value.element(),
                               product(value.shape()), 0, value.tensor("elements")});
    } else if (group && value.phase() != Phase::call) {
      lowering.lower_group(value, *group,
                           in_probe.contains(value) ? alternative.probe : alternative.setup);
    } else if (group) {
      const auto destination = destinations.find(value);
      if (destination != destinations.end()) {
        lowering.destination_ = destination->second;
      }
      lowering.lower_group(value, *group, alternative.run);
    }
  }

  for (int i = 0; i < program.outputs.size(); ++i) {
    const Value stored = storage_of(program.outputs[i].value);
    if (lowering.find_buffer(stored) != first_output + i) {
      lowering.destination_ = first_output + i;
      const Offer copy = offer_elementwise({stored, {}, {}});
      lowering.lower_group(stored, *std::get<std::unique_ptr<Group>>(copy), alternative.run);
    }
  }
  if (guard) {
    alternative.guard = lowering.find_buffer(storage_of(*guard));
  }
  return std::move(alternative);
}

std::optional<int> Lowering::find_buffer(const Value& value) const {
  const auto found = buffers_.find(value);
  return found == buffers_.end() ? std::nullopt : std::optional(found->second);
}

int Lowering::result(const std::optional<Value>& overwritable) {
  const Value& root = root_.value();
  if (!destination_ && overwritable) {
    const Value stored = storage_of(*overwritable);
    const int index = buffers_.at(stored);
    const bool suits = buffer(index).role == BufferRole::computed &&
                       stored.phase() == root.phase() && stored.element() == root.element() &&
                       buffer(index).count == product(root.shape());
    if (suits && readers_.at(stored) == 1) {
      destination_ = index;
    }
  }
  if (!destination_) {
    destination_ = scratch(root.op().name(), root.element(), product(root.shape()));
  }
  return *destination_;
}

int Lowering::scratch(std::string_view name, ElementType element, const Size& count) {
  return add_buffer({std::string(name), BufferRole::computed, element, count});
}

void Lowering::launch(Kernel kernel, const Size& blocks, std::vector<Argument> arguments,
                      Timing timing) {
  const bool early = timing == Timing::at_setup && launches_ == &alternative_.run;
  (early ? alternative_.setup : *launches_)
      .push_back({kernels_.add(std::move(kernel)), blocks, std::move(arguments)});
}

// Users' names stand as they are; the others are numbered, which also keeps them from being words
// of C++.
int Lowering::add_buffer(Buffer buffer) {
  const bool declared = buffer.role != BufferRole::computed && buffer.role != BufferRole::constant;
  const std::string stem = buffer.name;
  int number = 0;
  while ((!declared && number == 0) || !names_.insert(buffer.name).second) {
    buffer.name = fmt::format("{}_{}", stem, ++number);
  }
  alternative_.buffers.push_back(std::move(buffer));
  return static_cast<int>(alternative_.buffers.size()) - 1;
}

void Lowering::declare(const std::vector<NamedValue>& declarations, BufferRole role) {
  for (int position = 0; position < declarations.size(); ++position) {
    const auto& [name, value] = declarations[position];
    const int index = add_buffer({name, role, value.element(), product(value.shape()), position});
    if (role != BufferRole::output) {
      buffers_[value] = index;
    }
  }
}

void Lowering::lower_group(const Value& root, const Group& group, std::vector<Launch>& launches) {
  root_ = root;
  launches_ = &launches;
  alternative_.condition = both(alternative_.condition, group.condition());
  group.lower(*this);
  buffers_.insert_or_assign(root, std::exchange(destination_, std::nullopt).value());
}

}  // namespace autogpu
