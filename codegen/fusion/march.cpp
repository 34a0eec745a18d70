// A block walks down a strip, a few rows at a step; see templates/kernels/march.inja.
//
// In even phases a thread has a few columns of all the step's rows, and keeps column windows in
// registers. For a wide row window the block turns: in odd phases a thread has a run of one row.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "codegen/fusion/fusible.hpp"
#include "codegen/fusion/marching.hpp"
#include "codegen/fusion/phases.hpp"
#include "codegen/fusion/schemes.hpp"
#include "codegen/roofline.hpp"
#include "compiler/support/integers.hpp"

namespace autogpu::fusion {
namespace {

struct Settings {
  int threads;
  int columns;  // of a thread
  int step;     // rows
  int ahead;    // steps that are being loaded
  int run;      // of a thread in a turned block, unless that is heavy

  [[nodiscard]] int strip() const { return threads * columns; }
};

int phase_of(const Layout& layout, const Stage& stage) {
  int earliest = 0;
  for (const Edge& edge : stage.sources) {
    const int source = layout.phases[edge.stage];
    earliest = std::max(earliest, source + (layout.needs_neighbours(stage, edge) ? 1 : 0));
  }
  if (stage.window[y_axis] == 1 && stage.window[x_axis] > narrow_window) {
    return earliest | 1;
  }
  const auto is_load = [&](const Edge& edge) { return layout.phases[edge.stage] == 0; };
  const bool in_columns = window_size(stage) > 1 || std::ranges::all_of(stage.sources, is_load);
  return in_columns ? round_up(std::max(earliest, 1), 2) : earliest;
}

void add_buffers(Layout& layout, const Settings& settings) {
  const Area step{{}, {1, settings.step, settings.strip()}};
  layout.buffers.resize(layout.pipeline.size());
  for (int number = 0; number < layout.pipeline.size(); ++number) {
    const Stage& stage = layout.pipeline.stages[number];
    for (const Edge& edge : stage.sources) {
      if (!layout.reads_shared(number, edge)) {
        continue;
      }
      const bool is_load = layout.phases[edge.stage] == 0;
      Area area = Area::around(step, layout.reach_of(stage, edge));
      area.size[z_axis] = is_load ? settings.ahead + 1 : 1;
      std::optional<SharedArray>& buffer = layout.buffers[edge.stage];
      buffer = {area.with(buffer ? buffer->area : is_load ? area : step)};
    }
  }
  layout.place_buffers();
}

Layout lay_out(const Pipeline& pipeline, const Settings& settings) {
  Layout layout = marching_layout(pipeline, y_axis, settings.threads);
  for (const Stage& stage : layout.pipeline.stages) {
    layout.phases.push_back(stage.sources.empty() ? 0 : phase_of(layout, stage));
  }
  const Area step{{}, {1, settings.step, settings.strip()}};
  for (int phase = 0; phase <= std::ranges::max(layout.phases); ++phase) {
    layout.plans.push_back(phase % 2 == 0
                               ? PhasePlan{step, settings.step, settings.columns}
                               : PhasePlan{step, 1, layout.is_heavy(phase) ? 4 : settings.run});
  }
  add_buffers(layout, settings);
  return layout;
}

// How many columns at each side of the strip lack their neighbours in some stage.
std::pair<int, int> spoilt_columns(const Pipeline& pipeline) {
  std::vector<std::pair<int, int>> spoilt;
  std::pair<int, int> most;
  for (const Stage& stage : pipeline.stages) {
    int left = 0;
    int right = 0;
    for (const Edge& edge : stage.sources) {
      if (!pipeline.stages[edge.stage].sources.empty()) {
        const int offset = edge.offset[x_axis];
        left = std::max(left, spoilt[edge.stage].first - offset);
        right = std::max(right, spoilt[edge.stage].second + offset + stage.window[x_axis] - 1);
      }
    }
    spoilt.emplace_back(left, right);
    most = {std::max(most.first, left), std::max(most.second, right)};
  }
  return most;
}

class March final : public FusedGroup {
 public:
  March(const Pipeline& pipeline, const Settings& settings, Request request,
        std::shared_ptr<const FusedGroup> rim)
      : request_(std::move(request)),
        settings_(settings),
        layout_(lay_out(pipeline, settings)),
        rim_(std::move(rim)),
        lead_(lead_of(pipeline, y_axis)),
        state_(state_words(layout_)) {
    layout_.cached = request_.knob("cached", 1) != 0;
    const auto [left, right] = spoilt_columns(layout_.pipeline);
    margin_ = round_up(left, 4);
    useful_ = settings.strip() - round_up(margin_ + right, 8);  // stores start on whole sectors
    const int registers = std::min(state_ + 40 + 2 * settings.step * settings.columns, 255);
    resident_ = request_.knob("blocks", resident_blocks(settings.threads, registers,
                                                        layout_.shared_bytes, request_.target));
    wanted_rows_ = request_.knob("rows", has_time_to_spare() ? few_rows : many_rows());
  }

