// Evaluates the syntax: expands defs, decides what is known at compile time, and builds the IR.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/front/builder.hpp"
#include "compiler/front/module.hpp"
#include "compiler/front/object.hpp"

namespace autogpu::front {

// The names of one file, call or rule. It belongs to the Interpreter that made it.
class Scope {
 public:
  Scope(const Module& module, Scope* parent) : module_(&module), parent_(parent) {}

  // Throws if this scope has the name already; it may hide one of an enclosing scope.
  void bind(const Name& name, Object object);

 private:
  friend class Interpreter;

  struct Binding {
    Object object;
    int line = 0;
  };

  const Module* module_;
  Scope* parent_;
  std::map<std::string, Binding, std::less<>> bindings_;
};

// One is cheap to make. The limits on expansion count all that it does, and it keeps its scopes
// until it is destroyed, so use a new one for each program or attempt at a rule. The modules must
// outlive it. Mistakes are thrown as program Errors.
class Interpreter {
 public:
  explicit Interpreter(Dialect dialect) : dialect_(dialect) {}

  // An empty scope that sees the module's defs, its imports and the library.
  Scope& new_scope(const Module& module);
  // An empty scope that sees all that `parent` does.
  Scope& new_scope(Scope& parent);

  Object evaluate(const Expression& expression, Scope& scope);
  // A let, output, def or require.
  void execute(const Statement& statement, Scope& scope);

  // Those of names_in(expression) that mean nothing in the scope.
  std::vector<Name> unbound_names(const Expression& expression, Scope& scope);

  // Reads objects back, and holds the requirements raised so far.
  Builder& builder() { return builder_; }

 private:
  Dialect dialect_;
  Builder builder_;
  std::deque<Scope> scopes_;
};

}  // namespace autogpu::front
