// What the commands print, for people or as JSON.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "api/commands.hpp"

namespace autogpu::cli {

struct Compilation {
  std::filesystem::path source;
  std::filesystem::path header;
};

struct WrittenOutput {
  std::string name;
  std::filesystem::path path;
  Tensor array;
};

struct Execution {
  std::string device;
  std::string variant;
  bool tuned = false;
  std::vector<WrittenOutput> outputs;
};

void print(const Compilation& compilation, bool json);
void print(const Execution& execution, bool json);
void print(const std::vector<api::VariantSummary>& variants, bool json);
void print(const std::vector<api::Verification>& results, bool json);
void print(const std::vector<Tuning>& tunings, bool json);
void print(const std::vector<api::DatabaseListing>& databases, bool json);

// The course of a tuning, on standard error.
void print_start(const api::Problem& problem);
void print_progress(const Trial& trial);

}  // namespace autogpu::cli
