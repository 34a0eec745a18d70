#include "codegen/strategies/fft_kernel.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "codegen/text/spelling.hpp"

namespace autogpu {
namespace {

// The rows of twiddles that Levels in templates/device/fft.cuh reads.
struct TwiddleTable {
  Levels levels;
  int direct_rows = 0;
  std::int64_t start = 0;

  [[nodiscard]] std::int64_t count() const {
    const std::int64_t rows = direct_rows + (1 << levels.bits) / direct_rows - 1;
    return levels.below == 0 ? 0 : rows << levels.below;
  }
};

int fill_twiddles(const std::vector<TwiddleTable>& tables, ElementType point, Lowering& lowering) {
  const std::int64_t count = tables.back().start + tables.back().count();
  const int buffer = lowering.scratch("twiddles", point, greater(count, 1));
  for (const TwiddleTable& table : tables) {
    if (table.count() > 0) {
      KernelBuilder filler(lowering);
      filler.writes(buffer, "twiddles");
      filler.varying("start", table.start);
      filler.varying("count", table.count());
      filler.varying("bits", table.levels.bits);
      filler.varying("below", table.levels.below);
      filler.varying("twisted", table.levels.twisted ? 1 : 0);
      filler.varying("direct", table.direct_rows);
      filler.launch("twiddles", {{"Point", device_type(point)}},
                    {ceil_div(table.count(), Geometry{}.threads)}, Timing::at_setup);
    }
  }
  return buffer;
}

}  // namespace

FftKernel::FftKernel(const FftPass& pass, const FftSchedule& schedule, const Target& target,
                     Lowering& lowering, int results)
    : pass_(pass), schedule_(schedule), lowering_(lowering), kernel_(lowering) {
  fields_ = {{"Point", device_type(pass_.point_type())},
             {"forward", pass_.forward},
             {"inverse", pass_.inverse},
             {"resident_blocks", schedule_.resident_blocks},
             {"prefetch_distance",
              schedule_.prefetches ? schedule_.resident_blocks * target.multiprocessors : 0}};
  describe_blocks();
  describe_input();
  describe_output(results);
  describe_response();
  describe_stages();
}

Geometry FftKernel::geometry() const {
  return {product(pass_.grid()) * parts(), schedule_.layout.threads(), schedule_.shared_bytes};
}

int FftKernel::parts() const { return 1 << std::popcount(schedule_.layout.blocks); }

void FftKernel::add(std::string name, Field::Content content) {
  fields_.push_back({std::move(name), std::move(content)});
}

// Blocks that run together should share what they read: neighbouring lines of one tile or, where
// there is a response, the same part of that.
void FftKernel::describe_blocks() {
  std::vector<Digit> digits;
  for (const Size& count : pass_.grid()) {
    digits.push_back({fmt::format("tile{}", digits.size()), count});
  }
  digits.insert(pass_.response ? digits.begin() : digits.end(), {"part", parts()});
  add("digits", kernel_.split_block(digits, tile_));
  tile_.erase(pass_.response ? tile_.begin() : tile_.end() - 1);
  add("block_bits", parts() == 1 ? "" : fmt::format("{:#b}", schedule_.layout.blocks));
}

// The offset of the block's batch item, and a TileAxis for each axis of the tile.
void FftKernel::describe_array(const std::string& name, const Value& tiling, const Source& array) {
  const std::vector<int> axes = tiling.integers("axes");
  const Shape strides = byte_strides(array.shape, array.element);
  Shape item = tile_;
  std::vector<Fields> described;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int axis = axes[i];
    const auto parameter = [&](std::string_view what) {
      return fmt::format("{}_{}{}", name, what, i);
    };
    const std::string step = kernel_.narrow(fmt::format("step{}", i), tiling.sizes("step")[i]);
    const Size pitch =
        tiling.sizes("step")[i].constant() ? tiling.sizes("step")[i] : index_variable(step);
    const std::string length = kernel_.wide(parameter("length"), array.shape[axis]);
    const Size limit = array.padded[axis] - array.before[axis];
    const bool has_limit = array.border != "zero" && limit != array.shape[axis];
    described.push_back({{"first", kernel_.text(tile_[axis] * pitch - array.before[axis])},
                         {"step", step},
                         {"length", length},
                         {"limit", has_limit ? kernel_.wide(parameter("limit"), limit) : length},
                         {"stride", kernel_.narrow(parameter("stride"), strides[axis])}});
    item[axis] = 0;
  }
  add(name, kernel_.advanced(name, item_offset(array.shape, item, pass_.grid())));
  add(name + "_axes", described);
  add("contiguous", axes.back() + 1 == array.shape.size());
  add("tile_bits", fmt::to_string(fmt::join(pass_.tile.along, ", ")));
}

