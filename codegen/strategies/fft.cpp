// One pass of an FFT; after the last, the mending of what it spoiled.
#include "codegen/strategies/fft_kernel.hpp"
#include "codegen/strategies/strategies.hpp"
#include "codegen/strategies/window_loop.hpp"

namespace autogpu {
namespace {

class Fft final : public Group {
 public:
  Fft(const Request& request, FftPass pass, FftSchedule schedule)
      : root_(request.root),
        target_(request.target),
        pass_(std::move(pass)),
        schedule_(std::move(schedule)) {}

  [[nodiscard]] Knobs knobs() const override { return schedule_.knobs; }
  [[nodiscard]] std::vector<Knobs> other_knobs() const override {
    return FftSchedule::other_knobs(pass_);
  }
  [[nodiscard]] Size condition() const override { return condition_of(pass_); }
  [[nodiscard]] bool takes_epilogue() const override { return pass_.stitch.has_value(); }

  [[nodiscard]] std::vector<Use> uses() const override {
    std::vector<Use> uses = uses_of(pass_, schedule_);
    if (pass_.source) {
      uses.front().access = Access::once;
    }
    if (pass_.stitch) {
      std::ranges::copy(uses_of_mend(root_), std::back_inserter(uses));
    }
    return uses;
  }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    Work work = work_of(pass_, schedule_, sizes);
    work.launches += pass_.stitch ? 1 : 0;
    return work;
  }

  void lower(Lowering& lowering) const override {
    const bool in_place = !pass_.source && !pass_.stitch;
    const int results = lowering.result(in_place ? std::optional(pass_.input) : std::nullopt);
    FftKernel fft(pass_, schedule_, target_, lowering, results);
    fft.kernel().include(in_place ? "fft.cuh" : "tiles.cuh");
    if (!pass_.stitch) {
      fft.kernel().launch("fft", fft.fields(), fft.geometry());
      return;
    }
    const Shape grid = pass_.grid();
    const int spoiled = lowering.scratch("spoiled", ElementType::boolean, product(grid));
    fft.kernel().writes(spoiled, "spoiled");
    fft.add("spoiled_at", fft.kernel().text(item_offset(grid, fft.tile(), grid)));
    fft.kernel().launch("fft", fft.fields(), fft.geometry());
    lower_mend(root_, spoiled, target_, lowering);
  }

 private:
  Value root_;
  Target target_;
  FftPass pass_;
  FftSchedule schedule_;
};

}  // namespace

Offer offer_fft(const Request& request) {
  const bool mends = request.root.is("mend");
  auto match = FftPass::match(mends ? request.root.operand(0) : request.root);
  if (auto* declined = std::get_if<Declined>(&match)) {
    return *declined;
  }
  auto& pass = std::get<FftPass>(match);
  if (mends != pass.stitch.has_value() || pass.input.is("centre")) {
    return Declined{"what is stitched must be mended, and its tiles not centred"};
  }
  if (pass.stores_spectra()) {
    return Declined{"whole spectra are stored only in the order of the pass that reads them"};
  }
  auto schedule = FftSchedule::choose(pass, request);
  if (auto* declined = std::get_if<Declined>(&schedule)) {
    return *declined;
  }
  return std::make_unique<Fft>(request, std::move(pass),
                               std::get<FftSchedule>(std::move(schedule)));
}

// The shape of the arrangement tells the reader's layout, which the writer must have too.
Offer offer_arranged_spectra(const Request& request) {
  const Value& spectra = request.root.operand(0).operand(0);
  if (!spectra.is("spectrum") || !spectra.operand(0).is("tiles")) {
    return offer_elementwise(request);
  }
  const FftPass pass = std::get<FftPass>(FftPass::match(spectra));
  const Shape& shape = request.root.shape();
  const auto points = static_cast<int>(evaluate({shape.end()[-4] * shape.end()[-3] * 2}, {})[0]);
  for (int cut = 0;; ++cut) {
    auto offer =
        FftSchedule::choose(pass, {spectra, request.target, {{"points", points}, {"cut", cut}}});
    if (auto* declined = std::get_if<Declined>(&offer)) {
      return *declined;
    }
    auto& schedule = std::get<FftSchedule>(offer);
    if (arranged(spectra, pass, schedule.layout) == request.root) {
      return std::make_unique<Fft>(request, pass, std::move(schedule));
    }
  }
}

}  // namespace autogpu
