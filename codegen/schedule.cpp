#include "codegen/schedule.hpp"

#include <algorithm>
#include <utility>

#include "compiler/ir/operator.hpp"

namespace autogpu {
namespace {

// Bounds the length of a fused kernel's statements, and the depth of their generation.
constexpr int deepest_fusion = 96;

bool is_array_leaf(const Value& value) {
  return value.is("setup") || (value.rank() > 0 && (value.is("input") || value.is("constant")));
}

bool is_fusible(const Value& value) {
  const OperatorKind kind = value.op().kind();
  return kind == OperatorKind::pointwise || kind == OperatorKind::view ||
         (kind == OperatorKind::leaf && !is_array_leaf(value));
}

// Views and conversions cost about as little to do again as to load.
bool is_cheap(const Value& value) {
  return value.op().kind() == OperatorKind::view || value.is("cast");
}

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

// What the users of a value ask of it.
struct Demand {
  bool stored = false;
  bool repeated = false;
  bool at_each_call = false;
  int fusion_depth = 0;
  // Each site is a kernel and a chain of views within it. A value is computed once for each site
  // into which it is fused.
  std::set<int> sites;
};

bool should_store(const Value& value, const Demand& demand) {
  if (demand.stored || !is_fusible(value)) {
    return true;
  }
  if (value.operands().empty()) {
    return false;
  }
  if (demand.fusion_depth > deepest_fusion) {
    return true;
  }
  const bool hoistable = demand.at_each_call && value.phase() != Phase::call;
  if (!hoistable && !demand.repeated && demand.sites.size() == 1) {
    return false;
  }
  // Fusing a view passes the demand on, and so stores what lies under it if that is costly. A chain
  // of views must still be short, lest it be spelled out at many sites.
  constexpr int longest_chain = 5;
  return !is_cheap(value) || count_cheap(value, longest_chain) > longest_chain;
}

class Scheduler {
 public:
  explicit Scheduler(const ScheduleRequest& request) : request_(request) {}

  // Visits values from the roots down, so that each knows all its users' demands.
  std::variant<Schedule, Declined> run() {
    for (const Value& root : request_.roots) {
      ask({root, Access::stored}, false);
    }
    while (!pending_.empty()) {
      const auto next = pending_.extract(std::prev(pending_.end()));
      const Value& value = next.key().second;
      if (!request_.given.contains(value) && !should_store(value, next.mapped())) {
        fuse(value, next.mapped());
      } else if (auto declined = store(value, next.mapped())) {
        return *declined;
      }
    }
    std::reverse(schedule_.begin(), schedule_.end());
    return std::move(schedule_);
  }

 private:
  Demand& demand_on(const Value& value) { return pending_[{value.depth(), value}]; }

  void ask(const Use& use, bool at_each_call) {
    Demand& demand = demand_on(use.access == Access::stored ? storage_of(use.value) : use.value);
    demand.stored |= use.access == Access::stored;
    demand.repeated |= use.access == Access::repeated;
    demand.at_each_call |= at_each_call;
    demand.sites.insert(sites_++);
  }

  void fuse(const Value& value, const Demand& own) {
    for (const Value& operand : value.operands()) {
      Demand& demand = demand_on(operand);
      demand.repeated |= own.repeated;
      demand.at_each_call |= own.at_each_call;
      demand.fusion_depth = std::max(demand.fusion_depth, own.fusion_depth + 1);
      if (value.op().kind() == OperatorKind::pointwise) {
        demand.sites.insert(own.sites.begin(), own.sites.end());
      } else {
        demand.sites.insert(sites_++);
        demand.repeated |= own.sites.size() > 1;
      }
    }
  }

  std::optional<Declined> store(const Value& value, const Demand& demand) {
    StoredValue stored{value, nullptr, static_cast<int>(demand.sites.size())};
    stored.readers += demand.repeated ? 1 : 0;
    // A strategy may ask for a value of its own making, such as a spectrum in another order. When
    // a second group asks for the same one, it has to move before that group too.
    std::erase_if(schedule_, [&](const StoredValue& earlier) {
      stored.readers += earlier.value == value ? earlier.readers : 0;
      return earlier.value == value;
    });
    if (!is_array_leaf(value) && !request_.given.contains(value)) {
      const auto knobs = request_.knobs.find(value);
      Offer offer = find_group(
          {value, request_.target, knobs == request_.knobs.end() ? Knobs{} : knobs->second});
      if (auto* declined = std::get_if<Declined>(&offer)) {
        return std::move(*declined);
      }
      stored.group = std::get<std::unique_ptr<Group>>(std::move(offer));
      ask_for_uses(stored);
    }
    schedule_.push_back(std::move(stored));
    return std::nullopt;
  }

  void ask_for_uses(const StoredValue& stored) {
    const bool at_each_call = stored.value.phase() == Phase::call;
    if (is_fusible(stored.value)) {
      // Its operands are all read at one site, so that they may share what they have in common.
      fuse(stored.value, {.at_each_call = at_each_call, .sites = {sites_++}});
    }
    for (const Use& use : stored.group->uses()) {
      ask(use, at_each_call);
    }
  }

  const ScheduleRequest& request_;
  std::map<std::pair<int, Value>, Demand> pending_;
  Schedule schedule_;
  int sites_ = 0;
};

}  // namespace

std::variant<Schedule, Declined> make_schedule(const ScheduleRequest& request) {
  return Scheduler(request).run();
}

Value storage_of(Value value) {
  // A scalar may be a literal or a kernel's argument, and have no buffer.
  while (value.is("reshape") && value.operand(0).rank() > 0) {
    value = Value(value.operand(0));
  }
  return value;
}

}  // namespace autogpu