void FftKernel::describe_points(const std::string& name, const Value& points) {
  add(name, kernel_.advanced(name, item_offset(points.shape(), tile_, pass_.grid())));
}

void FftKernel::describe_input() {
  add("loads_tiles", pass_.source.has_value());
  if (pass_.source) {
    kernel_.reads(pass_.source->stored, "samples");
    const Fields source = pass_.source->fields(pass_.input.element());
    fields_.insert(fields_.end(), source.begin(), source.end());
    describe_array("samples", pass_.tiles.value(), *pass_.source);
  } else {
    kernel_.unrestricted(lowering_.find_buffer(storage_of(pass_.input)).value(), "input", false);
    describe_points("input", pass_.input);
  }
}

void FftKernel::describe_output(int results) {
  add("stores_tiles", pass_.stitch.has_value());
  if (pass_.stitch) {
    kernel_.writes(results, "results");
    Source array = source_without_padding(*pass_.stitch);
    array.element = lowering_.buffer(results).element;
    add("Number", device_type(pass_.stitch->element()));
    add("Result", device_type(array.element));
    describe_array("results", *pass_.stitch, array);
  } else {
    kernel_.unrestricted(results, "output", true);
    describe_points("output", pass_.output);
  }
}

void FftKernel::describe_response() {
  add("multiplies", pass_.response.has_value());
  if (pass_.response) {
    kernel_.reads(arranged_response(pass_, schedule_.layout), "response");
    describe_points("response", *pass_.response);
  }
}

void FftKernel::describe_stages() {
  std::vector<TwiddleTable> tables;
  std::vector<Fields> stages;
  std::vector<Fields> steps;  // of the forward transform; the inverse retraces them
  for (const Stage& stage : schedule_.layout.stages) {
    const int number = static_cast<int>(stages.size());
    stages.push_back({{"held", fmt::format("{:#0{}b}", stage.held, pass_.high + 2)},
                      {"threads", fmt::format("{:#0{}b}", stage.threads, pass_.high + 2)}});
    if (number > 0) {
      steps.push_back({{"exchanges", true}, {"from", number - 1}, {"to", number}});
    }
    for (const Levels& levels : stage.levels) {
      const std::int64_t start = tables.empty() ? 0 : tables.back().start + tables.back().count();
      tables.push_back({levels, std::min(schedule_.direct_twiddles, 1 << levels.bits), start});
      steps.push_back({{"exchanges", false},
                       {"number", std::ssize(tables) - 1},
                       {"stage", number},
                       {"low", levels.low},
                       {"bits", levels.bits},
                       {"below", levels.below},
                       {"twisted", levels.twisted},
                       {"direct", tables.back().direct_rows},
                       {"start", start}});
    }
  }
  add("stages", stages);
  add("last_stage", std::ssize(stages) - 1);
  add("gap_bits", schedule_.layout.gap_bits);
  add("steps", steps);
  add("steps_back", std::vector(steps.rbegin(), steps.rend()));
  // Were the pointer restricted, the compiler would keep the twiddles for the way back, and
  // spill.
  kernel_.unrestricted(fill_twiddles(tables, pass_.point_type(), lowering_), "twiddles", false);
}

}  // namespace autogpu
