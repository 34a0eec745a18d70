// shifted_sum with a patch of outputs in each thread's registers; see templates/device/direct.cuh.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "codegen/kernel_builder.hpp"
#include "codegen/source.hpp"
#include "codegen/strategies/strategies.hpp"
#include "compiler/ir/build.hpp"

namespace autogpu {
namespace {

constexpr int most_planes = 32;            // each is a run of its own in the sum
constexpr int most_unrolled_terms = 8192;  // the compiler takes seconds for as many

// Which axes of the arrays are a window's planes, rows and columns. The others are a batch.
struct Roles {
  std::optional<int> planes;
  std::optional<int> rows;
  int columns = 0;
};

std::optional<Roles> assign_roles(const Value& root, const Source& source) {
  const std::vector<int> sliding = root.integers("axes");
  const Shape& taps = root.operand(1).shape();
  const auto slides = [&](int axis) {
    return std::count(sliding.begin(), sliding.end(), axis) > 0;
  };
  const auto is_paired = [&](int axis) { return !slides(axis) && taps[axis] != 1; };

  const int last = root.rank() - 1;
  std::vector<int> outer;  // that need a role, innermost first
  for (int axis = last - 1; axis >= 0; --axis) {
    if (source.pads(axis) && is_paired(axis)) {
      return std::nullopt;
    }
    if (source.pads(axis) || (slides(axis) && taps[axis] != 1)) {
      outer.push_back(axis);
    }
  }
  if (outer.size() > 2 || is_paired(last) || !source.before[last].constant()) {
    return std::nullopt;
  }
  if (outer.empty() && last > 0 && !is_paired(last - 1)) {
    outer.push_back(last - 1);  // so that short rows still fill a block
  }
  Roles roles{.columns = last};
  roles.rows = outer.empty() ? std::nullopt : std::optional(outer[0]);
  roles.planes = outer.size() < 2 ? std::nullopt : std::optional(outer[1]);
  return roles;
}

class Direct final : public Group {
 public:
  Direct(const Request& request, Source source, const Roles& roles)
      : root_(request.root),
        source_(std::move(source)),
        roles_(roles),
        depth_(window_along(roles.planes)),
        height_(window_along(roles.rows)),
        width_(window_along(roles.columns)),
        pack_(16 / bytes_of(root_.element())) {
    // A larger patch loads less for each product, but leaves fewer threads to hide the loads.
    const int plane = height_ * width_;
    columns_ = request.knob("columns", width_ > 5 && plane <= 256 ? 2 * pack_ : pack_);
    const int tall = depth_ > 1 && columns_ == pack_ ? 8 : 4;  // each plane loads its rows anew
    rows_ = request.knob("rows", height_ == 1 || plane > 256 ? 1 : plane > 64 ? 2 : tall);
    threads_ = request.knob("threads", 128);
    lanes_ = request.knob("lanes", 32);
  }

  [[nodiscard]] std::optional<Declined> objection() const {
    if (depth_ > most_planes) {
      return Declined{fmt::format("the window has more than {} planes", most_planes)};
    }
    if (rows_ < 1 || rows_ > 16 || (!roles_.rows && rows_ > 1) || columns_ < 1 || columns_ > 32 ||
        columns_ % pack_ != 0 || rows_ * columns_ > 16 * pack_ ||
        rows_ * columns_ * height_ * width_ > most_unrolled_terms) {
      return Declined{fmt::format("a thread cannot hold {} rows of {} outputs", rows_, columns_)};
    }
    if (threads_ < 32 || threads_ > 256 || lanes_ < 1 || lanes_ > threads_) {
      return Declined{"a block has 32 to 256 threads, and at most as many lanes"};
    }
    return std::nullopt;
  }

  [[nodiscard]] Knobs knobs() const override {
    return {{"columns", columns_}, {"rows", rows_}, {"threads", threads_}, {"lanes", lanes_}};
  }

