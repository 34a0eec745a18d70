#include "autotune/database.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdlib>

#include "autotune/sqlite.hpp"
#include "compiler/support/error.hpp"

namespace autogpu {
namespace {

namespace fs = std::filesystem;
using sqlite::Connection;

constexpr std::int64_t application_id = 0x41475055;  // "AGPU"
// Raised only when older releases would misread or harm the file. New tables, columns with
// defaults, kinds of region, rules and statuses do not raise it.
constexpr std::int64_t format_version = 1;
constexpr const char* extension = ".db";

constexpr std::array schema{"CREATE TABLE properties (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
                            R"(CREATE TABLE tunings (
  id INTEGER PRIMARY KEY,
  region TEXT NOT NULL,
  window_size TEXT NOT NULL,
  data_size TEXT NOT NULL,
  guards TEXT NOT NULL,
  is_strict INTEGER NOT NULL,
  generator TEXT NOT NULL,
  tuned_at TEXT NOT NULL,
  UNIQUE (region, window_size, data_size, guards, is_strict)))",
                            R"(CREATE TABLE trials (
  tuning INTEGER NOT NULL REFERENCES tunings (id) ON DELETE CASCADE,
  recipe TEXT NOT NULL,
  status TEXT NOT NULL,
  ms REAL,
  detail TEXT NOT NULL,
  PRIMARY KEY (tuning, recipe)))"};

// Empty if there is no home.
fs::path database_folder() {
  const char* data = std::getenv("XDG_DATA_HOME");
  if (data != nullptr && fs::path(data).is_absolute()) return fs::path(data) / "autogpu";
  const char* home = std::getenv("HOME");
  return home != nullptr && *home != '\0' ? fs::path(home) / ".local/share/autogpu" : fs::path();
}

std::string to_text(const Extents& extents) { return fmt::to_string(fmt::join(extents, "x")); }

Extents parse_extents(const std::string& text) {
  Extents extents;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next < end;) {
    next = std::from_chars(next, end, extents.emplace_back()).ptr + 1;
  }
  const bool positive = std::all_of(extents.begin(), extents.end(), [](auto n) { return n > 0; });
  if (!positive || to_text(extents) != text) throw Error(Fault::data, "it holds a malformed size");
  element_count(extents);  // throws on overflow
  return extents;
}

// Runs `work`, and adds the file's name to what goes wrong.
template <class Work>
auto on_file(const fs::path& path, const Work& work) {
  const auto failure = [&](const std::string& reason) {
    return Error(Fault::data, fmt::format("cannot use the database {}: {}", path.string(), reason),
                 "move it away, or name another with --db");
  };
  try {
    if (exists(path) && !is_regular_file(path)) throw Error(Fault::data, "it is not a file");
    return work();
  } catch (const Error& error) {
    throw failure(error.what());
  } catch (const fs::filesystem_error& error) {
    throw failure(error.code().message());
  }
}

// The GPU that the file is of, or nothing if it is empty. Call it inside a transaction, so that no
// writer changes the file's size meanwhile.
std::optional<std::string> identify(Connection& database, const fs::path& path,
                                    const std::optional<std::string>& gpu) {
  const auto number = [&](const char* pragma) { return database.row(pragma).integer(0); };
  const std::int64_t id = number("PRAGMA application_id");
  const auto bytes = static_cast<std::int64_t>(file_size(path));
  if (bytes == 0) return std::nullopt;
  if (id != application_id) throw Error(Fault::data, "it is not an autogpu database");
  if (const std::int64_t version = number("PRAGMA user_version"); version > format_version) {
    throw Error(Fault::data, fmt::format("its format {} is newer than this release's, {}", version,
                                         format_version));
  }
  // SQLite itself reads zeros for what its last page lacks.
  if (bytes % number("PRAGMA page_size") != 0) throw Error(Fault::data, "it is cut short");

  std::string own = database.row("SELECT value FROM properties WHERE name = 'gpu'").text(0);
  if (gpu && own != *gpu) throw Error(Fault::data, fmt::format("it is for {}, not {}", own, *gpu));
  return own;
}

std::vector<Trial> read_trials(Connection& database, std::int64_t tuning) {
  std::vector<Trial> trials;
  sqlite::Rows rows = database.query(
      "SELECT recipe, status, ms, detail FROM trials WHERE tuning = ? ORDER BY rowid", {tuning});
  while (rows.next()) {
    trials.push_back({rows.text(0), status_named(rows.text(1)), rows.real(2), rows.text(3)});
  }
  sort_fastest_first(trials);
  return trials;
}

