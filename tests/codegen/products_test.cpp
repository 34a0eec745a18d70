// Matrix products, and the searches that go through them.
#include <algorithm>
#include <tuple>

#include "compiler/front/load.hpp"
#include "tests/codegen/rig.hpp"

namespace autogpu::testing {
namespace {

using enum ElementType;

ON_EACH_DEVICE(products_in_tiles,
               "a batch of products is right in each variant, with its epilogue") {
  const Rig rig(device, R"(
      input a: f32[B, M, K]
      setup b: f32[N, K]
      setup bias: f32[N]
      output y = tanh(a @ transpose(b) + bias))");
  std::vector<Bindings> cases{{{"B", 2}, {"M", 67}, {"N", 35}, {"K", 41}}};
  if (device == DeviceKind::cuda) cases.push_back({{"B", 1}, {"M", 300}, {"N", 260}, {"K", 1500}});
  for (const Bindings& sizes : cases) {
    const Arguments arguments = rig.arguments(sizes, DataPattern::not_finite);
    for (const Variant& variant : rig.variants(arguments)) {
      rig.check({variant.algorithm.derivation}, arguments, sizes.at("B") - 1);
    }
  }
  CHECK(rig.plan(parse_recipe("tiles:64x64")).alternatives.front().run.size() == 1);
}

ON_EACH_DEVICE(products_of_types, "tiles take every type, and factors that are computed") {
  const Rig rig(device, R"(
      input a: c64[M, K]
      input n: i16[K, M]
      output z, i = conj(a) @ transpose(a), transpose(n) @ n)");
  rig.check(parse_recipe("tiles:32x32"), rig.arguments({{"M", 37}, {"K", 70}}));
}

ON_EACH_DEVICE(long_products, "a long product keeps its accuracy") {
  const Rig rig(device, "input a: f32[M, K]\ninput b: f32[K, M]\noutput y = a @ b");
  const std::int64_t side = 33;
  const std::int64_t length = device == DeviceKind::cuda ? 100'000 : 1600;
  // Equal terms make the roundings of a running sum, and of TF32, all fall one way.
  const Arguments arguments{{{"M", side}, {"K", length}},
                            {{"a", tensor_of(f32, {side, length}, {1.0004})},
                             {"b", tensor_of(f32, {length, side}, {0.1})}}};
  for (const char* recipe : {"tiles:32x32+share_terms", "tensor_tiles:64x64"}) {
    rig.check(parse_recipe(recipe), arguments);
  }
}

ON_EACH_DEVICE(screened_neighbours, "the screen keeps exactly the neighbours of the definition") {
  const Rig rig(device, R"(
      input points: f32[N, D]
      input queries: f32[Q, D]
      output closeness, nearest = topk(-sum((queries[:, None] - points)^2, axes=-1), 5))");
  const Bindings sizes = device == DeviceKind::cuda ? Bindings{{"N", 70'001}, {"Q", 999}, {"D", 75}}
                                                    : Bindings{{"N", 150}, {"Q", 9}, {"D", 13}};
  const Recipe screen =
      parse_recipe(device == DeviceKind::cuda ? "screen_distances" : "screen_distances@queries=32");
  rig.check({}, rig.arguments(sizes));
  for (const DataPattern pattern : {DataPattern::noise, DataPattern::offset, DataPattern::steps,
                                    DataPattern::flat, DataPattern::not_finite}) {
    INFO(name_of(pattern));
    const Arguments arguments = rig.arguments(sizes, pattern);
    CHECK(std::ranges::equal(rig.run(screen, arguments), rig.run({}, arguments), same_bits));
  }
}

ON_EACH_DEVICE(screened_products, "the screen finds the greatest product, where NaN wins") {
  const Rig rig(device, R"(
      input words: f64[N, D]
      input queries: f64[B, Q, D]
      output best = argmax(queries @ transpose(words), axes=-1))");
  const Bindings sizes{{"N", 140}, {"B", 2}, {"Q", 5}, {"D", 7}};
  for (const DataPattern pattern : {DataPattern::noise, DataPattern::not_finite}) {
    rig.check(parse_recipe("screen_products@queries=32"), rig.arguments(sizes, pattern));
  }
}

ON_EACH_DEVICE(expanded_table, "expanded distances are redone where they cancel") {
  const Rig rig(device, R"(
      input x: f32[N, D]
      output table = sum((x[:, None] - x[::2])^2, axes=-1))");
  rig.check(parse_recipe("expand_distances"),
            rig.arguments({{"N", 45}, {"D", 40}}, DataPattern::steps));
}

TEST_CASE("the model chooses the identities on products where they pay") {
  const std::string rows = "input a: f32[M, K]\ninput b: f32[N, K]\noutput y = ";
  const std::string table = "sum((a[:, None] - b)^2, axes=-1)";
  const std::vector<std::tuple<std::string, Bindings, std::string>> winners{
      {"a @ transpose(b)", {{"M", 4096}, {"N", 4096}, {"K", 4096}}, "tensor_tiles"},
      {"sum(a[:, None] * b, axes=-1)", {{"M", 4096}, {"N", 4096}, {"K", 4096}}, "tensor_tiles"},
      {"a @ transpose(b)", {{"M", 64}, {"N", 64}, {"K", 1 << 20}}, "share_terms"},
      {table, {{"M", 4096}, {"N", 4096}, {"K", 512}}, "expand_distances"},
      {"argmin(" + table + ", axes=1)",
       {{"M", 1 << 20}, {"N", 1024}, {"K", 128}},
       "screen_distances"},
      {"topk(a @ transpose(b), 9)[1]", {{"M", 1024}, {"N", 1 << 20}, {"K", 64}}, "screen_products"},
  };
  for (const auto& [expression, sizes, rule] : winners) {
    const Region region = find_regions(parse_program(rows + expression)).at(0);
    const Derivation best = rank_variants(region, sizes, {}).front().algorithm.derivation;
    INFO(expression, " by ", to_text(best));
    CHECK(std::ranges::count(best, rule, &Step::rule) == 1);
  }
}

}  // namespace
}  // namespace autogpu::testing
