// What the strategies that select have in common. A warp finds the winners of a part of a line, and
// where a line has several parts, further launches merge their lists.
#pragma once

#include "codegen/kernel_builder.hpp"
#include "codegen/strategy.hpp"

namespace autogpu {

class Shortlists {
 public:
  static constexpr int threads = 128;

  // `indices` is the group's root, which has the winners of each line along `axis`. The lines hold
  // `length` numbers of that type.
  Shortlists(const Value& indices, int axis, const Size& length, ElementType number);

  // Cuts the lines into multiples of `grain`, as many as fill the GPU, but none under `shortest`.
  void cut(const Size& grain, const Size& shortest, const Target& target);

  [[nodiscard]] const Size& lines() const { return lines_; }
  [[nodiscard]] const Size& wanted() const { return wanted_; }
  [[nodiscard]] Size parts() const { return span_ == length_ ? 1 : ceil_div(length_, span_); }
  [[nodiscard]] Size blocks() const { return ceil_div(lines_ * parts(), threads / 32); }
  // Whether so few are wanted that parts may be of any length. Otherwise they are sorted whole.
  [[nodiscard]] Size takes_long_parts() const;
  [[nodiscard]] int capacity() const;  // of a Contest

  [[nodiscard]] int launches(const Bindings& sizes) const;

  // Statements that store `index` for the index variables `line` and `rank`.
  std::vector<std::string> stores(KernelBuilder& kernel, const std::string& index) const;

  // Launches a kernel that includes contest_start.inja and contest_end.inja, and then the merges.
  // None of them runs unless `is_needed`.
  void launch(KernelBuilder& kernel, const std::string& kind, Fields fields,
              const Size& is_needed = 1) const;

 private:
  [[nodiscard]] int list_buffer(Lowering& lowering, const Size& span) const;
  void merge(Lowering& lowering, int lists, const Size& is_needed) const;

  ElementType number_;
  Size length_;
  Size wanted_;
  Size step_;  // between the winners of a line
  Size lines_;
  Size span_;  // of a part
};

}  // namespace autogpu
