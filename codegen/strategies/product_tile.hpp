// The host's view of a ProductTile; see templates/device/product_tiles.cuh.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "codegen/strategy.hpp"

namespace autogpu {

enum class Cores : std::uint8_t {
  fma,     // multiply-adds, for any type
  tensor,  // f32, split so that it keeps its accuracy
  coarse,  // f32, rounded to TF32
};

struct ProductTile {
  // With the knobs that are given, and for the others what suits such a tile.
  ProductTile(ElementType number, Cores own_cores, int own_rows, int own_columns,
              const Request& request);

  // Nothing else may be asked of a tile that has one.
  [[nodiscard]] std::optional<Declined> objection() const;

  [[nodiscard]] Knobs knobs() const;
  [[nodiscard]] std::vector<Knobs> other_knobs() const;

  [[nodiscard]] int threads() const;
  [[nodiscard]] int shared_bytes() const;
  [[nodiscard]] int resident() const;  // blocks on a multiprocessor
  // For Work: what a block spends on one product of that inner length.
  [[nodiscard]] double instructions(std::int64_t length) const;

  [[nodiscard]] std::string header() const;
  [[nodiscard]] std::string type() const;

  ElementType element;
  Cores cores;
  Target target;
  int rows;
  int columns;
  int warp_rows;
  int warp_columns;
  int depth;  // of a panel
  int stages;
};

}  // namespace autogpu
