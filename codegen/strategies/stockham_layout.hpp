// How a block of threads holds the lines of a mixed-radix transform. See device/stockham.cuh.
#pragma once

#include <optional>
#include <vector>

namespace autogpu {

// The radices of the stages, and the threads that share one line.
struct Radices {
  std::vector<int> stages;
  int team = 1;

  // The cheapest way with about `points` in a thread at most, if a team of 1,024 threads is enough.
  static std::optional<Radices> choose(int length, int points);

  [[nodiscard]] int length() const;
  [[nodiscard]] int span(int stage) const;    // the product of the radices before it
  [[nodiscard]] int points() const;           // the most that a thread holds
  [[nodiscard]] double instructions() const;  // for one line, idle threads included
};

// The block's threads. In a stage that is *across*, neighbours work on neighbouring lines.
struct LineThreads {
  int lanes = 1;
  bool first_across = false;
  bool later_across = false;

  [[nodiscard]] bool is_across(int stage) const { return stage == 0 ? first_across : later_across; }
};

// Distances in shared memory, in points, which keep conflicts between banks few.
struct Pitches {
  std::vector<int> rows;  // for each stage
  int line = 0;           // holds one point more than the line

  static Pitches choose(const Radices& radices, const LineThreads& threads, int point_bytes);
};

}  // namespace autogpu
