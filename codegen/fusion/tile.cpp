// A block makes a tile, phase by phase; see templates/kernels/tile.inja.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "codegen/fusion/schemes.hpp"
#include "codegen/fusion/tile_layout.hpp"
#include "codegen/roofline.hpp"
#include "compiler/support/integers.hpp"

namespace autogpu::fusion {
namespace {

// Along one axis, the tiles before `inner` and from `outer` on are those of the rim.
struct Rim {
  Size inner;
  Size outer;
  Size count;

  [[nodiscard]] Size inside() const { return outer - inner; }
};

Rim rim_along(const Pipeline& pipeline, Role role, int tile) {
  const std::vector<Reach> reaches = pipeline.reaches();
  int before = 0;
  int after = 0;
  for (int stage = 0; stage < pipeline.size(); ++stage) {
    if (folds_along(pipeline.stages[stage], role)) {
      before = std::max(before, pipeline.starts[stage][role] - reaches[stage].low[role]);
      after = std::max(after, reaches[stage].high[role] - pipeline.overhang(stage, role));
    }
  }
  const Size count = ceil_div(pipeline.extent(role), tile);
  const Size inner = lesser(count, round_up(before, tile) / tile);
  const Size outer = after == 0 ? count : floor_div(pipeline.extent(role) - after, tile);
  return {inner, greater(inner, outer), count};
}

class Tiles final : public FusedGroup {
 public:
  Tiles(Layout layout, const Tile& tile, Request request, bool on_rim)
      : layout_(std::move(layout)), tile_(tile), request_(std::move(request)), on_rim_(on_rim) {}

  [[nodiscard]] Knobs knobs() const override {
    return {{"planes", tile_[z_axis]},
            {"rows", tile_[y_axis]},
            {"columns", tile_[x_axis]},
            {"threads", layout_.threads},
            {"rows_first", request_.knob("rows_first", 1)}};
  }

  [[nodiscard]] std::vector<Knobs> other_knobs() const override {
    const auto scaled = [&](double down, double across) {
      return Knobs{{"planes", tile_[z_axis]},
                   {"rows", static_cast<int>(tile_[y_axis] * down)},
                   {"columns", static_cast<int>(tile_[x_axis] * across)}};
    };
    Knobs low_and_small = scaled(0.25, 2);
    low_and_small["threads"] = 128;
    return {{{"threads", 128}}, scaled(0.5, 2),     low_and_small,
            scaled(1, 2),       scaled(1, 0.5),     scaled(2, 1),
            scaled(0.5, 1),     {{"threads", 512}}, {{"rows_first", 0}}};
  }

  [[nodiscard]] std::vector<Use> uses() const override { return layout_.pipeline.uses(); }
  [[nodiscard]] Size condition() const override { return layout_.pipeline.condition(); }

  [[nodiscard]] Work typical_work(double positions) const override {
    return work_of(positions, positions / Area{{}, tile_}.count(), {});
  }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    const Work aligned =
        work_of(static_cast<double>(product(layout_.pipeline.frame).evaluate(sizes)),
                static_cast<double>(product(grid()).evaluate(sizes)), sizes);
    return layout_.with_alignment(aligned, sizes);
  }

  void lower(Lowering& lowering) const override {
    KernelBuilder kernel(lowering);
    kernel.include("tiling.cuh");
    Fields fields{{"on_rim", on_rim_},
                  {"planes", tile_[z_axis]},
                  {"rows", tile_[y_axis]},
                  {"columns", tile_[x_axis]}};
    const Shape counts = on_rim_ ? rim_grid() : grid();
    const Shape block = split_grid(counts, kernel, fields);
    describe_block(block, kernel, fields);
    const auto owned = [&](Role role) { return fmt::format("0, {}", tile_[role]); };
    Declarations declared(
        kernel, layout_,
        {item_of(layout_.pipeline, block), {owned(z_axis), owned(y_axis), owned(x_axis)}});
    fields.push_back({"fetches", fetches(declared)});
    fields.push_back({"phases", tile_phases(layout_, declared, kernel)});
    fields.push_back({"declarations", declared.lines()});
    kernel.launch("tile", fields,
                  {.blocks = product(counts),
                   .threads = layout_.threads,
                   .shared_bytes = layout_.shared_bytes,
                   .weight = on_rim_ ? rim_weight : 1});
  }

 private:
  [[nodiscard]] Shape grid() const {
    return grid_of(layout_.pipeline, {tile_.begin(), tile_.end()});
  }

  [[nodiscard]] Rim rim(Role role) const { return rim_along(layout_.pipeline, role, tile_[role]); }

  // The rim's tiles are numbered along the rows' axis.
  [[nodiscard]] Shape rim_grid() const {
    const Rim down = rim(y_axis);
    const Rim across = rim(x_axis);
    Shape counts = layout_.pipeline.frame;
    counts[layout_.pipeline.axes[y_axis]] = 1;
    counts[layout_.pipeline.axes[x_axis]] =
        down.count * across.count - down.inside() * across.inside();
    return counts;
  }

