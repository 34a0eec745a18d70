// An iterate or a solve as a batch of small items, each in the registers of a few lanes.
#include <algorithm>
#include <bit>
#include <utility>

#include "codegen/registers/layout.hpp"
#include "codegen/registers/writer.hpp"
#include "codegen/strategies/strategies.hpp"

namespace autogpu {
namespace registers {
namespace {

constexpr int ample_words = 176;    // of a lane, which leave registers for addresses
constexpr int most_words = 512;     // half of them spill
constexpr int most_steps = 24'000;  // of the unrolled kernel, for the time to compile it
constexpr int warp = 32;

// What one lane needs, if an item has so many.
class Costs {
 public:
  Costs(const Batch& batch, int lanes) : batch_(batch), lanes_(lanes) {}

  // Instructions for one pass through the scope itself.
  [[nodiscard]] int steps(const Scope& scope) const {
    int total = 0;
    for (const Value& value : scope.values) {
      total += scope.sources.contains(value) || is_binder(value) ? words(value) : steps(value);
    }
    return total;
  }

  [[nodiscard]] int all_steps(const Scope& kernel) const {
    int total = 0;
    for (const Scope* scope : kernel.nest()) total += steps(*scope);
    return total;
  }

  [[nodiscard]] double steps_run(const Scope& scope, const Bindings& sizes) const {
    constexpr int usual_rounds = 100;
    double total = steps(scope);
    for (const Scope& round : scope.inner) {
      const Size rounds = round.loop.value().length.value_or(usual_rounds);
      total += static_cast<double>(rounds.evaluate(sizes)) * steps_run(round, sizes);
    }
    return total;
  }

  // Of the innermost scopes: the others run too seldom for their spills to matter.
  [[nodiscard]] int most_live(const Scope& kernel) const {
    int most = 0;
    for (const Scope* scope : kernel.nest()) {
      most = std::max(most, live(*scope) / (scope->inner.empty() ? 1 : 3));
    }
    return most;
  }

 private:
  [[nodiscard]] int words(const Value& value) const {
    return Layout(batch_, value, lanes_).words();
  }

  [[nodiscard]] int steps(const Value& value) const {
    if (value.op().kind() == OperatorKind::reduction) return words(value.operand(0));
    if (value.op().kind() != OperatorKind::transform) return words(value);
    const Layout a(batch_, value.operand(0), lanes_);
    const int terms = static_cast<int>(value.operand(0).shape().back().evaluate({}));
    const int shuffles = a.is_split() ? a.rows * a.columns : 0;
    return shuffles + terms * (value.is("solve") ? a.words() + 2 * words(value) : words(value));
  }

  // What stays for all rounds, the states, and the two largest of the other values.
  [[nodiscard]] int live(const Scope& scope) const {
    int total = 0;
    for (const Value& value : scope.wants)
      total += value.is("constant") && value.rank() == 0 ? 0 : words(value);
    for (int i = 0; scope.loop && i < scope.loop->states(); ++i) {
      total += words(scope.loop->starts[i]);
    }
    std::vector<int> others{0, 0};
    for (const Value& value : scope.values) others.push_back(words(value));
    std::ranges::sort(others, std::greater());
    return total + others[0] + others[1];
  }

  const Batch& batch_;
  int lanes_;
};

// As few as hold the item, since each needs all of a matrix product's left factor.
int usual_lanes(const Scope& kernel, const Batch& batch) {
  const auto live = [&](int lanes) { return Costs(batch, lanes).most_live(kernel); };
  int lanes = 1;
  while (lanes < warp && 5 * live(2 * lanes) < 4 * live(lanes) &&
         (live(lanes) > ample_words || Costs(batch, lanes).all_steps(kernel) > most_steps / 4)) {
    lanes *= 2;
  }
  return lanes;
}

int usual_unroll(const Scope& kernel, const Costs& costs) {
  constexpr int wanted_steps = 512;  // between two branches
  int unroll = 8;
  for (const Scope* scope : kernel.nest()) {
    if (scope->inner.empty()) unroll = std::min(unroll, wanted_steps / (1 + costs.steps(*scope)));
  }
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(unroll, 1))));
}

