// Helpers for the tests of the runtime and the emitter.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <functional>
#include <optional>
#include <string>

#include "compiler/support/error.hpp"

namespace autogpu::testing {

inline void check_error(Fault fault, const std::string& part, const std::function<void()>& action) {
  try {
    action();
    FAIL_CHECK("no error with: ", part);
  } catch (const Error& error) {
    const std::string message = error.what();
    CHECK_MESSAGE(error.fault() == fault, message);
    CHECK_MESSAGE(message.find(part) != std::string::npos, message);
  }
}

// Sets an environment variable while it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace autogpu::testing
