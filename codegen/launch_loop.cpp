#include "codegen/launch_loop.hpp"

#include <algorithm>
#include <utility>

#include "codegen/lowering.hpp"
#include "compiler/ir/traverse.hpp"

namespace autogpu {
namespace {

class LaunchLoop final : public Group {
 public:
  LaunchLoop(Loop loop, Schedule body) : loop_(std::move(loop)), body_(std::move(body)) {}

  [[nodiscard]] std::vector<Use> uses() const override {
    std::vector<Use> uses;
    uses.reserve(loop_.starts.size() + loop_.over.size());
    for (const Value& start : loop_.starts) uses.push_back({start});
    for (const Value& array : loop_.over) uses.push_back({array});
    for (const StoredValue& step : body_) {
      if (!step.group && std::ranges::count(loop_.function.parameters, step.value) == 0) {
        uses.push_back({step.value});
      }
    }
    return uses;
  }

  [[nodiscard]] std::vector<Value> by_products() const override { return loop_.results(); }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    const double rounds = typical_rounds(count_formula(loop_.times).value(), sizes);
    Work total{.launches = 0};
    for (const StoredValue& step : body_) {
      if (!step.group) continue;
      const Work own = step.group->work(sizes);
      total.bytes += rounds * own.bytes;
      total.instructions += rounds * own.instructions;
      total.blocks = std::max(total.blocks, own.blocks);
      total.launches = static_cast<int>(std::min(1e9, total.launches + rounds * own.launches));
    }
    return total;
  }

  void lower(Lowering& lowering) const override { lowering.repeat(loop_, body_); }

 private:
  Loop loop_;
  Schedule body_;
};

}  // namespace

Rounds::Rounds(const Loop& loop) {
  for (const Value& value : topological_order(loop.function.results)) known_[value] = false;
  for (const Value& value : loop.function.parameters) known_[value] = true;
  for (const Value& value : loop.function.body) known_[value] = true;
}

bool Rounds::vary(const Value& value) const {
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  return std::ranges::any_of(prerequisites(value), [&](const Value& part) { return vary(part); });
}

std::unique_ptr<Group> loop_of_launches(const Loop& loop, Schedule body) {
  return std::make_unique<LaunchLoop>(loop, std::move(body));
}

}  // namespace autogpu
