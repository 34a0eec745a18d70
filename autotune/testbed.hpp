// Measurement: checks one region's candidates, and times those that are right.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "autotune/catalogue.hpp"
#include "autotune/judge/judge.hpp"
#include "autotune/judge/patterns.hpp"
#include "autotune/runnable.hpp"
#include "autotune/workload.hpp"

namespace autogpu {

struct Job {
  DeviceKind device = DeviceKind::cuda;
  int ordinal = 0;
  Workload workload;
  bool strict = false;
  std::vector<Tensor> kernels;  // one for each outcome of the guards
  Seams seams;                  // of the candidates' tiles
};

// The recipe's guard is left to the caller.
Plan plan_of(const SmallProgram& small, const std::string& recipe, const Catalogue& options);

// Makes the data and the references once, for all the candidates of a job.
class Testbed {
 public:
  explicit Testbed(Job job);

  // Checks whole results on hard data at a small size, and samples at the job's size, then times.
  // `kernel` is an index into the job's.
  Trial measure(const std::string& recipe, int kernel);
  Trial time(const std::string& recipe, int kernel);

 private:
  struct Check {
    DataPattern pattern;
    Tensors arrays;
    Judge judge;
  };
  struct References {
    std::vector<Check> small;
    Judge large;
  };

  const References& references(int kernel);
  Runnable load(const Plan& plan, const Bindings& sizes, int kernel);
  void enqueue(Runnable& executable);
  Verdict check_small(const Plan& plan, int kernel);
  Verdict check_large(Runnable& executable, int kernel);
  double median_ms(Runnable& executable);

  Job job_;
  std::shared_ptr<Device> device_;  // for the cpu, the emulator lends its memory and its clock
  Catalogue options_;
  SmallProgram large_;
  Workload shrunk_;
  Tensor data_;
  std::vector<Memory> inputs_;
  std::size_t output_bytes_;
  Memory output_;
  std::map<int, References> references_;  // by kernel
};

}  // namespace autogpu
