// The part of Lowering that lays out a loop of launches. The first round reads the start where it
// lies and the last writes the result in its place, so a state is not copied.
#include <utility>

#include "codegen/lowering.hpp"
#include "compiler/ir/build.hpp"
#include "compiler/operators/loop.hpp"

namespace autogpu {
namespace {

Value last_slice(const Value& array) { return ir::slice_along(array, 0, array.shape()[0] - 1, 1); }

// Makes a loop of the launches from `first` on.
void enclose(std::vector<Launch>& launches, std::size_t first, Repeat repeat) {
  repeat.launches = static_cast<int>(launches.size() - first);
  std::vector<Repeat>& repeats = launches.at(first).repeats;
  repeats.insert(repeats.begin(), std::move(repeat));
}

}  // namespace

void Lowering::repeat(const Loop& loop, const Schedule& body) {
  Repeat rounds{.times = count_formula(loop.times).value()};
  for (int i = 0; i < loop.states(); ++i) {
    rounds.carries.push_back(carry_for(loop, i));
  }
  for (int i = 0; i < loop.over.size(); ++i) {
    const Value& parameter = loop.function.parameters[loop.states() + i];
    buffers_[parameter] = cursor_for(parameter, "slice");
    rounds.slicings.push_back({buffers_[parameter], buffers_.at(storage_of(loop.over[i]))});
  }

  std::vector<Launch>& launches = *launches_;
  const std::map<Value, int> results = std::exchange(results_, {});
  const std::size_t first = launches.size();
  lower_round(loop, body, rounds.carries, launches);
  enclose(launches, first, rounds);

  buffers_.merge(std::map(results));
  const Size is_empty = equal(rounds.times, 0);
  for (int i = 0; i < loop.states(); ++i) {
    const auto final_state = results.find(loop.final_state(i));
    if (final_state == results.end()) {
      continue;
    }
    if (!rounds.carries[i].spare) {
      copy(last_slice(loop.history(i)), final_state->second, launches);
    } else if (is_empty != 0) {
      copy(storage_of(loop.starts[i]), final_state->second, launches);
      enclose(launches, launches.size() - 1, {.times = is_empty});
    }
  }
  results_ = results;
}

int Lowering::cursor_for(const Value& parameter, std::string_view name) {
  return add_buffer(
      {std::string(name), BufferRole::cursor, parameter.element(), product(parameter.shape())});
}

Carry Lowering::carry_for(const Loop& loop, int state) {
  const Value& parameter = loop.function.parameters[state];
  const auto new_state = [&] {
    return scratch("state", parameter.element(), product(parameter.shape()));
  };
  Carry carry{cursor_for(parameter, "current"), cursor_for(parameter, "next"),
              buffers_.at(storage_of(loop.starts[state]))};
  buffers_[parameter] = carry.current;
  const bool needs_end = is_read(loop.final_state(state));
  if (needs_end) {
    carry.end = result_of(loop.final_state(state));
  }
  if (loop.length && is_read(loop.history(state))) {
    carry.end = result_of(loop.history(state));
  } else {
    carry.end = needs_end ? carry.end : new_state();
    carry.spare = new_state();
  }
  return carry;
}

// As the program itself is lowered, with the next states for outputs. No reader of an invariant is
// counted, so none is overwritten.
void Lowering::lower_round(const Loop& loop, const Schedule& body,
                           const std::vector<Carry>& carries, std::vector<Launch>& launches) {
  const std::map<Value, int> outer_buffers = buffers_;
  const std::map<Value, int> outer_readers = std::exchange(readers_, {});
  const std::map<Value, int> outer_outputs = std::exchange(outputs_, {});
  for (int i = 0; i < loop.states(); ++i) {
    outputs_.emplace(storage_of(loop.function.results[i]), carries[i].next);
  }
  for (const StoredValue& step : body) {
    if (step.group) {
      readers_[step.value] = step.readers;
      lower_step(step, launches);
    }
  }
  for (int i = 0; i < loop.states(); ++i) {
    deliver(loop.function.results[i], carries[i].next, launches);
  }
  buffers_ = outer_buffers;
  readers_ = outer_readers;
  outputs_ = outer_outputs;
}

}  // namespace autogpu