  [[nodiscard]] std::vector<Knobs> other_knobs() const override {
    std::vector<Knobs> settings;
    for (const Knobs& block :
         {Knobs{}, Knobs{{"threads", 256}, {"lanes", roles_.rows ? 64 : 32}}}) {
      for (const int rows : height_ == 1 ? std::vector{1} : std::vector{4, 2, 8}) {
        for (const int packs : height_ == 1 ? std::vector{1, 2, 4} : std::vector{1, 2}) {
          settings.push_back(block);
          settings.back().insert({{"rows", rows}, {"columns", packs * pack_}});
        }
      }
    }
    return settings;
  }

  [[nodiscard]] std::vector<Use> uses() const override {
    return {{source_.stored, Access::stored}, {ordered_taps(), Access::stored}};
  }

  [[nodiscard]] Size condition() const override {
    const int outermost = roles_.planes.value_or(roles_.rows.value_or(roles_.columns));
    return both(strides_fit(source_.shape, source_.stored.element(), outermost),
                strides_fit(root_.shape(), root_.element(), outermost));
  }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    const auto outputs = static_cast<double>(product(root_.shape()).evaluate(sizes));
    const int patch = rows_ * columns_;
    const int products = patch * depth_ * height_ * width_ * (is_complex(root_.element()) ? 4 : 1);
    const int loads = depth_ * (rows_ + height_ - 1) * (2 + (columns_ + width_) / pack_);
    const double slowness = real_type(root_.element()) == ElementType::f64 ? 2 : 1;
    return {stored_bytes(source_.stored, sizes) + stored_bytes(root_, sizes),
            outputs / patch * (slowness * products + 6 * loads + 100),
            1 + outputs / patch / threads_, 8};
  }

  void lower(Lowering& lowering) const override {
    KernelBuilder kernel(lowering);
    kernel.include("direct.cuh");
    kernel.reads(source_.stored, "samples");
    kernel.writes(lowering.result(), "results");
    Fields fields = source_.fields(root_.element());

    // A block is `lanes` patches wide: as few blocks across as the knob allows, equally full.
    const Size across = ceil_div(root_.shape().back(), columns_);
    const Size blocks_across = ceil_div(across, roles_.rows ? lanes_ : threads_);
    const Size lanes = roles_.rows ? ceil_div(across, blocks_across) : threads_;
    const Size stacked = floor_div(threads_, lanes);
    std::vector<Digit> digits;
    Size blocks = 1;
    for (int axis = 0; axis < root_.rank(); ++axis) {
      const Size& extent = root_.shape()[axis];
      digits.push_back({fmt::format("block{}", axis), axis == roles_.columns ? blocks_across
                                                      : axis == roles_.rows
                                                          ? ceil_div(extent, stacked * rows_)
                                                          : extent});
      blocks = blocks * digits.back().count;
    }
    Shape block;
    fields.push_back({"digits", kernel.split_block(digits, block)});
    fields.push_back({"lanes", kernel.narrow("lanes", lanes)});
    fields.push_back({"stacked", kernel.narrow("stacked", stacked)});
    describe_window(fields);
    describe_axes(block, kernel, fields);
    describe_taps(block, kernel, fields);
    kernel.launch("direct", fields, {blocks, threads_});
  }

 private:
  [[nodiscard]] int window_along(std::optional<int> axis) const {
    return axis ? static_cast<int>(root_.operand(1).shape()[*axis].constant().value()) : 1;
  }

  [[nodiscard]] bool is_batch(int axis) const {
    return axis != roles_.planes && axis != roles_.rows && axis != roles_.columns;
  }

  // The order of axes in which each window's taps lie together.
  [[nodiscard]] std::vector<int> batch_first() const {
    std::vector<int> order(root_.rank());
    std::iota(order.begin(), order.end(), 0);
    std::stable_partition(order.begin(), order.end(), [&](int axis) { return is_batch(axis); });
    return order;
  }

  [[nodiscard]] Value ordered_taps() const {
    return ir::transpose(root_.operand(1), batch_first());
  }

