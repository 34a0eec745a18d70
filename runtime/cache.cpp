#include "runtime/cache.hpp"

#include <atomic>
#include <boost/hash2/sha2.hpp>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "runtime/device.hpp"
#include "runtime/scratch.hpp"

namespace autogpu {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t digest_length = 64;  // SHA-256, in hexadecimal

std::atomic<std::int64_t>& compiles() {
  static std::atomic<std::int64_t> count;
  return count;
}

std::string digest(const std::vector<std::string>& parts) {
  boost::hash2::sha2_256 hash;
  for (const std::string& part : parts) {
    const std::uint64_t length = part.size();  // so that ("ab", "c") differs from ("a", "bc")
    hash.update(&length, sizeof length);
    hash.update(part.data(), part.size());
  }
  return to_string(hash.result());
}

// The XDG specification says to ignore a relative path.
std::optional<fs::path> path_in(const char* variable) {
  const char* value = std::getenv(variable);
  if (value == nullptr || !fs::path(value).is_absolute()) return {};
  return value;
}

std::optional<fs::path> cache_folder() {
  if (const auto root = path_in("XDG_CACHE_HOME")) return *root / "autogpu";
  if (const auto home = path_in("HOME")) return *home / ".cache" / "autogpu";
  return {};
}

// An entry is a digest of its name and its contents, and then the contents.
std::optional<std::string> read_entry(const fs::path& path) {
  const std::string entry = contents_of(path);
  if (entry.size() < digest_length) return {};
  std::string contents = entry.substr(digest_length);
  if (!entry.starts_with(digest({path.filename(), contents}))) return {};
  return contents;
}

// Renaming is atomic, so other processes see the whole entry or none.
void write_entry(const fs::path& path, const std::string& contents) {
  try {
    fs::create_directories(path.parent_path());
    const ScratchFolder scratch(path.parent_path());
    fs::rename(scratch.write("entry", digest({path.filename(), contents}) + contents), path);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it is compiled again
  }
}

}  // namespace

std::string cached(const std::vector<std::string>& key,
                   const std::function<std::string()>& compile) {
  const std::optional<fs::path> folder = cache_folder();
  const std::string name = digest(key);
  if (folder) {
    if (auto contents = read_entry(*folder / name)) return *std::move(contents);
  }
  ++compiles();
  std::string contents = compile();
  if (folder) write_entry(*folder / name, contents);
  return contents;
}

std::int64_t compile_count() { return compiles(); }

}  // namespace autogpu
