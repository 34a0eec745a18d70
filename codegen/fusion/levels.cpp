#include "codegen/fusion/levels.hpp"

#include <algorithm>

#include "codegen/fusion/fusible.hpp"
#include "codegen/fusion/stages.hpp"
#include "codegen/schedule.hpp"
#include "compiler/ir/operator.hpp"
#include "compiler/ir/traverse.hpp"

namespace autogpu::fusion {
namespace {

bool is_view(const Value& value) { return value.op().kind() == OperatorKind::view; }

// Kernels, and the fill of a pad, are never computed in the kernel that uses them.
bool is_read_whole(const Value& user, int operand) {
  return operand > 0 && (user.is("correlate") || user.is("pad"));
}

}  // namespace

Levels::Levels(const std::vector<Value>& results, const std::set<Value>& given) : given_(given) {
  for (const Value& value : topological_order(results, given)) {
    if (value.phase() == Phase::call && !value.operands().empty()) {
      add(value);
    }
  }
  for (const Value& result : results) {
    if (const auto member = members_.find(storage_of(result)); member != members_.end()) {
      member->second.leaves = true;
    }
  }
  std::for_each(order_.rbegin(), order_.rend(), [&](const Value& value) { postpone(value); });
}

void Levels::add(const Value& value) {
  Member member{.fusible = is_fusible(value)};
  for (int i = 0; i < value.operands().size(); ++i) {
    member.level = std::max(member.level, level_of(value.operand(i)));
    member.fusible &= !is_read_whole(value, i) || level_of(value.operand(i)) == 0;
  }
  const bool is_staged = member.level > 0 || value.op().kind() == OperatorKind::sliding;
  member.level +=
      is_staged && (!member.fusible || value.op().kind() == OperatorKind::sliding) ? 1 : 0;
  count_ = std::max(count_, member.level);
  for (const Value& operand : value.operands()) {
    if (!member.fusible || !is_view(value)) {
      find_users(value, member.fusible ? operand : storage_of(operand), !member.fusible);
    }
  }
  members_.emplace(value, member);
  order_.push_back(value);
}

void Levels::find_users(const Value& user, const Value& operand, bool leaves) {
  std::set<Value> seen;
  for (std::vector<Value> pending{operand}; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    const auto member = members_.find(value);
    if (member == members_.end() || !seen.insert(value).second) {
      continue;
    }
    if (!leaves && member->second.fusible && is_view(value)) {
      pending.insert(pending.end(), value.operands().begin(), value.operands().end());
    } else {
      member->second.leaves |= leaves;
      member->second.users.push_back(user);
    }
  }
}

// Pointwise work that multiplies the planes, as gx * gx and gx * gy do, goes after a cut rather
// than before it.
void Levels::postpone(const Value& value) {
  Member& member = members_.at(value);
  const auto ends_here = [&](const Value& operand) {
    const auto source = members_.find(operand);
    return source != members_.end() && source->second.level > 0 &&
           std::ranges::count(source->second.users, value) == std::ssize(source->second.users);
  };
  if (value.op().kind() != OperatorKind::pointwise || member.level == 0 || member.leaves ||
      member.users.empty() || std::ranges::any_of(value.operands(), ends_here)) {
    return;
  }
  member.level = count_;
  for (const Value& user : member.users) {
    member.level = std::min(member.level, level_of(user));
  }
}

int Levels::level_of(const Value& value) const {
  const auto member = members_.find(value);
  return member == members_.end() ? 0 : member->second.level;
}

bool Levels::is_convex(int after, int last) const {
  return std::ranges::none_of(members_, [&](const auto& entry) {
    return !entry.second.fusible && entry.second.level > after + 1 && entry.second.level <= last;
  });
}

std::vector<Value> Levels::results(int after, int last) const {
  std::vector<Value> stored;
  for (const Value& value : order_) {
    const Member& member = members_.at(value);
    const auto is_later = [&](const Value& user) { return level_of(user) > last; };
    if (member.fusible && member.level > after && member.level <= last &&
        (member.leaves || std::ranges::any_of(member.users, is_later))) {
      stored.push_back(value);
    }
  }
  return stored;
}

bool Levels::is_read(const Value& value, int after) const {
  if (given_.contains(value) || (is_view(value) && !is_fusible(value))) {
    return true;
  }
  const auto member = members_.find(value);
  if (member == members_.end()) {
    return !is_view(value);
  }
  const int level = member->second.level;
  return !member->second.fusible ||
         (level == 0 ? value.rank() == 0 : level <= after && !is_view(value));
}

}  // namespace autogpu::fusion
