// The kernels of the window operators, against the reference.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/front/load.hpp"
#include "tests/codegen/rig.hpp"

namespace autogpu::testing {
namespace {

struct WindowCase {
  std::string type;
  std::string call;  // on x, which has the axes H and W, or D, H and W
  std::string recipe;
  std::vector<Extents> shapes;
};

// K is an open window, which is the last number of each shape.
void check_cases(DeviceKind device, const std::vector<WindowCase>& cases) {
  for (const auto& [type, call, recipe, shapes] : cases) {
    std::vector<std::string> names{"D", "H", "W", "K"};
    names.erase(names.begin(), names.end() - std::ssize(shapes[0]));
    const Rig rig(device, fmt::format("input x: {}[{}]\nsetup k: f32[K]\noutput y = {}", type,
                                      fmt::join(names.begin(), names.end() - 1, ", "), call));
    for (int i = 0; i < shapes.size(); ++i) {
      INFO(type, " ", call, " by ", recipe, " on ", fmt::format("{}", shapes[i]));
      Bindings sizes;
      for (int axis = 0; axis < names.size(); ++axis) sizes[names[axis]] = shapes[i][axis];
      const DataPattern pattern = i % 2 == 0 ? DataPattern::not_finite : DataPattern::flat;
      rig.check(parse_recipe(recipe), rig.arguments(sizes, pattern), i % 2);
    }
  }
}

ON_EACH_DEVICE(general_windows, "windows from the definition") {
  const Rig rig(device, R"(
      input x: f32[H, W]
      input n: i16[H, W]
      setup k: c64[K]
      output a, b = window_mean(x, [3, K]), window_max(x, K, border=symmetric)
      output c, d = window_median(x, [K, 4], mode=full), window_median(n, K, border=wrap)
      output e, f = window_sum(n, 3, axes=0, anchor=2), window_min(n > 3, 2)
      output g, h = window_sum(k, 200, border=1j), window_median(f64(x), [2]))");
  rig.check({}, rig.arguments({{"H", 9}, {"W", 14}, {"K", 5}}, DataPattern::not_finite));
  rig.check({}, rig.arguments({{"H", 1}, {"W", 3}, {"K", 8}}));
}

const std::vector<Extents> open_window_sizes{{70, 93, 17}, {1, 1, 1}, {40, 300, 56}, {3, 70, 8}};
const std::vector<Extents> image_sizes{{40, 300, 1}, {37, 520, 1}, {1, 1, 1}, {2, 131, 1}};
const std::string network = "median_network";

ON_EACH_DEVICE(van_herk, "windows by prefixes and suffixes") {
  const std::vector<Extents> open{{70, 93, 17}, {1, 1, 1}, {5, 300, 64}, {9, 3, 200}};
  check_cases(device,
              {{"f32", "window_mean(x, K)", "van_herk@threads=64", open},
               {"u8", "window_max(x, K, border=wrap)", "van_herk@items=2,threads=32", open},
               {"c128", "window_sum(x, K, mode=full)", "van_herk", {{9000, 2500}, {300, 4000}}},
               {"f32", "window_min(x, [4, 31], axes=[0, 1])", "van_herk", {{9, 70, 3, 1}}}});
}

TEST_CASE("windows of other types by prefixes and suffixes, on a GPU" *
          doctest::skip(cuda_device_count() == 0)) {
  check_cases(
      DeviceKind::cuda,
      {{"i32", "window_sum(x, [K, 3], border=-2)", "van_herk", open_window_sizes},
       {"f64", "window_min(x, K, anchor=0, border=reflect101)", "van_herk", open_window_sizes},
       {"bool", "window_max(x, K)", "van_herk", open_window_sizes}});
}

TEST_CASE("windows of a million samples, split windows and boxes, on a GPU" *
          doctest::skip(cuda_device_count() == 0)) {
  check_cases(DeviceKind::cuda,
              {{"f32", "window_sum(x, K)", "van_herk", {{3'000'000, 1'000'000}, {99'999, 40}}},
               {"f32", "window_max(x, [3, K])", "split_window", open_window_sizes},
               {"f32", "conv(x, ones([7, 9]) / 63)", "box+van_herk", image_sizes}});
}

ON_EACH_DEVICE(long_window_sums, "long window sums of equal samples keep their bound") {
  const Rig rig(device, "input x: f32[N]\noutput y = window_sum(x, 70000, mode=valid)");
  const Tensor x = tensor_of(ElementType::f32, {70010}, std::vector(70010, std::complex(0.1)));
  rig.check(parse_recipe("van_herk@items=1,threads=32"), {{{"N", x.count()}}, {{"x", x}}});
  rig.check({}, {{{"N", x.count()}}, {{"x", x}}});
}

ON_EACH_DEVICE(networks, "medians by networks") {
  check_cases(
      device,
      {{"f32", "window_median(x, 3, border=nearest)", network, image_sizes},
       {"f32", "window_median(x, [4, 5], mode=full)", network + "@rows=4,columns=2", image_sizes},
       {"u8", "window_median(x, 3, axes=[0, 1])", network + "+by_channel", {{20, 270, 3, 1}}},
       {"f64", "window_median(x, [2, 3, 2])", network + "@lanes=8", {{3, 70, 70, 1}}},
       {"f32", "window_median(u8(999 * x), [5, 2])", network, {{37, 52, 1}, {9, 30, 1}}},
       {"i16", "window_median(x, 9, border=5, anchor=1)", network, {{1200, 1}, {4, 1}}}});
}

TEST_CASE("medians by larger networks, on a GPU" * doctest::skip(cuda_device_count() == 0)) {
  check_cases(DeviceKind::cuda,
              {{"f32", "window_median(x, 5, border=symmetric)", network, image_sizes},
               {"f32", "window_median(x, 9)", network, image_sizes}});
}

TEST_CASE("medians of other types by networks, on a GPU" *
          doctest::skip(cuda_device_count() == 0)) {
  check_cases(DeviceKind::cuda,
              {{"f16", "window_median(x, [7, 2], border=wrap)", network, image_sizes},
               {"u32", "window_median(x, 11, axes=0, border=zero)", network, image_sizes},
               {"bool", "window_median(x, [31])", network, image_sizes},
               {"i64", "window_median(x, 4, mode=valid)", network, {{40, 300, 1}, {4, 4, 1}}}});
}

ON_EACH_DEVICE(ranks, "medians by ranks") {
  check_cases(
      device,
      {{"f32",
        "window_median(x, K)",
        "median_ranks:64x64@threads=64",
        {{70, 93, 17}, {20, 30, 56}, {1, 1, 1}}},
       {"i16", "window_median(x, [K], border=symmetric)", "median_ranks:2048", {{2, 3000, 300}}},
       {"f64",
        "window_median(x, [4, 3, 6], mode=full)",
        "median_ranks:16x16x16",
        {{14, 9, 20, 1}}}});
}

TEST_CASE("medians by ranks in large tiles, on a GPU" * doctest::skip(cuda_device_count() == 0)) {
  check_cases(
      DeviceKind::cuda,
      {{"f32", "2 * window_median(x, K, border=wrap)", "median_ranks:64x128", open_window_sizes},
       {"u32", "window_median(x, K, axes=0)", "median_ranks:8192", {{20'000, 2, 4001}}}});
}

TEST_CASE("the model expects rows of an odd width to slow what loads them in packs") {
  const Program program =
      parse_program("input x: f32[H, W]\nsetup k: f32[7, 7]\noutput y = conv(x, k)");
  const auto slowing = [&](const std::string& id) {
    const auto estimate = [&](std::int64_t width) {
      for (const Variant& variant :
           rank_variants(find_regions(program).at(0), {{"H", 8000}, {"W", width}}, {})) {
        if (to_text(variant.algorithm.derivation) == id) return variant.estimated_ms;
      }
      return 0.0;
    };
    return estimate(8001) / estimate(8004);
  };
  for (const char* id : {"direct", "tile", "separable+march"})
    CHECK_MESSAGE(slowing(id) > 1.05, id);
  CHECK(slowing("overlap_save:32x64") == doctest::Approx(1).epsilon(0.01));
}

TEST_CASE("the model chooses a fast algorithm for each kind of window") {
  const std::vector<std::pair<std::string, std::string>> choices{
      {"window_median(image, 9)", "median_network"},
      {"window_median(colour, 5, axes=[0, 1])", "median_network+by_channel"},
      {"window_median(image, 31)", "median_ranks"},
      {"window_median(image, K)", "median_ranks"},
      {"window_max(image, 15)", "split_window"},
      {"window_sum(image, 501)", "van_herk"},
      {"window_min(image, K)", "van_herk"},
      {"conv(image, ones([301, 301]))", "box+van_herk"}};
  const Bindings sizes{{"H", 4096}, {"W", 4096}, {"C", 3}, {"K", 25}};
  for (const auto& [call, rules] : choices) {
    const Program program = parse_program(
        "input image: f32[H, W]\ninput colour: u8[H, W, C]\nsetup k: f32[K]\noutput y = " + call);
    const std::string chosen =
        to_text(rank_variants(find_regions(program).at(0), sizes, {}).at(0).algorithm.derivation);
    CHECK_MESSAGE(chosen.starts_with(rules), call, " gets ", chosen);
  }
}

}  // namespace
}  // namespace autogpu::testing
