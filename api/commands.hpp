// What can be done with a program besides running it.
//
// variants, verify and tune need every size. Given no value for a setup, they make one for each
// outcome of the guards on it. verify and tune start the program `autogpu-worker`.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/options.hpp"
#include "autotune/results.hpp"
#include "codegen/emit/emit.hpp"

namespace autogpu::api {

using autogpu::GeneratedCode;

// Needs no GPU. `fixed` are the sizes to compile in.
GeneratedCode compile(const Program& program, const Bindings& fixed, const Options& options = {});

// Warns if an lcc has a flat template, all of whose scores are 0. Needs every array.
void warn_of_flat_templates(const Problem& problem, const Options& options);

struct VariantSummary {
  std::string id;  // for Options::variant
  std::string family;
  std::vector<std::string> rules;
  std::string formula;
  int kernels = 0;  // launches a call
};

// The algorithms that apply, with their default knobs, fastest first by the model. Needs no GPU.
std::vector<VariantSummary> variants(const Problem& problem, const Options& options = {});

struct Verification {
  std::string id;
  Verdict verdict;   // the first that failed, or else the worst
  std::string data;  // on which that was, such as "noise" or "steps"
};

// Compares every variant, or the one in the options, with the reference. Inputs that are not given
// are made: noise, and each kind of hard data.
std::vector<Verification> verify(const Problem& problem, const Options& options = {});

struct TuneOptions {
  // After this long no further candidate is started, once each region has one that works.
  std::optional<std::chrono::duration<double>> budget;
  std::function<void(const Trial&)> progress;  // called as each candidate is settled
  // Times nothing and finds nothing, but compiles likely candidates into the cache, on one core,
  // for a later tuning. It leaves the device free meanwhile.
  bool compile_only = false;
};

// Tunes each distinct region, for each outcome of its guards, and stores the results. The device is
// any but the reference. With Options::variant, only that algorithm's knobs are searched.
std::vector<Tuning> tune(const Problem& problem, const Options& options = {},
                         const TuneOptions& tuning = {});

struct DatabaseListing {
  std::filesystem::path path;
  std::string gpu;
  std::vector<Tuning> tunings;  // each with its winner only
};

// The database in the options, or else all of this user's. One that cannot be read is left out,
// with a warning.
std::vector<DatabaseListing> list_databases(const Options& options = {});

}  // namespace autogpu::api