  void describe_block(const Shape& block, KernelBuilder& kernel, Fields& fields) const {
    const Pipeline& pipeline = layout_.pipeline;
    const auto index = [&](Role role) {
      return kernel.text(pipeline.has(role) ? block[pipeline.axes[role]] : 0);
    };
    fields.push_back({"z_block", index(z_axis)});
    fields.push_back({"y_block", on_rim_ ? "tile.y" : index(y_axis)});
    fields.push_back({"x_block", on_rim_ ? "tile.x" : index(x_axis)});
    if (!on_rim_) {
      return;
    }
    fields.push_back({"rim_block", index(x_axis)});
    std::vector<Fields> rims;
    for (const auto& [role, name] : {std::pair(y_axis, "down"), std::pair(x_axis, "across")}) {
      const Rim own = rim(role);
      const std::string stem = name;
      rims.push_back({{"inner", kernel.varying(stem + "_inner", own.inner)},
                      {"outer", kernel.varying(stem + "_outer", own.outer)},
                      {"tiles", kernel.varying(stem + "_tiles", own.count)}});
    }
    fields.push_back({"rims", rims});
  }

  // A block cannot compute while it loads.
  [[nodiscard]] Work work_of(double positions, double blocks, const Bindings& sizes) const {
    const int resident =
        resident_blocks(layout_.threads, 64, layout_.shared_bytes, request_.target);
    return {positions * layout_.bytes(halo_of(layout_, tile_), sizes),
            blocks * layout_.instructions(), blocks, resident - 1};
  }

  std::vector<std::string> fetches(Declarations& declared) const {
    std::vector<std::string> lines;
    for (int stage = 0; stage < layout_.pipeline.size(); ++stage) {
      if (layout_.is_fetched(stage)) {
        lines.push_back(declared.fetch(stage));
      }
    }
    return lines;
  }

  Layout layout_;
  Tile tile_;
  Request request_;
  bool on_rim_;
};

std::vector<Tile> usual_tiles(const Pipeline& pipeline) {
  if (pipeline.has(z_axis)) {
    return {{16, 16, 32}, {8, 16, 64}, {8, 16, 32}, {8, 8, 32}, {4, 8, 32}, {4, 8, 16}, {2, 8, 8}};
  }
  if (pipeline.has(y_axis)) {
    return {{1, 64, 64}, {1, 32, 128}, {1, 32, 64}, {1, 16, 128},
            {1, 8, 256}, {1, 32, 32},  {1, 8, 32}};
  }
  return {{1, 1, 6048}, {1, 1, 3072}, {1, 1, 2976}, {1, 1, 1008}, {1, 1, 240}};
}

bool is_sensible(const Pipeline& pipeline, const Tile& tile) {
  const auto fits = [&](Role role) {
    return tile[role] >= 1 && tile[role] <= (!pipeline.has(role) ? 1
                                             : role == x_axis    ? 16384
                                                                 : 256);
  };
  return std::ranges::all_of(roles, fits) && tile[x_axis] % 4 == 0;
}

// The model's best of the tiles that fit, with the extents that the knobs give.
FusedOffer best_of(const std::vector<Tile>& tiles, const Pipeline& pipeline, const Request& request,
                   bool on_rim) {
  const int threads = request.knob("threads", 256);
  if (!is_power_of_two(threads, 32, 1024)) {
    return Declined{"a block has 32, 64, ... or 1024 threads"};
  }
  std::vector<std::shared_ptr<const FusedGroup>> fitting;
  for (const Tile& usual : tiles) {
    const Tile tile{request.knob("planes", usual[z_axis]), request.knob("rows", usual[y_axis]),
                    request.knob("columns", usual[x_axis])};
    auto layout =
        is_sensible(pipeline, tile) ? lay_out_tile({pipeline, threads}, tile) : std::nullopt;
    if (layout && layout->shared_bytes <= request.target.shared_bytes) {
      fitting.push_back(std::make_shared<Tiles>(std::move(*layout), tile, request, on_rim));
    }
  }
  if (fitting.empty()) {
    return Declined{"no such tile fits in shared memory"};
  }
  return std::ranges::min(fitting, {},
                          [&](const auto& one) { return one->typical_ms(request.target); });
}

}  // namespace

FusedOffer offer_tiles(const Graph& graph, const Request& request) {
  auto arranged = Pipeline::arrange(graph, {.rows_first = request.knob("rows_first", 1) != 0});
  if (auto* declined = std::get_if<Declined>(&arranged)) {
    return *declined;
  }
  const Pipeline& pipeline = std::get<Pipeline>(arranged);
  return best_of(usual_tiles(pipeline), pipeline, request, false);
}

FusedOffer offer_rim(const Pipeline& pipeline, const Request& request) {
  return best_of({{1, 32, 32}, {1, 16, 16}}, pipeline, request, true);
}

}  // namespace autogpu::fusion
