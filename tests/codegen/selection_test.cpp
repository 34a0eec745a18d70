// The kernels that select, against the reference.
#include "tests/codegen/rig.hpp"

namespace autogpu::testing {
namespace {

ON_EACH_DEVICE(top_of_lines, "topk of short and long lines, for any count") {
  const Rig rig(device, R"(
      input x: f32[R, N]
      input n: i16[N, R]
      setup k: f32[K]
      output a, b = topk(x, K)
      output c, d = topk(n // 16, 1, axes=0))");
  std::vector<Extents> cases{{1, 1, 1},    {37, 7, 7},    {5, 64, 3},   {3, 65, 65},
                             {2, 4500, 9}, {1, 700, 240}, {1, 530, 241}};
  if (device == DeviceKind::cuda) {
    cases.insert(cases.end(), {{1, 9'000'001, 32}, {1, 600'000, 600'000}, {5000, 1000, 50}});
  }
  for (int i = 0; i < cases.size(); ++i) {
    const Bindings sizes{{"R", cases[i][0]}, {"N", cases[i][1]}, {"K", cases[i][2]}};
    INFO("case ", i);
    rig.check({}, rig.arguments(sizes, i % 3 == 2 ? DataPattern::flat : DataPattern::not_finite));
  }
}

ON_EACH_DEVICE(top_of_work, "topk takes in the pointwise work around it") {
  const Rig rig(device, R"(
      input x: f64[2, 300]
      let values, indices = topk(-abs(x - 0.1), 5)
      output nearest, places = -values, indices)");
  CHECK(rig.plan({}).alternatives.front().run.size() == 2);
  rig.check({}, rig.arguments({}, DataPattern::not_finite));
}

}  // namespace
}  // namespace autogpu::testing