  [[nodiscard]] std::optional<Declined> objection() const {
    if (state_ > most_state) {
      return Declined{fmt::format("a thread would keep {} numbers between steps", state_)};
    }
    if (useful_ < settings_.strip() / 2) {
      return Declined{"its windows spoil more than half of a strip"};
    }
    if (layout_.shared_bytes > request_.target.shared_bytes) {
      return Declined{fmt::format("it needs {} bytes of shared memory", layout_.shared_bytes)};
    }
    if (resident_ < 1 || resident_ * settings_.threads > 2048 || wanted_rows_ < 1 ||
        wanted_rows_ > 1 << 20) {
      return Declined{"blocks= or rows= is out of range"};
    }
    return std::nullopt;
  }

  [[nodiscard]] Knobs knobs() const override {
    return {{"threads", settings_.threads},
            {"columns", settings_.columns},
            {"step", settings_.step},
            {"ahead", settings_.ahead},
            {"run", settings_.run},
            {"rows", wanted_rows_},
            {"blocks", resident_},
            {"rows_first", request_.knob("rows_first", 1)},
            {"cached", layout_.cached ? 1 : 0}};
  }

  [[nodiscard]] std::vector<Knobs> other_knobs() const override {
    return {{{"rows", few_rows - 8}},
            {{"columns", 2}, {"ahead", 1}, {"rows", 2 * many_rows()}},
            {{"rows", few_rows}, {"ahead", 3}},
            {{"rows", few_rows}, {"threads", 256}},
            {{"rows", wanted_rows_ == few_rows ? many_rows() : many_rows() / 2}},
            {{"threads", settings_.threads == 128 ? 256 : 128}},
            {{"columns", 2}, {"ahead", 1}},
            {{"rows", 2 * wanted_rows_}},
            {{"blocks", resident_ + 1}},
            {{"blocks", resident_ - 1}},
            {{"step", 16}, {"ahead", 1}},
            {{"step", 16}, {"run", 16}},
            {{"columns", 2}, {"step", 4}},
            {{"columns", 4}, {"step", 4}},
            {{"run", 4}},
            {{"ahead", 1}},
            {{"cached", 0}},
            {{"rows_first", 0}}};
  }

  [[nodiscard]] std::vector<Use> uses() const override { return layout_.pipeline.uses(); }
  [[nodiscard]] Size condition() const override { return layout_.pipeline.condition(); }

  [[nodiscard]] Work typical_work(double positions) const override {
    return work_of(positions, positions / useful_ / modelled_rows(), modelled_rows(), {});
  }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    const auto number = [&](const Size& size) { return count_of(size, sizes); };
    const Size rows = block_rows(modelled_rows());
    const Work aligned =
        work_of(number(product(layout_.pipeline.frame)), number(product(grid(rows))),
                number(lesser(rows, layout_.pipeline.extent(y_axis))), sizes);
    return layout_.with_alignment(aligned, sizes);
  }

  void lower(Lowering& lowering) const override {
    const Pipeline& pipeline = layout_.pipeline;
    KernelBuilder kernel(lowering);
    kernel.include("images.cuh");
    kernel.include("strips.cuh");
    const Size rows = block_rows(wanted_rows_);
    Fields fields = settings_fields();
    const Shape block = split_grid(grid(rows), kernel, fields);
    Declarations declared(kernel, layout_,
                          {item_of(pipeline, block),
                           {"", "0, rows", fmt::format("{}, {}", margin_, margin_ + useful_)}});
    fields.push_back({"y_block", kernel.text(block[pipeline.axes[y_axis]])});
    fields.push_back({"x_block", kernel.text(block[pipeline.axes[x_axis]])});
    fields.push_back({"height", kernel.text(pipeline.extent(y_axis))});
    fields.push_back({"block_rows", kernel.varying("block_rows", rows)});
    fields.push_back(
        {"fetches", fetches_ahead(layout_, settings_.ahead * settings_.step, declared)});
    fields.push_back({"phases", phases(declared, kernel)});
    fields.push_back({"declarations", declared.lines()});
    kernel.launch("march", fields,
                  {product(grid(rows)), settings_.threads, layout_.shared_bytes, resident_});
    if (rim_) {
      rim_->lower(lowering);
    }
  }

 private:
  // Short blocks repeat more of the work on their lead, but find those rows in the L2 cache.
  static constexpr int few_rows = 32;
  [[nodiscard]] int many_rows() const { return std::max(128, 16 * lead_); }

  // The model would see only the cost of short blocks, which are the default only where they gain.
  [[nodiscard]] int modelled_rows() const { return request_.knob("rows", many_rows()); }

  [[nodiscard]] bool has_time_to_spare() const {
    const double each = layout_.instructions() / (settings_.step * std::max(useful_, 1));
    return each * (1 + 1.0 * lead_ / few_rows) / request_.target.instructions_per_second <
           layout_.bytes(1, {}) / request_.target.bytes_per_second;
  }

