// A loop as launches that the host repeats. It serves every loop, whatever its body holds.
#pragma once

#include <map>
#include <memory>

#include "codegen/schedule.hpp"
#include "compiler/operators/loop.hpp"

namespace autogpu {

// Tells what changes from round to round.
class Rounds {
 public:
  explicit Rounds(const Loop& loop);

  // The value may be of a strategy's own making.
  [[nodiscard]] bool vary(const Value& value) const;

 private:
  std::map<Value, bool> known_;
};

// What `body` takes to be in memory, but for the loop's parameters, the group uses.
std::unique_ptr<Group> loop_of_launches(const Loop& loop, Schedule body);

}  // namespace autogpu
