#include "autotune/database.hpp"

#include <thread>

#include "autotune/sqlite.hpp"
#include "tests/autotune/support.hpp"

namespace autogpu {
namespace {

namespace fs = std::filesystem;
using namespace testing;

const std::string gpu = "NVIDIA H100 80GB HBM3";

Tuning tuning_of(std::vector<Trial> trials, Extents data = {70, 93}) {
  return {{"correlate f32 x=u8 axes=ss border=zero kernel=setup",
           std::move(data),
           {5, 8},
           "separable",
           true},
          "autogpu 0.1.0, NVRTC 13.0",
          std::move(trials)};
}

Trial timed(const std::string& recipe, double ms) { return {recipe, Status::timed, ms}; }

std::string recipes_in(const fs::path& path) {
  std::string text;
  for (const Tuning& tuning : read_database(path, gpu).tunings) {
    for (const Trial& trial : tuning.trials) text += trial.recipe + " ";
  }
  return text;
}

TEST_CASE("a tuning comes back whole, and text stays text") {
  const DataHome home;
  const fs::path path = database_of(gpu);
  CHECK(path == home.folder.path() / "autogpu/nvidia-h100-80gb-hbm3.db");
  CHECK(database_of("../a'b").filename() == "---a-b.db");
  CHECK(read_database(path, gpu).tunings.empty());
  CHECK(fs::is_empty(home.folder.path()));

  const std::string odd = "'); DROP TABLE trials; --\n";
  const Tuning stored =
      tuning_of({timed("slow", 2), {odd, Status::crashed, 0, odd}, timed("fast", 0.25)});
  store_tuning(path, gpu, stored, false);
  CHECK(all_databases() == std::vector{path});
  const DatabaseContents contents = read_database(path, std::nullopt);
  CHECK(contents.gpu == gpu);
  REQUIRE(contents.tunings.size() == 1);
  const Tuning& read = contents.tunings[0];
  CHECK(read.key == stored.key);
  CHECK(read.generator == stored.generator);
  CHECK(read.winner().ms == 0.25);
  CHECK(read.trials.back().status == Status::crashed);
  CHECK(read.trials.back().detail == odd);
  CHECK(recipes_in(path) == "fast slow " + odd + " ");
}

TEST_CASE("a full tuning replaces the earlier one, and a partial one adds to it") {
  const ScratchFolder folder;
  const fs::path path = folder.path() / "new folder/a?mode=ro.db";
  store_tuning(path, gpu, tuning_of({timed("a", 1), timed("b", 2)}), false);
  store_tuning(path, gpu, tuning_of({timed("a", 4), timed("c", 3)}), true);
  CHECK(recipes_in(path) == "b c a ");
  store_tuning(path, gpu, tuning_of({timed("d", 5)}), false);
  CHECK(recipes_in(path) == "d ");

  Tuning newer = tuning_of({timed("e", 6)});
  newer.generator = "autogpu 0.2.0, NVRTC 13.0";
  store_tuning(path, gpu, newer, true);
  CHECK(recipes_in(path) == "e ");
}

TEST_CASE("format 1 stays readable, with whatever later releases add to it") {
  const ScratchFolder folder;
  const fs::path path = folder.path() / "first.db";
  {
    sqlite::Connection file(path, true);
    for (const char* statement : {
             "PRAGMA application_id = 1095192661",
             "PRAGMA user_version = 1",
             "CREATE TABLE properties (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
             "CREATE TABLE tunings (id INTEGER PRIMARY KEY, region, window_size, data_size, guards,"
             " is_strict, generator, tuned_at, later DEFAULT 0,"
             " UNIQUE (region, window_size, data_size, guards, is_strict))",
             "CREATE TABLE trials (tuning, recipe, status, ms, detail, PRIMARY KEY (tuning, "
             "recipe))",
             "CREATE TABLE sweeps (later)",
             "INSERT INTO properties VALUES ('gpu', 'NVIDIA H100 80GB HBM3')",
             "INSERT INTO tunings VALUES (1, 'scan f32', '', '8x9', '', 0, 'g', '2000', 7)",
             "INSERT INTO trials VALUES (1, 'b', 'postponed', NULL, ''), (1, 'a', 'timed', 1.5, "
             "'')",
         }) {
      file.execute(statement);
    }
  }
  store_tuning(path, gpu, tuning_of({timed("c", 1)}), false);
  CHECK(recipes_in(path) == "a b c ");
  CHECK(read_database(path, gpu).tunings[0].key == TuningKey{"scan f32", {8, 9}});
}

TEST_CASE("a file that cannot be used is named and left as it is") {
  const ScratchFolder folder;
  const fs::path path = folder.path() / "stale.db";
  const auto change = [&](const char* sql) { sqlite::Connection(path, false).execute(sql); };
  const std::vector<std::pair<std::string, std::function<void()>>> faults{
      {"malformed", [&] { fs::resize_file(path, fs::file_size(path) / 2); }},
      {"cut short", [&] { fs::resize_file(path, fs::file_size(path) - 1); }},
      {"not a", [&] { fs::resize_file(path, 50); }},
      {"not an autogpu database", [&] { fs::resize_file(path, 1); }},
      {"not a database", [&] { overwrite(path, 0, "my notes\n"); }},
      {"not an autogpu database", [&] { change("PRAGMA application_id = 0"); }},
      {"format 2 is newer", [&] { raise_format(path); }},
      {"is for A100, not NVIDIA", [&] { change("UPDATE properties SET value = 'A100'"); }},
  };
  for (const auto& [reason, damage] : faults) {
    fs::remove(path);
    store_tuning(path, gpu, tuning_of({timed("a", 1)}), false);
    damage();
    const std::string before = contents_of(path);
    check_error(Fault::data, reason, [&] { read_database(path, gpu); });
    check_error(Fault::data, path, [&] { prepare_database(path, gpu); });
    check_error(Fault::data, path,
                [&] { store_tuning(path, gpu, tuning_of({timed("b", 1)}), false); });
    CHECK(contents_of(path) == before);
  }
  check_error(Fault::data, "not a file", [&] { read_database(folder.path(), gpu); });

  fs::remove(path);
  store_tuning(path, gpu, tuning_of({timed("a", 1)}), false);
  change("UPDATE tunings SET data_size = '3x-4'");
  check_error(Fault::data, "malformed size", [&] { read_database(path, gpu); });
}

TEST_CASE("writers and readers may share a database from its first moment") {
  const ScratchFolder folder;
  const fs::path path = folder.path() / "shared.db";
  {
    std::vector<std::jthread> threads;
    for (int writer = 1; writer <= 4; ++writer) {
      threads.emplace_back([&, writer] {
        for (int size = 1; size <= 5; ++size) {
          CHECK_NOTHROW(read_database(path, gpu));
          CHECK_NOTHROW(store_tuning(path, gpu, tuning_of({timed("a", 1)}, {writer, size}), false));
        }
      });
    }
  }
  CHECK(read_database(path, gpu).tunings.size() == 20);
}

}  // namespace
}  // namespace autogpu
