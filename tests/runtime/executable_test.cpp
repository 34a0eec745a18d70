#include "runtime/executable.hpp"

#include <array>
#include <thread>

#include "runtime/scratch.hpp"
#include "tests/runtime/sample_plan.hpp"
#include "tests/runtime/support.hpp"

namespace autogpu::testing {
namespace {

const Tensors rising{{"taps", floats({1, 2})}};  // y = flip(gain * 12 * x + 24)

Tensors inputs(const std::vector<float>& x, float gain) {
  return {{"x", floats(x)}, {"gain", floats({gain}).reshaped({})}};
}

void check_alternatives(const std::shared_ptr<Device>& device) {
  struct Case {
    int n;
    float first_tap;
    int alternative;
  };
  for (const auto [n, first_tap, alternative] :
       {Case{1, 1, 1}, {99, 1, 1}, {100, 1, 2}, {5, -1, 2}}) {
    Executable executable(device, sample_plan(), {{"N", n}}, {{"taps", floats({first_tap, 2})}});
    CHECK(executable.alternative() == alternative);
    CHECK(executable.output_shapes() == std::vector<Extents>{{n}, {}});
    for (const float gain : {1.0F, 3.0F}) {
      std::vector<float> x(n);
      std::vector<float> y(n);
      for (int i = 0; i < n; ++i) {
        x[i] = i;
        y[n - 1 - i] = gain * (2 * first_tap + 10) * i + 24;
      }
      const std::vector<Tensor> outputs = executable.run(inputs(x, gain));
      CHECK(numbers_in(outputs[0]) == y);
      CHECK(outputs[1].get(0).real() == alternative);
    }
  }
}

void check_recovery(const std::shared_ptr<Device>& device) {
  Plan greedy = sample_plan();
  greedy.alternatives[1].buffers.back().count = std::int64_t{1} << 50;
  check_error(Fault::device, "out of memory",
              [&] { Executable(device, greedy, {{"N", 2}}, rising); });
  Executable executable(device, sample_plan(), {{"N", 2}}, rising);
  CHECK(numbers_in(executable.run(inputs({1, 2}, 1))[0]) == std::vector<float>{48, 36});
  CHECK(device->time_ms([&] { (void)executable.run(inputs({1, 2}, 1)); }, nullptr) > 0);
}

TEST_CASE("the first alternative that applies is taken") { check_alternatives(open_emulator()); }

TEST_CASE("running out of memory harms no later plan") { check_recovery(open_emulator()); }

TEST_CASE("a GPU runs a plan as the emulator does" * doctest::skip(cuda_device_count() == 0)) {
  check_alternatives(open_cuda());
  check_recovery(open_cuda());
}

TEST_CASE("without a GPU, opening one says so" * doctest::skip(cuda_device_count() > 0)) {
  check_error(Fault::device, "no CUDA GPU", [] { open_cuda(); });
}

TEST_CASE("only what a run points to is kept, and nothing leaks") {
  const auto device = open_emulator();
  const std::size_t before = device->free_bytes();
  {
    const Executable executable(device, sample_plan(), {{"N", 3}}, rising);
    CHECK(executable.held_bytes() == 3 * 4);
    CHECK(device->free_bytes() == before - 3 * 4);
  }
  CHECK(device->free_bytes() == before);
}

TEST_CASE("sizes and arrays that do not suit the plan are refused") {
  const auto device = open_emulator();
  Plan plan = sample_plan();
  const auto make = [&](std::int64_t n, const Tensors& setups) {
    return Executable(device, plan, {{"N", n}}, setups);
  };
  check_error(Fault::data, "N is unlucky", [&] { make(13, rising); });
  check_error(Fault::data, "no value is given for 'taps'", [&] { make(2, {}); });
  check_error(Fault::data, "'taps' has the shape [1]", [&] { make(2, {{"taps", floats({1})}}); });
  check_error(Fault::data, "'x' has the shape [1]",
              [&] { (void)make(2, rising).run(inputs({1}, 1)); });
  check_error(Fault::data, "a grid holds at most", [&] { make(std::int64_t{1} << 36, rising); });
  plan.alternatives.pop_back();
  check_error(Fault::data, "no variant", [&] { make(100, rising); });
}

TEST_CASE("arrays are converted to their declared types") {
  Executable executable(open_emulator(), sample_plan(), {{"N", 2}},
                        {{"taps", floats({1, 2}).converted(ElementType::u8)}});
  Tensors given = inputs({1, 2}, 1);
  for (auto& [name, array] : given) array = array.converted(ElementType::f64);
  CHECK(numbers_in(executable.run(given)[0]) == std::vector<float>{48, 36});
}

TEST_CASE("null, misaligned and overlapping pointers are refused") {
  Executable executable(open_emulator(), sample_plan(), {{"N", 2}}, rising);
  std::array<float, 6> memory{0, 1, 2};
  float* at = memory.data();
  const float gain = 1;
  const auto run = [&](const void* x, const void* scalar, void* y, void* tag) {
    executable.run(std::array{x, scalar}, std::array{y, tag});
  };
  check_error(Fault::usage, "'x' is null", [&] { run(nullptr, &gain, at + 3, at); });
  check_error(Fault::usage, "'gain' is null", [&] { run(at + 1, nullptr, at + 3, at); });
  check_error(Fault::usage, "'y' is null", [&] { run(at + 1, &gain, nullptr, at); });
  check_error(Fault::usage, "'y' is not aligned",
              [&] { run(at + 1, &gain, reinterpret_cast<char*>(at + 3) + 2, at); });
  check_error(Fault::usage, "'y' overlaps 'x'", [&] { run(at + 1, &gain, at + 2, at); });
  check_error(Fault::usage, "'y' overlaps 'x'", [&] { run(at + 1, &gain, at, at + 5); });
  check_error(Fault::usage, "'tag' overlaps 'y'", [&] { run(at + 1, &gain, at + 3, at + 4); });
  check_error(Fault::usage, "2 inputs and 2 outputs", [&] { executable.run({}, {}, nullptr); });
  run(at + 1, &gain, at + 3, at);
  CHECK(memory == std::array<float, 6>{1, 1, 2, 48, 36, 0});
}

TEST_CASE("two threads with two plans share nothing") {
  const auto device = open_emulator();
  const auto count_right = [&](float tap, int& right) {
    Executable executable(device, sample_plan(), {{"N", 1}}, {{"taps", floats({tap, 0})}});
    for (int round = 0; round < 1000; ++round) {
      right += executable.run(inputs({1}, 1))[0].get(0).real() == 2 * tap + 30 ? 1 : 0;
    }
  };
  std::array<int, 2> right{};
  std::thread other([&] { count_right(2, right[1]); });
  count_right(1, right[0]);
  other.join();
  CHECK(right == std::array{1000, 1000});
}

TEST_CASE("one plan leaves nothing to compile for other sizes") {
  const ScratchFolder cache;
  const ScopedVariable variable("XDG_CACHE_HOME", cache.path());
  const auto device = open_emulator();
  const std::int64_t before = compile_count();
  const Executable first(device, sample_plan(), {{"N", 1}}, rising);
  CHECK(compile_count() == before + 2);  // the probe, and the rest
  for (int n = 95; n < 105; ++n) Executable(device, sample_plan(), {{"N", n}}, rising);
  CHECK(compile_count() == before + 2);
}

}  // namespace
}  // namespace autogpu::testing
