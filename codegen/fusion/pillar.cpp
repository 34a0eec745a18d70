// A block walks through a volume, and makes a tile of each plane; see
// templates/kernels/pillar.inja.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "codegen/fusion/fusible.hpp"
#include "codegen/fusion/marching.hpp"
#include "codegen/fusion/schemes.hpp"
#include "codegen/fusion/tile_layout.hpp"
#include "codegen/roofline.hpp"
#include "compiler/support/integers.hpp"

namespace autogpu::fusion {
namespace {

// A thread has one patch of the cross-section.
struct Section {
  int height;
  int width;
  int patch;

  [[nodiscard]] Tile tile() const { return {1, height, width}; }
  [[nodiscard]] int threads() const { return height * width / patch; }
  [[nodiscard]] Knobs knobs() const {
    return {{"height", height}, {"width", width}, {"patch", patch}};
  }
};

// The first that fits is the default. They are narrow, so that a multiprocessor holds a second
// block to work while the first is at a barrier.
constexpr std::array<Section, 4> usual_sections{
    {{48, 32, 8}, {32, 32, 8}, {32, 32, 4}, {16, 32, 2}}};

class Pillars final : public FusedGroup {
 public:
  Pillars(Layout layout, const Section& section, int lead, int ahead, Request request)
      : request_(std::move(request)),
        layout_(std::move(layout)),
        section_(section),
        lead_(lead),
        ahead_(ahead),
        registers_(state_words(layout_) + 24 + 2 * section.patch),
        resident_(request_.knob("blocks", resident_blocks(layout_.threads, registers_,
                                                          layout_.shared_bytes, request_.target))),
        wanted_planes_(request_.knob("planes", std::max(32, 16 * lead))) {}

  [[nodiscard]] bool fits() const {
    return state_words(layout_) <= most_state && registers_ * layout_.threads <= register_file &&
           layout_.shared_bytes <= request_.target.shared_bytes && resident_ >= 1 &&
           resident_ <= 2048 / layout_.threads && wanted_planes_ >= 1 && wanted_planes_ <= 1 << 20;
  }

  [[nodiscard]] Knobs knobs() const override {
    Knobs all = section_.knobs();
    all.insert({{"ahead", ahead_},
                {"planes", wanted_planes_},
                {"blocks", resident_},
                {"cached", layout_.cached ? 1 : 0}});
    return all;
  }

  [[nodiscard]] std::vector<Knobs> other_knobs() const override {
    std::vector<Knobs> all{
        {{"planes", wanted_planes_ / 2}}, {{"ahead", ahead_ + 1}}, {{"cached", 0}}};
    for (const Section& section : usual_sections) {
      if (section.knobs() != section_.knobs()) {
        all.push_back(section.knobs());
      }
    }
    return all;
  }

  [[nodiscard]] std::vector<Use> uses() const override { return layout_.pipeline.uses(); }
  [[nodiscard]] Size condition() const override { return layout_.pipeline.condition(); }

  [[nodiscard]] Work typical_work(double positions) const override {
    const double blocks = positions / section_.height / section_.width / wanted_planes_;
    return work_of(positions, blocks, wanted_planes_, {});
  }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    const auto number = [&](const Size& size) { return count_of(size, sizes); };
    const Size planes = block_planes();
    const Work aligned =
        work_of(number(product(layout_.pipeline.frame)), number(product(grid(planes))),
                number(lesser(planes, layout_.pipeline.extent(z_axis))), sizes);
    return layout_.with_alignment(aligned, sizes);
  }

