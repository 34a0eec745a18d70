// Whole programs, from their text to generated code that agrees with the reference.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "codegen/variants.hpp"
#include "compiler/evaluate/evaluate.hpp"
#include "compiler/front/load.hpp"
#include "tests/emit/built_code.hpp"

namespace autogpu::testing {
namespace {

constexpr const char* filter_text = R"(
input image: f32[H, W]
input gain: f32
setup kernel: f32[KH, KW]
output out = gain * conv(image, kernel, border=symmetric)
)";

// The first variant of each family, for a window of 5 by 8; then the general strategy, for any.
Plan filter_plan(const std::vector<std::string>& families) {
  const Program program = parse_program(filter_text, "filter.dsp");
  const Program windowed = specialise(program, {{"KH", 5}, {"KW", 8}});
  const Region region = find_regions(windowed).at(0);
  const std::vector<Variant> variants =
      list_variants(region, {{"H", 512}, {"W", 512}, {"KH", 5}, {"KW", 8}}, {});
  const Size window = both(equal(Size::symbol("KH"), 5), equal(Size::symbol("KW"), 8));
  std::vector<Scenario> scenarios;
  for (const std::string& family : families) {
    const auto variant = std::ranges::find(variants, family,
                                           [](const Variant& one) { return one.algorithm.family; });
    REQUIRE_MESSAGE(variant != variants.end(), family);
    // The FFT is left the taller images.
    const Size suits = family == "direct" ? less(Size::symbol("H"), 50) : Size(1);
    scenarios.push_back(
        {windowed, {{region, {variant->algorithm.derivation}}}, both(window, suits)});
  }
  scenarios.push_back({program});
  return make_plan(program, scenarios, {});
}

// In [0, 1).
Tensor noise(const Extents& shape) {
  std::minstd_rand random(element_count(shape));
  Tensor tensor(ElementType::f32, shape);
  for (int i = 0; i < tensor.count(); ++i) tensor.set(i, random() % 1000 / 1000.0);
  return tensor;
}

void check_filter(const BuiltCode& code, const Program& program, const Tensor& image,
                  const Tensor& kernel) {
  const Sizes<4> sizes{image.shape()[0], image.shape()[1], kernel.shape()[0], kernel.shape()[1]};
  void* plan = nullptr;
  REQUIRE(code.message(code.call("create", &plan, sizes, kernel.bytes().data())) == "no error");
  const Memory input = code.upload(image);
  const Memory output = code.upload(image);
  CHECK(code.call("run", plan, input.get(), 0.5F, output.get(), nullptr) == 0);
  const Tensor result = code.download(output, ElementType::f32, image.shape());
  code.call<void>("destroy", plan);

  Tensor gain(ElementType::f32, {});
  gain.set(0, 0.5);
  const Arguments arguments{{{"H", sizes[0]}, {"W", sizes[1]}, {"KH", sizes[2]}, {"KW", sizes[3]}},
                            {{"image", image}, {"gain", gain}, {"kernel", kernel}}};
  const Tensor expected = evaluate(program.output_values(), arguments).at(0);
  double weight = 0;
  for (int i = 0; i < kernel.count(); ++i) weight += std::abs(kernel.get(i));
  int wrong = 0;
  for (int i = 0; i < result.count(); ++i) {
    wrong += std::abs(result.get(i) - expected.get(i)) <= 0.5 * 1e-5 * weight ? 0 : 1;
  }
  CHECK_MESSAGE(wrong == 0, sizes[0], "x", sizes[1], " by ", sizes[2], "x", sizes[3]);
}

void check_families(DeviceKind kind) {
  const Plan plan = filter_plan({"separable", "direct", "tile-fft"});
  const BuiltCode code(kind, emit(plan), "filter");
  Tensor box(ElementType::f32, {5, 8});
  for (int i = 0; i < box.count(); ++i) box.set(i, 1);
  for (const Extents& shape : {Extents{1, 1}, {37, 53}, {70, 132}}) {
    for (const Tensor& kernel : {box, noise({5, 8}), noise({3, 2})}) {
      check_filter(code, plan.program, noise(shape), kernel);
    }
  }
}

TEST_CASE("generated code agrees with the reference at open sizes") {
  check_families(DeviceKind::emulator);
}

TEST_CASE("on a GPU, generated code agrees with the reference" *
          doctest::skip(cuda_device_count() == 0)) {
  check_families(DeviceKind::cuda);
}

TEST_CASE("generated code transforms a length that is left open") {
  const Program program = parse_program("input x: f32[N]\noutput y = abs(fft(x))", "bins.dsp");
  const BuiltCode code(DeviceKind::emulator, emit(make_plan(program, {{program}}, {})), "bins");
  for (const std::int64_t length : {1, 8, 4099}) {
    const Tensor x = noise({length});
    void* plan = nullptr;
    REQUIRE(code.call("create", &plan, Sizes<1>{length}) == 0);
    const Memory input = code.upload(x);
    const Memory output = code.upload(x);
    CHECK(code.call("run", plan, input.get(), output.get(), nullptr) == 0);
    const Tensor y = code.download(output, ElementType::f32, {length});
    code.call<void>("destroy", plan);

    const Tensor expected = evaluate(program.output_values(), {{{"N", length}}, {{"x", x}}}).at(0);
    const double bound = 1e-5 * expected.get(0).real();
    int wrong = 0;
    for (int i = 0; i < length; ++i) wrong += std::abs(y.get(i) - expected.get(i)) <= bound ? 0 : 1;
    CHECK_MESSAGE(wrong == 0, length);
  }
}

TEST_CASE("generated code repeats its launches as often as an input says") {
  const Program program = parse_program(R"(
      input x: f32[N]
      input rounds: i32
      def shifted(y) = y[::-1] * 2 + x
      output y = iterate(shifted, x, times=rounds))",
                                        "repeated.dsp");
  const BuiltCode code(DeviceKind::emulator, emit(make_plan(program, {{program}}, {})), "repeated");
  const Tensor x = noise({300});
  void* plan = nullptr;
  REQUIRE(code.call("create", &plan, Sizes<1>{300}) == 0);
  const Memory input = code.upload(x);
  const Memory output = code.upload(x);
  for (const int rounds : {3, 0, 4}) {
    CHECK(code.call("run", plan, input.get(), rounds, output.get(), nullptr) == 0);
    Tensor count(ElementType::i32, {});
    count.set(0, rounds);
    const Arguments arguments{{{"N", 300}}, {{"x", x}, {"rounds", count}}};
    const Tensor expected = evaluate(program.output_values(), arguments, Precision::declared).at(0);
    CHECK(std::ranges::equal(code.download(output, ElementType::f32, {300}).bytes(),
                             expected.bytes()));
  }
  CHECK(code.call("run", plan, input.get(), -1, output.get(), nullptr) != 0);
  code.call<void>("destroy", plan);
}

}  // namespace
}  // namespace autogpu::testing
