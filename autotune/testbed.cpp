#include "autotune/testbed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace autogpu {
namespace {

constexpr std::uint64_t seed = 1;

Memory uploaded(Device& device, const Tensor& tensor) {
  Memory memory = device.allocate(tensor.bytes().size());
  device.upload(memory.get(), tensor.bytes());
  return memory;
}

}  // namespace

Plan plan_of(const SmallProgram& small, const std::string& recipe, const Catalogue& options) {
  return options.lower(small.program, {{small.region, parse_recipe(recipe)}});
}

Testbed::Testbed(Job job)
    : job_(std::move(job)),
      device_(job_.device == DeviceKind::cuda ? open_cuda(job_.ordinal) : open_emulator()),
      options_({.target = device_->target(), .strict = job_.strict},
               job_.device == DeviceKind::cpu),
      large_(small_program(job_.workload)),
      shrunk_(shrunk(job_.workload)),
      output_bytes_(product(large_.region.shape()).evaluate(large_.sizes) *
                    bytes_of(large_.region.element())),
      output_(device_->allocate(output_bytes_)) {
  data_ = make_data(DataPattern::noise, job_.workload.kind.storage, job_.workload.data, seed);
  inputs_.push_back(uploaded(*device_, data_));
  // A kernel that comes with each call has no guards, so there is just one.
  if (job_.workload.kind.per_call) inputs_.push_back(uploaded(*device_, job_.kernels.front()));
  references(0);  // now, while the first candidates compile
}

Trial Testbed::measure(const std::string& recipe, int kernel) {
  const Plan plan = plan_of(large_, recipe, options_);
  Runnable executable = load(plan, large_.sizes, kernel);
  Verdict verdict = check_small(plan, kernel);
  if (verdict.passed()) verdict = check_large(executable, kernel);
  if (!verdict.passed()) return {recipe, Status::wrong, 0, verdict.wrong};
  return {recipe, Status::timed, median_ms(executable)};
}

Trial Testbed::time(const std::string& recipe, int kernel) {
  Runnable executable = load(plan_of(large_, recipe, options_), large_.sizes, kernel);
  enqueue(executable);
  return {recipe, Status::timed, median_ms(executable)};
}

const Testbed::References& Testbed::references(int kernel) {
  if (const auto found = references_.find(kernel); found != references_.end()) return found->second;
  const ElementType storage = job_.workload.kind.storage;
  const Tensor& taps = job_.kernels.at(kernel);
  std::vector<Check> small;
  const Bindings sizes = small_program(shrunk_).sizes;
  for (const DataPattern pattern : patterns_for(job_.strict, large_.program)) {
    const Tensors arrays{{"data", make_data(pattern, storage, shrunk_.data, seed)},
                         {"kernel", taps}};
    small.push_back(
        {pattern, arrays, Judge(large_.program, {sizes, arrays}, {.strict = job_.strict})});
  }
  Judge large(large_.program, {large_.sizes, {{"data", data_}, {"kernel", taps}}},
              {.strict = job_.strict, .peak = noise_peak(storage)}, job_.seams);
  return references_.emplace(kernel, References{std::move(small), std::move(large)}).first->second;
}

Runnable Testbed::load(const Plan& plan, const Bindings& sizes, int kernel) {
  return {
      options_.is_for_cpu ? nullptr : device_, plan, sizes, {{"kernel", job_.kernels.at(kernel)}}};
}

void Testbed::enqueue(Runnable& executable) {
  const std::array<const void*, 2> inputs{inputs_.front().get(), inputs_.back().get()};
  const std::array outputs{output_.get()};
  executable.run(std::span(inputs).first(inputs_.size()), outputs);
}

Verdict Testbed::check_small(const Plan& plan, int kernel) {
  Runnable executable = load(plan, small_program(shrunk_).sizes, kernel);
  for (const Check& check : references(kernel).small) {
    Verdict verdict = check.judge.verdict(executable.run(check.arrays));
    if (verdict.passed()) continue;
    verdict.wrong = fmt::format("on {}, {}", name_of(check.pattern), verdict.wrong);
    return verdict;
  }
  return {};
}

Verdict Testbed::check_large(Runnable& executable, int kernel) {
  // All ones is a NaN, so an output that is not written cannot pass on an earlier candidate's.
  device_->fill(output_.get(), output_bytes_, std::byte{0xff});
  enqueue(executable);
  device_->synchronise(nullptr);

  const Judge& judge = references(kernel).large;
  std::int64_t count = 0;
  for (const Stretch& stretch : judge.stretches(0)) count += stretch.count;
  Tensor samples(large_.region.element(), {count});
  const int size = bytes_of(samples.type());
  std::span<std::byte> rest = samples.bytes();
  for (const Stretch& stretch : judge.stretches(0)) {
    device_->download(rest.first(stretch.count * size),
                      static_cast<const std::byte*>(output_.get()) + stretch.first * size);
    rest = rest.subspan(stretch.count * size);
  }
  return judge.verdict_on_samples({samples});
}

double Testbed::median_ms(Runnable& executable) {
  constexpr double round_ms = 5;
  constexpr double most_runs = 1000;
  const auto mean_ms = [&](int runs) {
    const auto enqueue_all = [&] {
      for (int run = 0; run < runs; ++run) enqueue(executable);
    };
    return device_->time_ms(enqueue_all, nullptr) / runs;
  };
  const double once = mean_ms(1);
  if (once > 10 * round_ms) return once;
  std::array<double, 5> rounds{};
  for (double& ms : rounds)
    ms = mean_ms(static_cast<int>(std::clamp(round_ms / once, 1.0, most_runs)));
  std::sort(rounds.begin(), rounds.end());
  return rounds[rounds.size() / 2];
}

}  // namespace autogpu
