// shifted_sum with a patch of outputs in each thread's registers; see templates/device/direct.cuh.
#include "codegen/roofline.hpp"
#include "codegen/strategies/patch.hpp"
#include "codegen/strategies/strategies.hpp"

namespace autogpu {
namespace {

class Direct final : public Group {
 public:
  explicit Direct(Patch patch) : patch_(std::move(patch)) {}

  [[nodiscard]] Knobs knobs() const override {
    return {{"columns", patch_.columns},
            {"rows", patch_.rows},
            {"planes", patch_.planes},
            {"threads", patch_.threads},
            {"lanes", patch_.lanes}};
  }

  [[nodiscard]] std::vector<Knobs> other_knobs() const override {
    std::vector<Knobs> settings;
    if (patch_.height > 1) {
      settings.push_back({{"columns", patch_.pack}, {"rows", 8}, {"lanes", 128}});
    }
    for (const Knobs& block :
         {Knobs{}, Knobs{{"threads", 256}, {"lanes", patch_.roles.rows ? 64 : 32}}}) {
      for (const int rows : patch_.height == 1 ? std::vector{1} : std::vector{4, 2, 8}) {
        for (const int packs : patch_.height == 1 ? std::vector{1, 2, 4} : std::vector{1, 2}) {
          settings.push_back(block);
          settings.back().insert({{"rows", rows}, {"columns", packs * patch_.pack}});
        }
      }
    }
    return settings;
  }

  [[nodiscard]] std::vector<Use> uses() const override { return patch_.uses(); }
  [[nodiscard]] Size condition() const override { return patch_.condition(); }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    const int taps = patch_.depth * patch_.height * patch_.width;
    const std::int64_t width = patch_.product.shape().back().evaluate(sizes);
    const double each = (is_complex(patch_.product.element()) ? 4 * taps : taps) +
                        (patch_.roles.rows ? cost_of_alignment(width, patch_.pack) : 0);
    return patch_.work(sizes, each * patch_.planes * patch_.rows * patch_.columns);
  }

  void lower(Lowering& lowering) const override {
    KernelBuilder kernel(lowering);
    kernel.include("direct.cuh");
    Fields fields;
    Shape block;
    const Geometry geometry = patch_.describe(kernel, fields, block);
    kernel.launch("direct", fields, geometry);
  }

 private:
  Patch patch_;
};

}  // namespace

Offer offer_direct(const Request& request) {
  auto match = Patch::match(request.root);
  if (auto* declined = std::get_if<Declined>(&match)) {
    return *declined;
  }
  // A larger patch loads less for each product, but leaves fewer threads to hide the loads.
  auto& patch = std::get<Patch>(match);
  const int plane = patch.height * patch.width;
  patch.columns = request.knob("columns", (patch.width > 5 && plane <= 256 ? 2 : 1) * patch.pack);
  const bool is_small_cube =
      patch.depth > 1 && patch.depth * plane <= 32 &&
      request.root.shape()[patch.roles.planes.value()].constant().value_or(4) >= 4;
  const int tall = patch.depth > 1 && patch.columns == patch.pack ? 8 : 4;  // planes share no rows
  const int rows = patch.height == 1 || plane > 256 ? 1 : plane > 64 || is_small_cube ? 2 : tall;
  patch.rows = request.knob("rows", rows);
  const bool stacks = is_small_cube && patch.rows * patch.columns <= 4 * patch.pack;
  patch.planes = request.knob("planes", stacks ? 4 : 1);
  patch.threads = request.knob("threads", patch.threads);
  patch.lanes = request.knob("lanes", patch.lanes);
  if (auto objection = patch.objection()) {
    return *objection;
  }
  return std::make_unique<Direct>(std::move(patch));
}

}  // namespace autogpu
