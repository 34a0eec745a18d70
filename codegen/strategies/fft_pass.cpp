#include "codegen/strategies/fft_pass.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "codegen/roofline.hpp"
#include "codegen/strategies/strategies.hpp"
#include "codegen/strategies/window_loop.hpp"
#include "compiler/ir/build.hpp"

namespace autogpu {
namespace {

// Padding can be folded into the loads only along the tile's own axes.
Source source_of_tiles(const Value& tiles) {
  Source source = source_of(tiles.operand(0));
  const std::vector<int> axes = tiles.integers("axes");
  for (int axis = 0; axis < source.shape.size(); ++axis) {
    if (source.pads(axis) && std::count(axes.begin(), axes.end(), axis) == 0) {
      return source_without_padding(tiles.operand(0));
    }
  }
  return source;
}

int log2_of(int power) { return std::countr_zero(static_cast<unsigned>(power)); }

bool is_power_between(int value, int least, int most) {
  return value >= least && value <= most && std::has_single_bit(static_cast<unsigned>(value));
}

class FftGroup final : public Group {
 public:
  FftGroup(FftPass pass, FftSchedule schedule, Target target)
      : pass_(std::move(pass)), schedule_(std::move(schedule)), target_(std::move(target)) {}

  [[nodiscard]] Knobs knobs() const override { return schedule_.knobs; }
  [[nodiscard]] std::vector<Knobs> other_knobs() const override {
    return FftSchedule::other_knobs(pass_);
  }

  [[nodiscard]] std::vector<Use> uses() const override {
    std::vector<Use> uses = pass_.mend ? uses_of_mend(*pass_.mend) : std::vector<Use>{};
    uses.push_back({pass_.source ? pass_.source->stored : pass_.input, Access::stored});
    if (pass_.response) {
      uses.push_back({arranged_response(pass_, schedule_.layout), Access::stored});
    }
    return uses;
  }

  [[nodiscard]] Size condition() const override {
    Size fits = 1;
    if (pass_.source) {
      fits = strides_fit(pass_.source->shape, pass_.source->stored.element(),
                         pass_.input.integers("axes").front());
    }
    if (pass_.mend) {
      fits = both(fits, strides_fit(pass_.mend->shape(), pass_.mend->element(),
                                    pass_.mend->integers("axes").front()));
    }
    return fits;
  }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    const PassLayout& layout = schedule_.layout;
    const double points =
        static_cast<double>(product(pass_.grid()).evaluate(sizes)) * (1 << pass_.tile.total());
    const double transforms = pass_.forward && pass_.inverse ? 2 : 1;
    const double slowness = pass_.point_type() == ElementType::c128 ? 2 : 1;
    const double moves = (pass_.source ? 5 : 2) + (pass_.mend ? 5 : 2) + (pass_.response ? 5 : 0);
    // A response that the L2 cache cannot hold comes from memory. Tiles overlap in that cache,
    // where a byte costs about an eighth as much.
    const double response = pass_.response ? stored_bytes(*pass_.response, sizes) : 0;
    const double read = stored_bytes(pass_.source ? pass_.source->stored : pass_.input, sizes);
    const double overlap = std::max(0.0, stored_bytes(pass_.input, sizes) - read) / 8;
    return {read + overlap + response + stored_bytes(pass_.mend.value_or(pass_.output), sizes),
            points * (slowness * transforms * layout.instructions() + moves),
            points / (layout.threads() << layout.held_bits), schedule_.resident_blocks,
            pass_.mend ? 2 : 1};
  }

  void lower(Lowering& lowering) const override {
    lower_fft_pass(pass_, schedule_, target_, lowering);
  }

 private:
  FftPass pass_;
  FftSchedule schedule_;
  Target target_;
};

}  // namespace

std::variant<FftPass, Declined> FftPass::match(const Value& root) {
  const bool stitched = root.is("mend") && root.operand(0).is("stitch");
  FftPass pass{.input = root, .output = stitched ? root.operand(0).operand(0) : root};
  pass.mend = stitched ? std::optional(root) : std::nullopt;
  pass.inverse = pass.output.is("unspectrum");
  pass.forward = pass.output.is("spectrum") && !stitched;
  if (!pass.forward && !pass.inverse) {
    return Declined{"only stitched inverse transforms can be mended"};
  }
  const std::vector<int> levels = pass.output.integers("levels");
  pass.tile = TileBits::of(pass.output);
  pass.high = pass.tile.total() - levels[0];
  pass.low = pass.tile.total() - levels[1];
  pass.input = pass.output.operand(0);
  if (pass.inverse && pass.low == 0 && pass.input.is("multiply") &&
      pass.input.operand(0).is("spectrum") && pass.input.operand(0).integers("levels") == levels) {
    pass.forward = true;
    pass.response = pass.input.operand(1);
    pass.input = Value(pass.input.operand(0).operand(0));
  }
  if (pass.forward && pass.input.is("tiles")) {
    pass.source = source_of_tiles(pass.input);
  }
  const bool reads_points = pass.source || is_complex(pass.input.element());
  const bool writes_points = pass.mend || is_complex(pass.output.element());
  if (!reads_points || !writes_points || (pass.low == 0 && !pass.response)) {
    return Declined{"a pass takes tiles or a spectrum, and the last one multiplies and returns"};
  }
  return pass;
}

