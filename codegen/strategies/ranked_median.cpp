// ranked_median: a block sorts each tile; see templates/device/ranked_tile.cuh.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "codegen/elements.hpp"
#include "codegen/epilogue.hpp"
#include "codegen/roofline.hpp"
#include "codegen/strategies/strategies.hpp"
#include "codegen/text/spelling.hpp"

namespace autogpu {
namespace {

constexpr int most_samples = 1 << 15;  // a rank has 16 bits, and one value stands for NaN

class RankedMedian final : public Group {
 public:
  explicit RankedMedian(const Request& request)
      : root_(request.root),
        target_(request.target),
        axes_(root_.integers("axes")),
        tile_(root_.integers("tile")),
        samples_(static_cast<int>(product(root_.sizes("tile")).evaluate({}))),
        threads_(request.knob("threads", std::clamp(samples_ / 16, 32, 1024))) {}

  [[nodiscard]] std::optional<Declined> objection() const {
    if (axes_.size() > 3 || samples_ > most_samples || shared_bytes() > target_.shared_bytes) {
      return Declined{"the tile has more than three axes, or exceeds shared memory"};
    }
    if (threads_ < 32 || threads_ > 1024 || samples_ % (2 * threads_) != 0) {
      return Declined{"a block has 32 to 1024 threads, with as many pairs of samples for each"};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<Use> uses() const override {
    return {{root_.operand(0), Access::once}};
  }
  [[nodiscard]] bool takes_epilogue() const override { return true; }
  [[nodiscard]] Knobs knobs() const override { return {{"threads", threads_}}; }
  [[nodiscard]] std::vector<Knobs> other_knobs() const override {
    return {{{"threads", threads_ / 2}}, {{"threads", threads_ * 2}}};
  }

  // On noise, a walk passes about as many of the window's samples as the root of a face's count.
  [[nodiscard]] Work work(const Bindings& sizes) const override {
    const auto number = [&](const Size& size) { return count_of(size, sizes); };
    const double blocks = number(product(grid()));
    const double window = number(product(root_.sizes("size")));
    const double face = window / number(root_.sizes("size")[0]);
    const double levels = std::log2(samples_);
    const double tile = samples_ * (60 + 8 * levels * (levels + 1)) + 8 * threads_ * window;
    const double output = 60 + 16 * face + 30 * std::sqrt(face) * samples_ / window;
    return {2 * stored_bytes(root_, sizes), blocks * tile + number(product(root_.shape())) * output,
            blocks, resident_blocks(threads_, 40, shared_bytes(), target_)};
  }

  void lower(Lowering& lowering) const override {
    KernelBuilder kernel(lowering);
    kernel.include("ranked_tile.cuh");
    Fields fields;
    Shape output = split_grid(grid(), kernel, fields);
    Shape sample = output;
    std::array extents{1, 1, 1};
    std::vector<Fields> axes(3);
    for (int role = 0; role < 3; ++role) {
      const std::string name(1, "abc"[role]);
      const std::optional<int> i = sliding_in(role);
      axes[role] = {{"window", 1}, {"outputs", 1}, {"first", 0}, {"end", 1}};
      if (i) {
        const int axis = axes_[*i];
        const Size origin = output[axis] * step(*i);
        extents[role] = tile_[*i];
        axes[role] = describe_axis(kernel, *i, origin);
        output[axis] = origin + index_variable(name);
        sample[axis] = lesser(output[axis], root_.operand(0).shape()[axis] - 1);
      }
      axes[role].push_back({"name", name});
    }
    ElementWriter writer(kernel, "");
    fields.push_back({"sample", writer.element(root_.operand(0), sample)});
    fields.insert(fields.end(), {{"Number", device_type(root_.element())},
                                 {"extents", fmt::to_string(fmt::join(extents, ", "))},
                                 {"shared_bytes", shared_bytes()},
                                 {"axes", axes},
                                 {"loads", writer.statements()},
                                 {"stores", store_statements(kernel, "median", output)}});
    kernel.launch("ranked_median", fields, {product(grid()), threads_, shared_bytes()});
  }

 private:
  // Which of the sliding axes is the tile's first, second or third.
  [[nodiscard]] std::optional<int> sliding_in(int role) const {
    const int i = role == 0 ? 0 : role - 3 + static_cast<int>(axes_.size());
    return role == 0 || i > 0 ? std::optional(i) : std::nullopt;
  }

  [[nodiscard]] Size step(int i) const { return tile_[i] - root_.sizes("size")[i] + 1; }

  [[nodiscard]] Shape grid() const {
    Shape grid = root_.shape();
    for (int i = 0; i < axes_.size(); ++i) {
      grid[axes_[i]] = ceil_div(grid[axes_[i]], greater(step(i), 1));
    }
    return grid;
  }

  [[nodiscard]] int shared_bytes() const {
    return samples_ * (std::max(bytes_of(root_.element()), 4) + 4);
  }

  [[nodiscard]] Fields describe_axis(KernelBuilder& kernel, int i, const Size& origin) const {
    const Size end_counted = root_.operand(0).shape()[axes_[i]] - root_.sizes("after")[i];
    return {{"window", kernel.text(root_.sizes("size")[i])},
            {"outputs", kernel.text(lesser(root_.shape()[axes_[i]] - origin, step(i)))},
            {"first", kernel.text(greater(root_.sizes("before")[i] - origin, 0))},
            {"end", kernel.text(lesser(end_counted - origin, tile_[i]))}};
  }

  Value root_;
  Target target_;
  std::vector<int> axes_;
  std::vector<int> tile_;
  int samples_;
  int threads_;
};

}  // namespace

Offer offer_ranked_median(const Request& request) {
  return offer_of(std::make_unique<RankedMedian>(request));
}

}  // namespace autogpu
