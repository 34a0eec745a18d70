#include "codegen/schedule.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "codegen/launch_loop.hpp"
#include "codegen/schedule_order.hpp"
#include "compiler/ir/operator.hpp"

namespace autogpu {
namespace {

// Bounds the length of a fused kernel's statements, and the depth of their generation.
constexpr int deepest_fusion = 96;

bool is_array_leaf(const Value& value) {
  return value.is("setup") || value.is("parameter") ||
         (value.rank() > 0 && (value.is("input") || value.is("constant")));
}

bool can_be_inlined(const Value& value) {
  const OperatorKind kind = value.op().kind();
  return kind == OperatorKind::pointwise || kind == OperatorKind::view || value.is("sample") ||
         (kind == OperatorKind::leaf && !is_array_leaf(value));
}

// Views and conversions cost about as little to do again as to load.
bool is_cheap(const Value& value) { return is_view_or_cast(value); }

// Counts the cheap values from this one down, as a tree, but stops beyond `limit`.
int count_cheap(const Value& value, int limit) {
  if (!is_cheap(value)) {
    return 0;
  }
  int count = 1;
  for (const Value& operand : value.operands()) {
    count += count > limit ? 0 : count_cheap(operand, limit - count);
  }
  return count;
}

// Whether the view takes at most every other element.
bool is_strided(const Value& view) {
  const auto skips = [](const Size& step) { return std::abs(step.constant().value_or(1)) > 1; };
  return view.is("slice") && std::ranges::any_of(view.sizes("step"), skips);
}

struct Site {
  int number = 0;
  bool is_strided = false;

  friend auto operator<=>(const Site&, const Site&) = default;
};

// What the users of a value ask of it.
struct Demand {
  bool stored = false;
  bool repeated = false;
  bool at_each_call = false;
  int fusion_depth = 0;
  // Each site is a kernel and a chain of views within it. A value is computed once for each site
  // into which it is fused.
  std::set<Site> sites;

  // Two strided sites, such as the even and the odd samples, do no more work than a whole one.
  [[nodiscard]] bool is_single() const {
    return !repeated && sites.size() <= (std::ranges::all_of(sites, &Site::is_strided) ? 2 : 1);
  }
};

bool should_store(const Value& value, const Demand& demand, bool is_invariant) {
  if (demand.stored || !can_be_inlined(value)) {
    return true;
  }
  if (value.operands().empty()) {
    return false;
  }
  if (demand.fusion_depth > deepest_fusion) {
    return true;
  }
  const bool hoistable = is_invariant || (demand.at_each_call && value.phase() != Phase::call);
  if (!hoistable && demand.is_single()) {
    return false;
  }
  if (hoistable && value.is("cast") && value.rank() > 0 &&
      !is_integer(value.operand(0).element()) &&
      bytes_of(value.element()) < bytes_of(value.operand(0).element())) {
    return true;  // a table that is worked out in double precision is rounded once
  }
  // Fusing a view passes the demand on, and so stores what lies under it if that is costly. A chain
  // of views must still be short, lest it be spelled out at many sites.
  constexpr int longest_chain = 5;
  return !is_cheap(value) || count_cheap(value, longest_chain) > longest_chain;
}

class Scheduler {
 public:
  // Given a loop's `rounds`, it schedules the body, and takes the invariants to be in memory.
  explicit Scheduler(const ScheduleRequest& request, const Rounds* rounds = nullptr)
      : request_(request), rounds_(rounds) {
    for (const JointGroup& joint : request.joint) {
      for (const Value& root : joint.roots) {
        joint_.emplace(root, &joint);
      }
    }
  }

  // Visits values from the roots down, so that each knows all its users' demands. One of a
  // strategy's own making, such as a spectrum in another order, may be asked for again later.
  std::variant<Schedule, Declined> run(const std::vector<Value>& roots) {
    for (const Value& root : roots) {
      ask({root, Access::stored}, false, Site{sites_++});
    }
    while (!pending_.empty()) {
      const auto next = pending_.extract(std::prev(pending_.end()));
      const Value& value = next.key().second;
      if (producers_.contains(value)) {
        continue;
      }
      const bool is_invariant = rounds_ != nullptr && !rounds_->vary(value);
      const auto joint = joint_.find(value);
      const bool is_given = request_.given.contains(value) || is_array_leaf(value);
      if (!is_given && joint == joint_.end() && !should_store(value, next.mapped(), is_invariant)) {
        fuse(value, next.mapped());
      } else if (is_given || is_invariant) {
        producers_.emplace(value, std::make_shared<StoredValue>(StoredValue{value}));
      } else if (joint != joint_.end()) {
        add_group(value, joint->second->group, joint->second->roots);
      } else if (auto declined = store(value)) {
        return *declined;
      }
    }
    return order_schedule(producers_, roots);
  }

