// How a block computes a pipeline: in phases, with barriers and shared memory between them.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "codegen/fusion/pipeline.hpp"

namespace autogpu::fusion {

constexpr int narrow_window = 3;  // so short that the shape of a patch hardly matters

// Positions relative to the corner of a block's tile or step.
struct Area {
  std::array<int, 3> low{};
  std::array<int, 3> size{1, 1, 1};

  [[nodiscard]] int count() const { return size[z_axis] * size[y_axis] * size[x_axis]; }
  // From the reach's low before `core` to its high after it, in whole packs of four columns.
  static Area around(const Area& core, const Reach& reach);
  [[nodiscard]] Area with(const Area& other) const;
};

// Each thread computes all the stages of a phase on one patch of its area at a time.
struct PhasePlan {
  Area area;
  int rows = 1;  // of a patch
  int columns = 1;

  [[nodiscard]] int patches() const { return area.count() / (rows * columns); }
  [[nodiscard]] int turns(int threads) const { return (patches() + threads - 1) / threads; }
};

struct SharedArray {
  Area area;
  int offset = 0;  // in bytes

  // An odd number of packs, so that successive rows start in different banks.
  [[nodiscard]] int pitch() const { return area.size[x_axis] | 4; }
};

struct Layout {
  Pipeline pipeline;
  int threads = 0;
  std::vector<int> phases;                          // of each stage; loads are in phase 0
  std::vector<PhasePlan> plans;                     // of each phase
  std::vector<std::optional<SharedArray>> buffers;  // of each stage
  std::optional<Role> march;  // along which a block walks: y in a strip, and z in a pillar
  std::vector<int> leads;     // how far each stage is ahead of the results on that walk
  int shared_bytes = 0;
  bool cached = false;  // whether the fetches go through the L1 cache

  // Whether a thread keeps the stage's windows from step to step.
  [[nodiscard]] bool has_state(int stage) const;
  // What a position of the stage reads of that source at one time: along a march, only the newest.
  [[nodiscard]] Reach reach_of(const Stage& stage, const Edge& edge) const;
  [[nodiscard]] bool has_stages_in(int phase) const;

  // Whether the stage needs of that source more than the positions that it computes itself.
  [[nodiscard]] bool needs_neighbours(const Stage& stage, const Edge& edge) const;
  [[nodiscard]] bool reads_shared(int stage, const Edge& edge) const;
  // Whether the stage loads what repeats along the rows or the columns, for pointwise work alone.
  // Its readers then load it themselves, through the L1 cache.
  [[nodiscard]] bool is_repeated(int stage) const;

  // Whether the phase has so much arithmetic at each position that a long patch would overflow the
  // registers and the instruction cache.
  [[nodiscard]] bool is_heavy(int phase) const;

  // Whether a block copies the stage into shared memory, and what of it at one time.
  [[nodiscard]] bool is_fetched(int stage) const;
  [[nodiscard]] Area fetched(int load) const;

  // Gives the buffers their offsets. One takes the room of those that no later phase reads.
  void place_buffers();

  // Of all the threads of a block, for one tile or step.
  [[nodiscard]] double instructions() const;
  // Adds what the rows' alignment costs.
  [[nodiscard]] Work with_alignment(Work work, const Bindings& sizes) const;
  // Of global memory for each position, if a block loads `halo` times as many as it stores. Open
  // sizes that are not given count as large.
  [[nodiscard]] double bytes(double halo, const Bindings& sizes) const;
};

// The type in which a stage lies in memory.
ElementType stored_type(const Stage& stage);

}  // namespace autogpu::fusion