Shape FftPass::grid() const { return {output.shape().begin(), output.shape().end() - tile.rank()}; }

std::variant<FftSchedule, Declined> FftSchedule::choose(const FftPass& pass,
                                                        const Request& request) {
  FftSchedule schedule;
  const bool outer = pass.low > 0;
  const auto knob = [&](const std::string& name, int otherwise) {
    const std::string full = outer ? "outer_" + name : name;
    return schedule.knobs[full] = request.knob(full, otherwise);
  };
  const int levels = pass.high - pass.low;
  const int words = bytes_of(pass.point_type()) / 4;  // registers for a point

  const int points =
      knob("points", words > 2 || (outer && levels % 5 != 0 && levels <= 8) ? 16 : 32);
  const int lanes = outer ? knob("lanes", levels > 8 ? 16 : 32) : 1;
  if (!is_power_between(points, 4, 128 / words) || !is_power_between(lanes, 1, 256)) {
    return Declined{"points and lanes are powers of two that registers and blocks can hold"};
  }
  // An outer pass of few levels takes more passengers, to have 128 threads.
  const int held = log2_of(points);
  const int passengers =
      outer ? std::min(pass.low, std::max(log2_of(lanes), held + 7 - levels)) : 0;
  const int thread_bits = levels + passengers - held;
  if (thread_bits < 5 || thread_bits > 10) {
    return Declined{"a block would have fewer than 32 threads, or more than 1,024"};
  }
  std::vector<PassLayout> layouts =
      lay_out_pass({pass.tile, pass.low, pass.high, passengers, held});
  const int cut = knob("cut", 0);
  if (cut < 0 || cut >= layouts.size()) {
    return Declined{"the levels cannot be cut in so many ways"};
  }
  schedule.layout = std::move(layouts[cut]);
  schedule.shared_bytes = schedule.layout.shared_points() * bytes_of(pass.point_type());
  const int threads = schedule.layout.threads();
  if (schedule.shared_bytes > request.target.shared_bytes || 2 * points * words * threads > 65536) {
    return Declined{"the tile exceeds a block's shared memory or registers"};
  }

  // By default a thread has twice the registers that its points take.
  const int most =
      autogpu::resident_blocks(threads, points * words + 16, schedule.shared_bytes, request.target);
  const int usual = autogpu::resident_blocks(threads, std::min(2 * points * words, 168),
                                             schedule.shared_bytes, request.target);
  const int more = knob("more_blocks", 0);
  schedule.resident_blocks = usual + std::clamp(more, -64, 64) * std::max(1, 128 / threads);
  if (schedule.resident_blocks < 1 || schedule.resident_blocks > std::max(most, usual)) {
    return Declined{"a multiprocessor cannot hold that many blocks"};
  }
  schedule.direct_twiddles = knob("twiddles", 4);
  if (!is_power_between(schedule.direct_twiddles, 2, 64)) {
    return Declined{"twiddles is a power of two from 2 to 64"};
  }
  schedule.prefetches = pass.source && !outer && knob("prefetch", 1) != 0;
  return schedule;
}

std::vector<Knobs> FftSchedule::other_knobs(const FftPass& pass) {
  if (pass.low > 0) {
    return {{{"outer_lanes", 64}},
            {{"outer_points", 32}},
            {{"outer_points", 16}},
            {{"outer_more_blocks", 1}}};
  }
  return {{{"more_blocks", -1}}, {{"points", 64}},  {{"cut", 1}},         {{"cut", 2}},
          {{"twiddles", 64}},    {{"prefetch", 0}}, {{"more_blocks", 1}}, {{"points", 16}}};
}

Value arranged_response(const FftPass& pass, const PassLayout& layout) {
  // In the last stage the threads' bits lie together, above those of that stage's levels.
  const Value& response = pass.response.value();
  const int neighbours = 1 << layout.gap_bits;
  Shape shape(response.shape().begin(), response.shape().end() - pass.tile.rank());
  shape.insert(shape.end(), {(1 << pass.tile.total()) / layout.threads() / neighbours,
                             layout.threads(), neighbours / 2, 2});
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[order.size() - 3], order[order.size() - 2]);
  return ir::transpose(ir::reshape(response, shape), order);
}

Offer offer_fft_pass(const Request& request) {
  auto pass = FftPass::match(request.root);
  if (auto* declined = std::get_if<Declined>(&pass)) {
    return *declined;
  }
  auto schedule = FftSchedule::choose(std::get<FftPass>(pass), request);
  if (auto* declined = std::get_if<Declined>(&schedule)) {
    return *declined;
  }
  return std::make_unique<FftGroup>(std::get<FftPass>(std::move(pass)),
                                    std::get<FftSchedule>(std::move(schedule)), request.target);
}

}  // namespace autogpu