 private:
  Demand& demand_on(const Value& value) { return pending_[{value.depth(), value}]; }

  void ask(const Use& use, bool at_each_call, Site site) {
    Demand& demand = demand_on(use.access == Access::stored ? storage_of(use.value) : use.value);
    demand.stored |= use.access == Access::stored;
    demand.repeated |= use.access == Access::repeated;
    demand.at_each_call |= at_each_call;
    if (use.access != Access::seldom) {
      demand.sites.insert(site);
    }
  }

  void fuse(const Value& value, const Demand& own) {
    for (const Value& operand : value.operands()) {
      Demand& demand = demand_on(operand);
      demand.repeated |= own.repeated;
      demand.at_each_call |= own.at_each_call;
      demand.fusion_depth = std::max(demand.fusion_depth, own.fusion_depth + 1);
      if (value.is("sample") && operand == value.operand(0) && !own.sites.empty()) {
        demand.sites.insert(Site{sites_++});
        demand.repeated = true;
      } else if (value.op().kind() == OperatorKind::pointwise || value.is("sample")) {
        demand.sites.insert(own.sites.begin(), own.sites.end());
      } else if (!own.sites.empty()) {
        demand.sites.insert(site_under(value, operand, own.sites));
        demand.repeated |= own.sites.size() > 1;
      }
    }
  }

  // The parts of a stack are all read at one index, so what they share is computed once.
  Site site_under(const Value& view, const Value& operand, const std::set<Site>& above) {
    const bool is_part = view.is("concat") && operand.shape()[view.integer("axis")] == 1;
    if (!is_part && !view.is("reshape")) {
      return {sites_++, is_strided(view)};
    }
    const Shape axis = is_part ? view.sizes("axis") : Shape{};
    const auto [entry, added] =
        shared_sites_.try_emplace({above, axis, view.shape(), operand.shape()}, sites_);
    sites_ += added ? 1 : 0;
    return {entry->second};
  }

  [[nodiscard]] Request request_for(const Value& root) const {
    const auto knobs = request_.knobs.find(root);
    return {root, request_.target, knobs == request_.knobs.end() ? Knobs{} : knobs->second};
  }

  std::optional<Declined> store(const Value& value) {
    Offer offer = find_group(request_for(value));
    if (value.is("iterate") && std::holds_alternative<Declined>(offer)) {
      offer = launch_rounds(Loop(value));
    }
    if (auto* declined = std::get_if<Declined>(&offer)) {
      return std::move(*declined);
    }
    const std::shared_ptr<const Group> group = std::get<std::unique_ptr<Group>>(std::move(offer));
    add_group(value, group, group->by_products());
    return std::nullopt;
  }

  // What no strategy runs in one kernel has a schedule of its own, which the host repeats.
  [[nodiscard]] Offer launch_rounds(const Loop& loop) const {
    const Rounds rounds(loop);
    auto body = Scheduler(request_, &rounds).run(loop.function.results);
    if (auto* declined = std::get_if<Declined>(&body)) {
      return std::move(*declined);
    }
    return loop_of_launches(loop, std::get<Schedule>(std::move(body)));
  }

  void add_group(const Value& value, const std::shared_ptr<const Group>& group,
                 std::vector<Value> others) {
    std::erase(others, value);
    const auto stored = std::make_shared<StoredValue>(StoredValue{value, group, others});
    stored->register_cap = request_for(value).knob(register_cap_knob, 0);
    producers_.emplace(value, stored);
    for (const Value& other : others) {
      producers_.insert_or_assign(other, stored);
    }
    const bool at_each_call = value.phase() == Phase::call;
    if (group->reads_operands()) {
      // At one site, so that they may share what they have in common.
      fuse(value, {.at_each_call = at_each_call, .sites = {Site{sites_++}}});
    }
    const Site site{sites_++};  // one, so that the arrays of a tuple share their common work
    for (const Use& use : group->uses()) {
      ask(use, at_each_call, site);
    }
  }

  const ScheduleRequest& request_;
  const Rounds* rounds_;
  std::map<Value, const JointGroup*> joint_;  // by root
  std::map<std::pair<int, Value>, Demand> pending_;
  Producers producers_;
  int sites_ = 0;
  std::map<std::tuple<std::set<Site>, Shape, Shape, Shape>, int> shared_sites_;
};

}  // namespace

std::variant<Schedule, Declined> make_schedule(const ScheduleRequest& request) {
  return Scheduler(request).run(request.roots);
}

Value storage_of(Value value) {
  // A scalar may be a literal or a kernel's argument, and have no buffer.
  while (value.is("reshape") && value.operand(0).rank() > 0) {
    value = Value(value.operand(0));
  }
  return value;
}

}  // namespace autogpu
