// Sorts the values of a DAG into levels, between which it can be cut.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "compiler/ir/value.hpp"

namespace autogpu::fusion {

// A sliding or window stage is one level above its operands, and so is a value that cannot be
// fused. What depends on none of these is at level 0, and is computed wherever it is needed.
class Levels {
 public:
  Levels(const std::vector<Value>& results, const std::set<Value>& given);

  [[nodiscard]] int count() const { return count_; }

  // Of the part with the levels above `after`, up to `last`: whether one kernel may hold it, what
  // that stores, and what it reads from memory.
  [[nodiscard]] bool is_convex(int after, int last) const;
  [[nodiscard]] std::vector<Value> results(int after, int last) const;
  [[nodiscard]] bool is_read(const Value& value, int after) const;

 private:
  struct Member {
    int level = 0;
    bool fusible = true;
    bool leaves = false;       // is read from outside the DAG, or by what cannot be fused
    std::vector<Value> users;  // through any views
  };

  void add(const Value& value);
  void find_users(const Value& user, const Value& operand, bool leaves);
  void postpone(const Value& value);
  [[nodiscard]] int level_of(const Value& value) const;

  std::vector<Value> order_;
  std::map<Value, Member> members_;
  std::set<Value> given_;
  int count_ = 0;
};

}  // namespace autogpu::fusion