  [[nodiscard]] Size block_rows(int wanted) const {
    const Pipeline& pipeline = layout_.pipeline;
    return block_length({.extent = pipeline.extent(y_axis),
                         .abreast = ceil_div(pipeline.extent(x_axis), useful_) * pipeline.batch(),
                         .wanted = wanted,
                         .lead = lead_,
                         .step = settings_.step},
                        request_.target.multiprocessors * resident_);
  }

  [[nodiscard]] Shape grid(const Size& rows) const {
    return grid_of(layout_.pipeline, {1, rows, useful_});
  }

  [[nodiscard]] Work work_of(double positions, double blocks, double rows,
                             const Bindings& sizes) const {
    const double steps = blocks * std::ceil((rows + lead_) / settings_.step);
    const double rim = rim_ ? 1 + rim_weight : 1;
    return {rim * positions * layout_.bytes(1 + lead_ / rows, sizes),
            rim * steps * layout_.instructions(), blocks, resident_, rim_ ? 2 : 1};
  }

  [[nodiscard]] Fields settings_fields() const {
    return {{"position", "y"},
            {"length", "rows"},
            {"columns", settings_.columns},
            {"strip", settings_.strip()},
            {"step", settings_.step},
            {"ahead", settings_.ahead},
            {"useful", useful_},
            {"margin", margin_},
            {"lead", lead_}};
  }

  // Until the windows have filled, the phases after the last that has any are idle.
  std::vector<Fields> phases(Declarations& declared, KernelBuilder& kernel) const {
    const int last_with_state = last_phase_with_state(layout_);
    std::vector<Fields> all;
    for (int phase = 1, previous = 0; phase < layout_.plans.size(); ++phase) {
      if (!layout_.has_stages_in(phase)) {
        continue;
      }
      const bool turned = phase % 2 == 1;
      const PhasePlan& plan = layout_.plans[phase];
      all.push_back({{"turned", turned},
                     {"run", plan.columns},
                     {"turns", plan.turns(settings_.threads)},
                     {"waits_for_windows", previous == last_with_state && lead_ > 0},
                     {"statements",
                      phase_statements(layout_, phase, turned ? "at" : "own", declared, kernel)}});
      previous = phase;
    }
    return all;
  }

  Request request_;
  Settings settings_;
  Layout layout_;
  std::shared_ptr<const FusedGroup> rim_;
  int lead_;
  int state_;
  int margin_ = 0;  // columns of the strip before the first that it stores
  int useful_ = 0;
  int resident_ = 1;
  int wanted_rows_ = 1;
};

std::optional<Declined> objection_to(const Pipeline& pipeline, const Settings& settings) {
  if (!pipeline.has(y_axis)) {
    return Declined{"a strip needs two axes"};
  }
  for (const Stage& stage : pipeline.stages) {
    if (stage.action == Action::median ||
        (stage.action == Action::products && terms(stage) > longest_run)) {
      return Declined{fmt::format("a strip takes no medians, and up to {} taps", longest_run)};
    }
  }
  const int patch = settings.step * settings.columns;
  if (!is_whole_warps(settings.threads) || !is_power_of_two(settings.columns, 1, 4) ||
      !is_power_of_two(settings.step, 2, 16) || patch > 32 ||
      !is_power_of_two(settings.run, 4, patch) || settings.ahead < 1 || settings.ahead > 8) {
    return Declined{"threads=, columns=, step=, run= or ahead= is out of range"};
  }
  return std::nullopt;
}

}  // namespace

FusedOffer offer_march(const Graph& graph, const Request& request) {
  if (spatial_axes(graph).size() > 2) {
    return offer_pillars(graph, request);
  }
  auto arranged =
      Pipeline::arrange(graph, {.most_axes = 2, .rows_first = request.knob("rows_first", 1) != 0});
  if (auto* declined = std::get_if<Declined>(&arranged)) {
    return *declined;
  }
  const Pipeline& pipeline = std::get<Pipeline>(arranged);
  const auto [left, right] = spoilt_columns(pipeline);
  const Settings settings{request.knob("threads", left + right > 24 ? 256 : 128),
                          request.knob("columns", 1), request.knob("step", 8),
                          request.knob("ahead", 2), request.knob("run", 8)};
  if (auto objection = objection_to(pipeline, settings)) {
    return *objection;
  }
  FusedOffer rim;
  if (std::ranges::any_of(pipeline.stages, folds)) {
    rim = offer_rim(pipeline, {request.root, request.target});
  }
  if (std::holds_alternative<Declined>(rim)) {
    return rim;
  }
  auto march = std::make_shared<March>(pipeline, settings, request, std::get<0>(rim));
  if (auto objection = march->objection()) {
    return *objection;
  }
  return march;
}

}  // namespace autogpu::fusion
