// Tunings on disk: one SQLite file for each GPU model. docs/tuning.md defines the format.
//
// A file that is damaged, foreign, of another GPU or of a newer format is a data Error that names
// it, and is left as it is. A missing or empty file is a database with nothing in it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "autotune/results.hpp"

namespace autogpu {

// Under $XDG_DATA_HOME/autogpu.
std::filesystem::path database_of(const std::string& gpu);
std::vector<std::filesystem::path> all_databases();  // sorted

struct DatabaseContents {
  std::string gpu;
  std::vector<Tuning> tunings;  // oldest first; each has a timed trial
};

// Creates nothing. Without `gpu`, any model's database will do.
DatabaseContents read_database(const std::filesystem::path& path,
                               const std::optional<std::string>& gpu);

// Creates the file and its folder if need be, and checks that tunings can be stored there.
void prepare_database(const std::filesystem::path& path, const std::string& gpu);

// Replaces the tuning of that key, all or nothing. A `partial` one keeps the earlier trials of the
// recipes that it did not try, if they are of the same generator.
void store_tuning(const std::filesystem::path& path, const std::string& gpu, const Tuning& tuning,
                  bool partial);

}  // namespace autogpu