  void lower(Lowering& lowering) const override {
    const Pipeline& pipeline = layout_.pipeline;
    KernelBuilder kernel(lowering);
    kernel.include("images.cuh");
    kernel.include("pillars.cuh");
    const Size planes = block_planes();
    Fields fields{{"position", "z"},
                  {"length", "planes"},
                  {"step", 1},
                  {"height", section_.height},
                  {"width", section_.width},
                  {"ahead", ahead_},
                  {"lead", lead_}};
    const Shape block = split_grid(grid(planes), kernel, fields);
    Declarations declared(kernel, layout_,
                          {item_of(pipeline, block),
                           {"0, planes", fmt::format("0, {}", section_.height),
                            fmt::format("0, {}", section_.width)}});
    for (const Role role : roles) {
      fields.push_back(
          {fmt::format("{}_block", names_of_roles[role]), kernel.text(block[pipeline.axes[role]])});
    }
    fields.push_back({"depth", kernel.text(pipeline.extent(z_axis))});
    fields.push_back({"block_planes", kernel.varying("block_planes", planes)});
    fields.push_back({"fetches", fetches_ahead(layout_, ahead_, declared)});
    fields.push_back({"phases", tile_phases(layout_, declared, kernel)});
    fields.push_back({"declarations", declared.lines()});
    kernel.launch("pillar", fields,
                  {product(grid(planes)), layout_.threads, layout_.shared_bytes, resident_});
  }

 private:
  [[nodiscard]] Size block_planes() const {
    const Size depth = layout_.pipeline.extent(z_axis);
    Shape abreast = grid(1);
    abreast[layout_.pipeline.axes[z_axis]] = 1;
    return block_length({depth, product(abreast), wanted_planes_, lead_},
                        request_.target.multiprocessors * resident_);
  }

  [[nodiscard]] Shape grid(const Size& planes) const {
    return grid_of(layout_.pipeline, {planes, section_.height, section_.width});
  }

  [[nodiscard]] Work work_of(double positions, double blocks, double planes,
                             const Bindings& sizes) const {
    const double halo = halo_of(layout_, section_.tile()) * (1 + lead_ / planes);
    return {positions * layout_.bytes(halo, sizes),
            blocks * (planes + lead_) * layout_.instructions(), blocks, resident_ + 1};
  }

  Request request_;
  Layout layout_;
  Section section_;
  int lead_;
  int ahead_;
  int registers_;
  int resident_;
  int wanted_planes_;
};

bool suits_a_pillar(const Stage& stage) {
  return stage.action != Action::median && !folds(stage) &&
         (stage.action != Action::products || terms(stage) <= longest_run);
}

std::shared_ptr<const Pillars> pillars_of(const Pipeline& pipeline, const Section& usual,
                                          const Request& request) {
  const Section section{request.knob("height", usual.height), request.knob("width", usual.width),
                        request.knob("patch", usual.patch)};
  const int ahead = request.knob("ahead", 2);
  const auto is_side = [](int side) { return side >= 8 && side <= 256 && side % 8 == 0; };
  if (!is_side(section.height) || !is_side(section.width) ||
      !is_power_of_two(section.patch, 1, 8) || !is_whole_warps(section.threads()) || ahead < 1 ||
      ahead > 8) {
    return nullptr;
  }
  auto layout = lay_out_tile(marching_layout(pipeline, z_axis, section.threads()), section.tile(),
                             {ahead + 1, section.patch});
  if (!layout) {
    return nullptr;
  }
  layout->cached = request.knob("cached", 1) != 0;
  auto pillars = std::make_shared<const Pillars>(std::move(*layout), section,
                                                 lead_of(pipeline, z_axis), ahead, request);
  return pillars->fits() ? pillars : nullptr;
}

}  // namespace

FusedOffer offer_pillars(const Graph& graph, const Request& request) {
  auto arranged = Pipeline::arrange(graph, {.planes_last = true});
  if (auto* declined = std::get_if<Declined>(&arranged)) {
    return *declined;
  }
  const Pipeline& pipeline = std::get<Pipeline>(arranged);
  if (!std::ranges::all_of(pipeline.stages, suits_a_pillar)) {
    return Declined{
        fmt::format("a pillar takes no medians, no mirrors of computed stages, and up to {} taps",
                    longest_run)};
  }
  for (const Section& usual : usual_sections) {
    if (std::shared_ptr<const FusedGroup> pillars = pillars_of(pipeline, usual, request)) {
      return pillars;
    }
  }
  return Declined{"no such pillar fits in registers and shared memory"};
}

}  // namespace autogpu::fusion