bool some_loop_may_settle(const Scope& kernel) {
  return std::ranges::any_of(
      kernel.nest(), [](const Scope* scope) { return scope->loop && may_settle(*scope->loop); });
}

class Registers final : public Group {
 public:
  Registers(Scope kernel, Batch batch, const Settings& settings)
      : kernel_(std::move(kernel)), batch_(std::move(batch)), settings_(settings) {}

  [[nodiscard]] std::vector<Use> uses() const override {
    std::vector<Use> uses;
    for (const Value& value : prerequisites(root())) {
      uses.push_back({value, is_read_once(value) ? Access::once : Access::repeated});
    }
    return uses;
  }
  [[nodiscard]] bool takes_epilogue() const override { return true; }
  [[nodiscard]] std::vector<Value> by_products() const override {
    return is_binder(root()) ? Loop(root()).results() : std::vector<Value>{};
  }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    const Costs costs(batch_, settings_.lanes);
    const auto threads =
        static_cast<double>(product(batch_.extents).evaluate(sizes)) * settings_.lanes;
    double bytes = stored_bytes(root(), sizes);
    for (const Use& use : uses()) bytes += stored_bytes(use.value, sizes);
    return {bytes, threads * costs.steps_run(kernel_, sizes), 1 + threads / settings_.threads, 4};
  }

  void lower(Lowering& lowering) const override {
    launch_kernel(lowering, kernel_, batch_, settings_);
  }

  [[nodiscard]] Knobs knobs() const override {
    return {{"lanes", settings_.lanes},
            {"threads", settings_.threads},
            {"unroll", settings_.unroll},
            {"settles", settings_.settles ? 1 : 0}};
  }

  [[nodiscard]] std::vector<Knobs> other_knobs() const override {
    std::vector<Knobs> others;
    const int live = Costs(batch_, settings_.lanes).most_live(kernel_);
    for (const int lanes : {2 * settings_.lanes, settings_.lanes / 2, 4 * settings_.lanes}) {
      if (lanes > 0 && lanes <= warp && Costs(batch_, lanes).most_live(kernel_) != live) {
        others.push_back({{"lanes", lanes}});
      }
    }
    if (settings_.settles) others.push_back({{"settles", 0}});
    if (is_binder(root())) {
      others.push_back({{"unroll", 2 * settings_.unroll}});
      others.push_back({{"unroll", 1}});
    }
    others.push_back({{"threads", 256}});
    return others;
  }

 private:
  [[nodiscard]] const Value& root() const { return kernel_.values.back(); }

  // Whether it is loaded before the loop, and by one item.
  [[nodiscard]] bool is_read_once(const Value& value) const {
    return kernel_.sources.contains(value) && batch_.spans(value);
  }

  Scope kernel_;
  Batch batch_;
  Settings settings_;
};

Offer offer(const Request& request, Items items) {
  auto& [kernel, batch] = items;
  const int lanes = request.knob("lanes", usual_lanes(kernel, batch));
  const int threads = request.knob("threads", 2 * warp);
  if (lanes < 1 || warp % lanes != 0 || threads < warp || threads > 1024 || threads % warp != 0) {
    return Declined{"lanes must divide a warp, and a block has 1 to 32 whole warps"};
  }
  const Costs costs(batch, lanes);
  const int unroll = request.knob("unroll", usual_unroll(kernel, costs));
  if (costs.most_live(kernel) > most_words || unroll < 1 || costs.all_steps(kernel) > most_steps ||
      unroll > 16 * usual_unroll(kernel, costs)) {
    return Declined{"an item is too large for registers"};
  }
  const bool settles = request.knob("settles", 1) != 0 && some_loop_may_settle(kernel);
  return std::make_unique<Registers>(std::move(kernel), std::move(batch),
                                     Settings{lanes, threads, unroll, settles});
}

}  // namespace
}  // namespace registers

Offer offer_registers(const Request& request) {
  std::optional<registers::Items> items = registers::find_small_items(request.root);
  if (!items) return Declined{"it is no batch of small items of fixed size"};
  return registers::offer(request, std::move(*items));
}

}  // namespace autogpu
