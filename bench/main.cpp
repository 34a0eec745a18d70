// autogpu-bench REQUEST: measures one job through the facade, untuned and tuned. run.py writes the
// request, as JSON, and starts this in an empty folder. Each stage prints a line of JSON at once,
// so that a later failure loses nothing.
#include <fmt/format.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "api/commands.hpp"
#include "api/plan.hpp"
#include "bench/job.hpp"
#include "runtime/device.hpp"

namespace autogpu::bench {
namespace {

using Json = nlohmann::ordered_json;

void print_line(const Json& record) {
  fmt::print("{}\n", record.dump(-1, ' ', false, Json::error_handler_t::replace));
  std::fflush(stdout);
}

double rounded(double value) { return std::round(value * 1e5) / 1e5; }

// Plays the caller: it owns the arrays on the device, and times what a plan enqueues.
class Caller {
 public:
  Caller(Device& device, const Job& job)
      : device_(device),
        job_(job),
        result_(element_count(job.output_shape)),
        input_(device.allocate(job.input.bytes().size())),
        output_(device.allocate(result_.size() * sizeof(float))) {
    device.upload(input_.get(), job.input.bytes());
  }

  Json measure(const api::Options& options, const std::string& prefix) {
    api::Plan plan(job_.problem, options);
    const std::span<std::byte> result_bytes = std::as_writable_bytes(std::span(result_));
    device_.fill(output_.get(), result_bytes.size(), std::byte{unwritten_byte});
    const double ms = time(plan);
    device_.download(result_bytes, output_.get());
    return {{prefix + "ms", rounded(ms)},
            {prefix + "variant", plan.variant()},
            {prefix + "extra_bytes", plan.device_bytes()},
            {prefix + "share_of_bound", rounded(check_output(result_, job_.expected))}};
  }

 private:
  double time(api::Plan& plan) {
    const std::vector<const void*> inputs{input_.get()};
    const std::vector<void*> outputs{output_.get()};
    return median_ms([&](int calls) {
      const auto enqueue = [&] {
        for (int call = 0; call < calls; ++call) plan.enqueue(inputs, outputs);
      };
      return device_.time_ms(enqueue, nullptr);
    });
  }

  Device& device_;
  const Job& job_;
  std::vector<float> result_;
  Memory input_;
  Memory output_;
};

Json tune(const Job& job, const api::Options& options, double budget_seconds) {
  using Seconds = std::chrono::duration<double>;
  const auto start = std::chrono::steady_clock::now();
  Json trials = Json::array();
  for (const Tuning& tuning : api::tune(job.problem, options, {Seconds(budget_seconds)})) {
    for (const Trial& trial : tuning.trials) {
      trials.push_back({{"variant", trial.recipe},
                        {"status", name_of(trial.status)},
                        {"ms", rounded(trial.ms)},
                        {"detail", trial.detail}});
    }
  }
  const Seconds spent = std::chrono::steady_clock::now() - start;
  return {{"tuning_s", rounded(spent.count())}, {"candidates", trials.size()}, {"trials", trials}};
}

// Other data under the recipe that was tuned on noise.
void measure_images(Device& device, JobSource source, const api::Options& options,
                    const Json& images) {
  Json records;
  for (const auto& [name, files] : images.items()) {
    source.input = files.value("input", "");
    source.kernel = files.value("kernel", "");
    try {
      const Job job = make_job(source);
      records[name] = Caller(device, job).measure(options, "");
    } catch (const std::exception& error) {
      records[name] = {{"error", error.what()}};
    }
    print_line({{"images", records}});
  }
}

void measure_job(const Json& request) {
  api::Options options{.device = request.at("device"), .database = "empty.sqlite"};
  options.warn = [](const std::string& text) { fmt::print(stderr, "warning: {}\n", text); };
  const std::shared_ptr<Device> device = options.device == "cuda" ? open_cuda() : open_emulator();
  print_line({{"gpu", device->name()}});

  const JobSource source{.program = request.at("program").get<std::string>(),
                         .sizes = request.at("sizes"),
                         .is_lcc = request.at("is_lcc")};
  const Job job = make_job(source);
  Caller caller(*device, job);
  print_line(caller.measure(options, "untuned_"));

  options.database = request.at("database").get<std::string>();
  print_line(tune(job, options, request.at("budget_s")));
  print_line(caller.measure(options, ""));
  if (request.at("emit")) emit_job(job, options);
  measure_images(*device, source, options, request.at("images"));
}

}  // namespace
}  // namespace autogpu::bench

int main(int count, char** arguments) {
  if (count != 2) {
    std::fputs("autogpu-bench measures one job for bench/run.py; run that instead\n", stderr);
    return 2;
  }
  try {
    autogpu::bench::measure_job(autogpu::bench::Json::parse(arguments[1]));
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
