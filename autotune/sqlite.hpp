// The little of SQLite that the database needs. A failure is a data Error with SQLite's reason.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace autogpu::sqlite {

using Parameter = std::variant<std::nullptr_t, std::int64_t, double, std::string>;

class Rows {
 public:
  explicit Rows(sqlite3_stmt* statement);

  // Moves to the next row, if there is one.
  bool next();
  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] double real(int column) const;
  [[nodiscard]] std::string text(int column) const;

 private:
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

// Waits for other processes' locks. A transaction that is open at its end is rolled back.
class Connection {
 public:
  Connection(const std::filesystem::path& path, bool create);

  [[nodiscard]] Rows query(const char* sql, const std::vector<Parameter>& parameters = {});
  // The query at its first row, which must exist.
  [[nodiscard]] Rows row(const char* sql, const std::vector<Parameter>& parameters = {});
  void execute(const char* sql, const std::vector<Parameter>& parameters = {});

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace autogpu::sqlite
