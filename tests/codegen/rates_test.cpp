// The kernels of polyphase products, and the identities that lead to them.
#include <fmt/format.h>

#include <cmath>

#include "compiler/front/load.hpp"
#include "tests/codegen/rig.hpp"

namespace autogpu::testing {
namespace {

struct Row {
  std::string x;  // its type and shape, in the sizes N and B
  std::string h;
  std::string call;
  std::vector<std::string> recipes;
};

void check_row(DeviceKind device, const Row& row, std::vector<Bindings> all_sizes) {
  for (Bindings& sizes : all_sizes) {
    std::erase_if(sizes, [&](const auto& size) {
      return (row.x + row.h).find(size.first) == std::string::npos;
    });
  }
  INFO(row.call, " of ", row.x, " and ", row.h);
  const Rig rig(device, fmt::format("input x: {}\n{}\noutput y = {}", row.x, row.h, row.call));
  for (const std::string& recipe : row.recipes) {
    for (const Bindings& sizes : all_sizes) {
      rig.check(parse_recipe(recipe), rig.arguments(sizes, DataPattern::not_finite));
    }
    rig.check(parse_recipe(recipe), rig.arguments(all_sizes.back()), 1);
  }
}

ON_EACH_DEVICE(along_one_axis, "upfirdn agrees with the reference along one axis") {
  const std::string tiles = "unrolled_phases";
  const std::string bands = "banded_phases";
  const std::vector<Row> rows{
      {"f32[N]", "setup h: f32[161]", "upfirdn(x, h, 1, 8)", {tiles + "@columns=4", bands}},
      {"f32[N]", "setup h: f32[3201]", "upfirdn(x, h, 160, 147)", {bands, "general"}},
      {"i16[B, N]", "setup h: f32[B, 25]", "upfirdn(x, h, 3, 2, border=symmetric)", {tiles}},
      {"u8[N, 3]", "input h: f32[7]", "upfirdn(x, h, 4, 6, axis=0, border=wrap)", {tiles, bands}},
      {"c64[N, B]", "setup h: f32[2]", "upfirdn(x, h, 3, 1, axis=0, border=2)", {tiles, bands}},
      {"f64[B, N]", "input h: f64[K]", "upfirdn(x, h, 2, 7)", {bands, "general"}},
  };
  for (const Row& row : rows) {
    const int longest = row.x.find('B') == std::string::npos ? 30011 : 2100;
    check_row(device, row,
              {{{"N", 1}, {"B", 1}, {"K", 1}},
               {{"N", 70}, {"B", 3}, {"K", 500}},
               {{"N", longest}, {"B", 12}, {"K", 29}}});
  }
}

ON_EACH_DEVICE(along_two_axes, "upfirdn agrees with the reference along two axes") {
  const std::vector<Row> rows{
      {"f32[B, N]",
       "setup h: f32[5, 5]",
       "upfirdn(x, h, 1, [2, 2], border=reflect101)",
       {"unrolled_phases"}},
      {"u8[B, N, 3]",
       "setup h: f32[4, 3]",
       "upfirdn(x, h, [3, 1], [2, 2], axes=[0, 1])",
       {"unrolled_phases", "general"}},
  };
  for (const Row& row : rows) {
    check_row(device, row,
              {{{"N", 1}, {"B", 2}}, {{"N", 77}, {"B", 35}}, {{"N", 800}, {"B", 140}}});
  }
}

// The model's choice for a large problem: for its region, then for the stages that this leaves.
std::string favourites(const std::string& expression) {
  const Program program = parse_program(
      "input x: f32[N]\ninput image: f32[H, W]\nsetup h: f32[41]\nsetup k: f32[5, 5]\n"
      "setup long: f32[8001]\noutput y = " +
      expression);
  const Bindings sizes{{"N", 1 << 24}, {"H", 4096}, {"W", 4096}};
  const auto best = [&](const Region& region) {
    return rank_variants(region, sizes, {}).front().algorithm;
  };
  const Region region = outermost(find_regions(program)).back();
  const Algorithm algorithm = best(region);
  std::string text = to_text(algorithm.derivation);
  if (region.is_pipeline()) {
    for (const Region& stage : stages_of(algorithm.results)) {
      text += "; " + to_text(best(stage).derivation);
    }
  }
  return text;
}

TEST_CASE("the model computes only what is kept, and multiplies no stuffed zeros") {
  const std::vector<std::pair<std::string, std::string>> choices{
      {"upfirdn(x, h, 3, 2)", "unrolled_phases"},
      {"upfirdn(x, long, 400, 1333)", "banded_phases"},
      {"upfirdn(x, long, 1, 2)", "full_rate+overlap_save"},
      {"downsample(conv(x, h), 8)", "decimate; unrolled_phases"},
      {"conv(image, k)[::2, ::2]", "decimate; unrolled_phases"},
      {"gaussian_blur(image, 3)[::8, ::8]", "decimate_early+decimate;"},
      {"resample_poly(x, 160, 147)", "decimate_phases; banded_phases"},
      {"conv(upsample(x, 4), h)", "interpolate+unrolled_phases"},
      {"conv(upsample(x, 3), h)[::2]", "decimate; interpolate_phases+unrolled_phases"},
      {"upfirdn(x, upsample(gaussian(100), 16), 1, 16)", "noble_down"},
      {"upfirdn(x, upsample(gaussian(100), 16), 16)", "noble_up"},
  };
  for (const auto& [expression, recipes] : choices) {
    const std::string chosen = favourites(expression);
    CHECK_MESSAGE(chosen.starts_with(recipes), expression, " runs by ", chosen);
  }
}

ON_EACH_DEVICE(stuffed_products, "a product of stuffed samples runs as a polyphase one") {
  check_row(device,
            {"u8[B, N]",
             "input h: f32[5, 4]",
             "conv(upsample(x, [2, 2]), h, border=reflect101)",
             {"interpolate+unrolled_phases"}},
            {{{"N", 2}, {"B", 2}}, {{"N", 150}, {"B", 45}}});
}

TEST_CASE("a product that sheds its stuffing fuses with nothing of other regions") {
  for (const std::string samples : {"smooth(x)", "iterate(smooth, smooth(x), times=2)"}) {
    const Program program = parse_program(
        "input x: f32[B, N]\ndef smooth(v) = corr(v, [1, 2, 3], axes=[1])\n"
        "output y = pyramid_expand(" +
        samples + ", axes=[1])");
    const Region last = stages_of(program.output_values()).back();
    const Bindings sizes{{"B", 20}, {"N", 50}};
    CHECK(applies(parse_recipe("interpolate"), last, sizes, {}));
    CHECK_FALSE(applies(parse_recipe("interpolate+march"), last, sizes, {}));
  }
}

double distance_from_one(const Tensor& y) {
  double distance = 0;
  for (std::int64_t i = 0; i < y.count(); ++i) {
    distance =
        std::isnan(y.get(i).real()) ? HUGE_VAL : std::max(distance, std::abs(y.get(i) - 1.0));
  }
  return distance;
}

ON_EACH_DEVICE(long_phases, "long sums of equal terms keep their bound at any rate") {
  for (const auto& [recipe, taps] :
       {std::pair{"unrolled_phases", 2045}, {"banded_phases", 30011}}) {
    const Rig rig(device, fmt::format("input x: f32[N]\nsetup h: f32[{}]\n"
                                      "output y = upfirdn(x, h, 1, 4, border=nearest)",
                                      taps));
    const Arguments arguments{{{"N", 9}},
                              {{"x", tensor_of(ElementType::f32, {9}, {1})},
                               {"h", tensor_of(ElementType::f32, {taps}, {1.0 / taps})}}};
    CHECK(distance_from_one(rig.run(parse_recipe(recipe), arguments).front()) < 1e-5);
  }
}

}  // namespace
}  // namespace autogpu::testing