  // The block's coordinates along the batch, and 0 along the other axes.
  [[nodiscard]] Shape item_of(Shape block) const {
    for (int axis = 0; axis < root_.rank(); ++axis) {
      block[axis] = is_batch(axis) ? block[axis] : 0;
    }
    return block;
  }

  void describe_window(Fields& fields) const {
    const bool unrolls_planes = rows_ * columns_ * depth_ * height_ * width_ <= 1024;
    fields.insert(fields.end(), {{"depth", depth_},
                                 {"height", height_},
                                 {"width", width_},
                                 {"before", source_.before.back().constant().value()},
                                 {"rows", rows_},
                                 {"columns", columns_},
                                 {"unrolled_planes", unrolls_planes ? depth_ : 1}});
  }

  void describe_axes(const Shape& block, KernelBuilder& kernel, Fields& fields) const {
    const Shape in_strides = byte_strides(source_.shape, source_.stored.element());
    const Shape out_strides = byte_strides(root_.shape(), root_.element());
    const auto describe = [&](const std::string& role, std::optional<int> axis) {
      const auto at = [&](const Shape& shape, int otherwise) {
        return axis ? shape[*axis] : Size(otherwise);
      };
      fields.push_back({role + "_block", kernel.text(at(block, 0))});
      fields.push_back({role + "_before", kernel.wide(role + "_before", at(source_.before, 0))});
      fields.push_back({role + "_samples", kernel.wide(role + "_samples", at(source_.shape, 1))});
      fields.push_back({role + "_stride", kernel.narrow(role + "_stride", at(in_strides, 0))});
      if (role != "z") {
        fields.push_back({role + "_results", kernel.wide(role + "_results", at(root_.shape(), 1))});
        fields.push_back({role + "_pitch", kernel.narrow(role + "_pitch", at(out_strides, 0))});
      }
    };
    describe("z", roles_.planes);
    describe("y", roles_.rows);
    describe("x", roles_.columns);

    Shape item = item_of(block);
    fields.push_back(
        {"samples", kernel.advanced("samples", item_offset(source_.shape, item, root_.shape()))});
    if (roles_.planes) {
      item[*roles_.planes] = block[*roles_.planes];
    }
    fields.push_back(
        {"results", kernel.advanced("results", item_offset(root_.shape(), item, root_.shape()))});
  }

  // One window that is known at set-up travels with the launch, and so lies in the constant bank.
  void describe_taps(const Shape& block, KernelBuilder& kernel, Fields& fields) const {
    const Value taps = ordered_taps();
    const int buffer = kernel.lowering().find_buffer(storage_of(taps)).value();
    const bool by_value = taps.phase() != Phase::call && root_.phase() == Phase::call &&
                          product(taps.shape()) == std::int64_t{depth_} * height_ * width_;
    by_value ? kernel.by_value(buffer, "const __grid_constant__ Taps", "taps")
             : kernel.reads(buffer, "taps");
    Shape item;
    Shape result;
    for (const int axis : batch_first()) {
      item.push_back(is_batch(axis) ? block[axis] : 0);
      result.push_back(root_.shape()[axis]);
    }
    fields.push_back({"taps_by_value", by_value});
    fields.push_back({"taps", kernel.advanced("taps", item_offset(taps.shape(), item, result))});
  }

  Value root_;
  Source source_;
  Roles roles_;
  int depth_;
  int height_;
  int width_;
  int pack_;  // outputs in 16 bytes
  int columns_ = 0;
  int rows_ = 0;
  int threads_ = 0;
  int lanes_ = 0;
};

}  // namespace

Offer offer_direct(const Request& request) {
  const Value& samples = request.root.operand(0);
  for (const Source& source : {source_of(samples), source_without_padding(samples)}) {
    if (const std::optional<Roles> roles = assign_roles(request.root, source)) {
      auto group = std::make_unique<Direct>(request, source, *roles);
      if (auto objection = group->objection()) {
        return *objection;
      }
      return group;
    }
  }
  return Declined{"the taps differ along the last axis, or slide along three others"};
}

}  // namespace autogpu
