// Runs the host code of a plan that is written by hand.
#include <limits>

#include "tests/emit/built_code.hpp"
#include "tests/emit/mock_runtime.hpp"
#include "tests/runtime/sample_plan.hpp"
#include "tests/runtime/support.hpp"

namespace autogpu::testing {
namespace {

const std::array<float, 2> rising{1, 2};

const BuiltCode& sample() {
  static const BuiltCode code(DeviceKind::emulator, emit(sample_plan()), "sample");
  return code;
}

struct FreshRuntime {
  FreshRuntime() { runtime = {}; }
  ~FreshRuntime() { CHECK(runtime.allocations.empty()); }

  int create(std::int64_t n, const float* taps = rising.data()) {
    return sample().call("create", &plan, Sizes<1>{n}, taps);
  }
  std::string run(const void* x, void* y, void* tag, void* stream = nullptr) const {
    return sample().message(sample().call("run", plan, x, 1.0F, y, tag, stream));
  }
  void destroy() const { sample().call<void>("destroy", plan); }

  MockRuntime& runtime = mock_runtime();
  void* plan = nullptr;
};

void check_alternative(const BuiltCode& code, int n, float first_tap, int alternative) {
  std::vector<float> x(n);
  std::vector<float> y(n);
  for (int i = 0; i < n; ++i) {
    x[i] = i;
    y[n - 1 - i] = 3 * (2 * first_tap + 10) * i + 24;
  }
  void* plan = nullptr;
  std::array<float, 2> taps{first_tap, 2};
  REQUIRE(code.call("create", &plan, Sizes<1>{n}, taps.data()) == 0);
  taps = {};
  const Memory input = code.upload(floats(x));
  const Memory output = code.upload(floats(x));
  const Memory tag = code.upload(floats({-1}));
  CHECK(code.call("run", plan, input.get(), 3.0F, output.get(), tag.get(), nullptr) == 0);
  CHECK(numbers_in(code.download(output, ElementType::f32, {n})) == y);
  CHECK(code.download(tag, ElementType::f32, {}).get(0).real() == alternative);
  code.call<void>("destroy", plan);
}

void check_alternatives(const BuiltCode& code) {
  check_alternative(code, 1, 1, 1);
  check_alternative(code, 99, 1, 1);
  check_alternative(code, 100, 1, 2);
  check_alternative(code, 5, -1, 2);
}

TEST_CASE_FIXTURE(FreshRuntime, "the first alternative that applies is taken") {
  check_alternatives(sample());
}

TEST_CASE("on a GPU, the first alternative that applies is taken" *
          doctest::skip(cuda_device_count() == 0)) {
  check_alternatives(BuiltCode(DeviceKind::cuda, emit(sample_plan()), "sample"));
}

TEST_CASE_FIXTURE(FreshRuntime, "create does all but launch, and a run does nothing else") {
  REQUIRE(create(2) == 0);
  CHECK_FALSE(runtime.busy);
  CHECK(runtime.allocations.size() == 1);
  runtime.calls = runtime.launches = 0;
  std::array<float, 5> memory{1, 2};
  CHECK(run(&memory[0], &memory[2], &memory[4], &memory) == "no error");
  CHECK(memory == std::array<float, 5>{1, 2, 48, 36, 1});
  CHECK(runtime.calls == 2);
  CHECK(runtime.launches == 2);
  CHECK(runtime.last_stream == static_cast<void*>(&memory));
  destroy();
}

TEST_CASE_FIXTURE(FreshRuntime, "output shapes are given") {
  REQUIRE(create(7) == 0);
  Sizes<6> shape{};
  CHECK(sample().call("output_shape", plan, 0, shape.data()) == 1);
  CHECK(shape[0] == 7);
  CHECK(sample().call("output_shape", plan, 1, shape.data()) == 0);
  CHECK(sample().call("output_shape", plan, 2, shape.data()) == -1);
  CHECK(sample().call("output_shape", plan, 0, nullptr) == -1);
  destroy();
}

TEST_CASE_FIXTURE(FreshRuntime, "bad sizes and setups are refused, and leave no plan") {
  const auto refusal = [&](std::int64_t n, const float* taps = rising.data()) {
    plan = this;
    std::string message = sample().message(create(n, taps));
    CHECK(plan == nullptr);
    return message;
  };
  CHECK(refusal(0) == "a size is under 1");
  CHECK(refusal(std::numeric_limits<std::int64_t>::min()) == "a size is under 1");
  CHECK(refusal(13) == "N is unlucky");
  CHECK(refusal(1, nullptr) == "an argument is null");
  CHECK(refusal(1 << 30) == "out of memory");
  CHECK(runtime.last_error == cudaSuccess);
  for (const int bits : {36, 61, 62})
    CHECK(refusal(std::int64_t{1} << bits).starts_with("the sizes are too large"));
  CHECK(sample().call("create", nullptr, Sizes<1>{1}, rising.data()) == 1);
  CHECK(sample().message(99) == "unknown status");
  destroy();
}

TEST_CASE_FIXTURE(FreshRuntime, "null, misaligned and overlapping pointers are refused") {
  std::array<float, 6> memory{};
  float* at = memory.data();
  CHECK(run(at + 1, at + 3, at) == "an argument is null");
  REQUIRE(create(2) == 0);
  CHECK(run(nullptr, at + 3, at) == "an argument is null");
  CHECK(run(at + 1, at + 3, nullptr) == "an argument is null");
  CHECK(run(at + 1, reinterpret_cast<char*>(at + 3) + 2, at) ==
        "a pointer is not aligned to its elements");
  CHECK(run(at + 1, at + 2, at) == "an output overlaps another array");
  CHECK(run(at + 1, at, at + 5) == "an output overlaps another array");
  CHECK(run(at + 1, at + 3, at + 4) == "an output overlaps another array");
  destroy();
}

TEST_CASE_FIXTURE(FreshRuntime, "nothing leaks, whichever CUDA call fails") {
  REQUIRE(create(2) == 0);
  const int calls = runtime.calls;
  destroy();
  for (int failing = 1; failing <= calls; ++failing) {
    runtime = {.failing_call = failing};
    CHECK(sample().message(create(2)) == "a CUDA error");
    CHECK(runtime.allocations.empty());
  }
}

TEST_CASE_FIXTURE(FreshRuntime, "a fixed size must be the same, or 0") {
  const BuiltCode code(DeviceKind::emulator, emit(sample_plan(), {{"N", 100}}), "sample");
  check_alternative(code, 100, 1, 2);
  CHECK(code.message(code.call("create", &plan, Sizes<1>{99}, rising.data())) ==
        "a size differs from its compiled-in value; N must be 100");
  REQUIRE(code.call("create", &plan, Sizes<1>{0}, rising.data()) == 0);
  Sizes<6> shape{};
  code.call("output_shape", plan, 0, shape.data());
  CHECK(shape[0] == 100);
  code.call<void>("destroy", plan);
  check_error(Fault::data, "no size named M", [] { emit(sample_plan(), {{"M", 1}}); });
  check_error(Fault::data, "N is unlucky", [] { emit(sample_plan(), {{"N", 13}}); });
}

}  // namespace
}  // namespace autogpu::testing
