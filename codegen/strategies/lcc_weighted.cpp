// weighted_coefficients, its three correlations and its mending in one kernel; see
// templates/device/lcc_weighted.cuh.
#include <algorithm>

#include "codegen/strategies/lcc_pass.hpp"
#include "codegen/strategies/strategies.hpp"
#include "codegen/strategies/window.hpp"
#include "compiler/ir/build.hpp"

namespace autogpu {
namespace {

class LccWeighted final : public Group {
 public:
  LccWeighted(Request request, Value coefficients, FftPass numerator, FftPass mean,
              FftSchedule schedule)
      : request_(std::move(request)),
        coefficients_(std::move(coefficients)),
        numerator_(std::move(numerator)),
        mean_(std::move(mean)),
        schedule_(std::move(schedule)) {}

  [[nodiscard]] Knobs knobs() const override { return schedule_.knobs; }
  [[nodiscard]] std::vector<Knobs> other_knobs() const override {
    return {{{"more_blocks", -1}}, {{"points", 32}}, {{"cut", 1}}, {{"twiddles", 64}}};
  }
  [[nodiscard]] Size condition() const override { return condition_of(numerator_); }

  [[nodiscard]] std::vector<Use> uses() const override {
    std::vector<Use> uses = uses_of_pearson(request_.root);
    std::ranges::copy(uses_of(numerator_, schedule_), std::back_inserter(uses));
    std::ranges::copy(uses_of(mean_, schedule_), std::back_inserter(uses));
    return uses;
  }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    Work work = work_of(numerator_, schedule_, sizes);
    work.instructions *= 3;
    return work;
  }

  void lower(Lowering& lowering) const override {
    FftKernel fft(numerator_, schedule_, request_.target, lowering, lowering.result());
    KernelBuilder& kernel = fft.kernel();
    kernel.include("lcc_weighted.cuh");
    kernel.reads(arranged_response(mean_, schedule_.layout), "weights");
    const Size item = item_offset(mean_.response.value().shape(), fft.tile(), mean_.grid());
    fft.add("weights", kernel.advanced("weights", item));
    fft.add("scratch", 2 * schedule_.layout.shared_points());
    fft.add("digits_trusted", coefficients_.integer("digits"));
    describe_redo_by_definition(request_.root, fft);
    kernel.launch("lcc_weighted", fft.fields(), fft.geometry());
  }

 private:
  Request request_;
  Value coefficients_;
  FftPass numerator_;
  FftPass mean_;
  FftSchedule schedule_;
};

// Whether the third correlation is the second's, of the squares.
bool squares_the_same(const Value& squares, const FftPass& mean) {
  const Value product = mean.output.operand(0);
  const Value bins =
      product.operand(0).with_operands({ir::make("multiply", {mean.input, mean.input})});
  const Value sums = mean.output.with_operands({product.with_operands({bins, product.operand(1)})});
  return squares == mean.stitch.value().with_operands({sums});
}

}  // namespace

Offer offer_lcc_weighted(const Request& request) {
  const Value& guess = request.root.operand(0);
  const Value& coefficients = guess.is("cast") ? guess.operand(0) : guess;
  const auto first = match_centred_pass(coefficients.operand(0), request.root.operand(1));
  const auto second = match_centred_pass(coefficients.operand(2), request.root.operand(1));
  const auto* numerator = std::get_if<FftPass>(&first);
  const auto* mean = std::get_if<FftPass>(&second);
  if (numerator == nullptr || mean == nullptr || numerator->input != mean->input ||
      !squares_the_same(coefficients.operand(3), *mean)) {
    return Declined{"the moments are not one pass each over the same centred tiles"};
  }
  const auto kept = static_cast<int>(product(coefficients.sizes("step")).constant().value());
  auto schedule = FftSchedule::choose(*numerator, request,
                                      (partial_totals + kept) * bytes_of(ElementType::f64));
  if (auto* declined = std::get_if<Declined>(&schedule)) {
    return *declined;
  }
  return std::make_unique<LccWeighted>(request, coefficients, *numerator, *mean,
                                       std::get<FftSchedule>(std::move(schedule)));
}

}  // namespace autogpu