std::vector<Tuning> read_tunings(Connection& database) {
  std::vector<Tuning> tunings;
  sqlite::Rows rows = database.query(
      "SELECT region, data_size, window_size, guards, is_strict, generator, id FROM tunings "
      "ORDER BY tuned_at, id");
  while (rows.next()) {
    Tuning tuning{{rows.text(0), parse_extents(rows.text(1)), parse_extents(rows.text(2)),
                   rows.text(3), rows.integer(4) != 0},
                  rows.text(5),
                  read_trials(database, rows.integer(6))};
    if (!tuning.trials.empty() && tuning.winner().timed()) tunings.push_back(std::move(tuning));
  }
  return tunings;
}

// A connection to a sound database of this GPU, in a transaction that holds the write lock.
Connection begin_writing(const fs::path& path, const std::string& gpu) {
  create_directories(absolute(path).parent_path());
  Connection database(path, /*create=*/true);
  database.execute("PRAGMA foreign_keys = ON");
  database.execute("BEGIN IMMEDIATE");
  if (identify(database, path, gpu)) {
    if (database.row("PRAGMA quick_check(1)").text(0) != "ok")
      throw Error(Fault::data, "it is damaged");
    return database;
  }
  database.execute(fmt::format("PRAGMA application_id = {}", application_id).c_str());
  database.execute(fmt::format("PRAGMA user_version = {}", format_version).c_str());
  for (const char* table : schema) database.execute(table);
  database.execute("INSERT INTO properties (name, value) VALUES ('gpu', ?)", {gpu});
  return database;
}

}  // namespace

fs::path database_of(const std::string& gpu) {
  std::string name;
  for (const unsigned char letter : gpu) {
    name += std::isalnum(letter) != 0 ? static_cast<char>(std::tolower(letter)) : '-';
  }
  const fs::path folder = database_folder();
  return folder.empty() ? folder : folder / (name + extension);
}

std::vector<fs::path> all_databases() {
  std::vector<fs::path> paths;
  std::error_code no_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(database_folder(), no_folder)) {
    if (entry.path().extension() == extension) paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

DatabaseContents read_database(const fs::path& path, const std::optional<std::string>& gpu) {
  return on_file(path, [&]() -> DatabaseContents {
    if (!exists(path)) return {};
    Connection database(path, /*create=*/false);
    database.execute("BEGIN");
    const std::optional<std::string> own = identify(database, path, gpu);
    if (!own) return {};
    return {*own, read_tunings(database)};
  });
}

void prepare_database(const fs::path& path, const std::string& gpu) {
  if (path.empty()) {
    throw Error(Fault::usage, "there is no folder for the database",
                "set HOME or XDG_DATA_HOME, or name a file with --db");
  }
  on_file(path, [&] { begin_writing(path, gpu).execute("COMMIT"); });
}

void store_tuning(const fs::path& path, const std::string& gpu, const Tuning& tuning,
                  bool partial) {
  on_file(path, [&] {
    Connection database = begin_writing(path, gpu);
    const TuningKey& key = tuning.key;
    const std::vector<sqlite::Parameter> row{
        key.region, to_text(key.window),      to_text(key.data),
        key.guards, std::int64_t{key.strict}, tuning.generator};
    const std::int64_t id =
        database
            .row(
                "INSERT INTO tunings (region, window_size, data_size, guards, is_strict, generator,"
                " tuned_at) VALUES (?, ?, ?, ?, ?, ?, '')"
                " ON CONFLICT DO UPDATE SET tuned_at = '' RETURNING id",
                row)
            .integer(0);
    database.execute(
        "DELETE FROM trials WHERE tuning = ?1"
        " AND NOT (?2 AND ?3 = (SELECT generator FROM tunings WHERE id = ?1))",
        {id, std::int64_t{partial}, tuning.generator});
    database.execute(
        "UPDATE tunings SET generator = ?, tuned_at = strftime('%Y-%m-%dT%H:%M:%fZ') WHERE id = ?",
        {tuning.generator, id});
    for (const Trial& trial : tuning.trials) {
      database.execute(
          "INSERT OR REPLACE INTO trials (tuning, recipe, status, ms, detail) VALUES (?, ?, ?, ?, "
          "?)",
          {id, trial.recipe, std::string(name_of(trial.status)),
           trial.timed() ? sqlite::Parameter(trial.ms) : nullptr, trial.detail});
    }
    database.execute("COMMIT");
  });
}

}  // namespace autogpu
