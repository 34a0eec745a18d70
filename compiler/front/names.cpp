// What a name means: the innermost scope first, then the file's defs, its imports, the library.
#include <fmt/format.h>

#include <utility>

#include "compiler/front/constants.hpp"
#include "compiler/front/interpreter.hpp"
#include "compiler/front/text.hpp"

namespace autogpu::front {
namespace {

// What those who come from NumPy may type.
std::string known_mistake(const std::string& name) {
  static const std::map<std::string, std::string> hints{
      {"convolve", "conv"},
      {"correlate", "corr"},
      {"conv2d", "conv"},
      {"clip", "clamp"},
      {"concatenate", "concat"},
      {"gaussian_filter", "gaussian_blur"},
      {"grey_dilation", "dilate"},
      {"grey_erosion", "erode"},
      {"grey_opening", "opening"},
      {"grey_closing", "closing"},
      {"uniform_filter", "window_mean"},
      {"minimum_filter", "window_min"},
      {"maximum_filter", "window_max"},
      {"median_filter", "window_median"},
      {"hanning", "hann"},
      {"laplacian", "laplace"},
      {"float", "f32"},
      {"float32", "f32"},
      {"float64", "f64"},
      {"double", "f64"},
      {"int", "i64"},
      {"int32", "i32"},
      {"uint8", "u8"},
      {"complex64", "c64"},
      {"range", "arange"},
      {"edge", "nearest"},
      {"replicate", "nearest"},
      {"constant", "zero"},
      {"circular", "wrap"},
      {"j", "1j"},
  };
  return hints.contains(name) ? fmt::format("did you mean '{}'?", hints.at(name)) : "";
}

}  // namespace

void Scope::bind(const Name& name, Object object) {
  const auto [first, is_new] =
      bindings_.emplace(name.text, Binding{std::move(object), name.span.line});
  if (!is_new) reject_redefinition(name, first->second.line);
}

Scope& Interpreter::new_scope(const Module& module) {
  return scopes_.emplace_back(module, nullptr);
}

Scope& Interpreter::new_scope(Scope& parent) {
  Scope& scope = scopes_.emplace_back(*parent.module_, &parent);
  scope.call_site_ = parent.call_site_;
  return scope;
}

Scope& Interpreter::file_scope(const Module& module) {
  Scope*& scope = file_scopes_[&module];
  if (scope == nullptr) {
    scope = &new_scope(module);
    scope->begun_.emplace();
  }
  return *scope;
}

Audience Interpreter::audience_in(const Scope& scope) const {
  if (dialect_ == Dialect::rules) return Audience::rules;
  return scope.call_site_.file ? Audience::library : Audience::programs;
}

std::optional<Object> Interpreter::find_in_file(const Name& name, Scope& file) {
  using enum Statement::Kind;
  const Module& module = *file.module_;
  if (const auto own = module.definitions.find(name.text); own != module.definitions.end()) {
    const Statement& statement = *own->second;
    // A rule binds its variables in the file's scope, where the file's defs must not see them.
    if (statement.kind == def)
      return Closure{&statement, dialect_ == Dialect::rules ? &file_scope(module) : &file};
    const bool is_value = statement.kind == param || statement.kind == let;
    if (is_value && file.begun_ && file.begun_->insert(&statement).second) {
      execute(statement, file);
      return file.bindings_.at(name.text).object;
    }
  }
  builder_.spend(std::ssize(module.imports) / 4, name.span);
  const std::vector<const Module*> exporters = module.exporters_of(name.text);
  if (exporters.empty()) return std::nullopt;
  if (exporters.size() > 1) {
    fail(name.span,
         fmt::format("'{}' is defined both in {} and in {}", name.text, exporters[0]->path,
                     exporters[1]->path),
         "rename one of them");
  }
  return Closure{exporters[0]->definitions.find(name.text)->second, &file_scope(*exporters[0])};
}

std::optional<Object> Interpreter::find(const Name& name, Scope& scope) {
  Scope* outermost = &scope;
  for (Scope* each = &scope; each != nullptr; each = each->parent_) {
    const auto binding = each->bindings_.find(name.text);
    if (binding != each->bindings_.end()) return binding->second.object;
    outermost = each;
  }
  if (auto object = find_in_file(name, *outermost)) return object;
  if (auto constant = constant_named(name.text, name.span)) return constant;
  if (is_builtin(name.text, audience_in(scope))) return Builtin{name.text};
  if (name.text.starts_with('_')) return std::nullopt;  // the library finds its own in its file
  const Module& library = standard_library();
  const auto def = library.definitions.find(name.text);
  if (def == library.definitions.end()) return std::nullopt;
  return Closure{def->second, &file_scope(library)};
}

Object Interpreter::look_up(const Name& name, Scope& scope) {
  auto object = find(name, scope);
  if (!object) reject_unknown(name, scope);
  return std::move(*object);
}

void Interpreter::reject_unknown(const Name& name, const Scope& scope) const {
  std::vector<std::string> known;
  const Scope* file = &scope;
  for (const Scope* each = &scope; each != nullptr; each = each->parent_) {
    for (const auto& binding : each->bindings_) known.push_back(binding.first);
    file = each;
  }
  const auto& definitions = scope.module_->definitions;
  if (const auto later = definitions.find(name.text); later != definitions.end()) {
    if (file->begun_) {
      fail(name.span, fmt::format("'{}' has no value when its file is imported", name.text),
           "pass it to the def as an argument");
    }
    fail(name.span, fmt::format("'{}' is used before it has a value", name.text),
         fmt::format("it is defined on line {}, and statements run in order",
                     later->second->span.line));
  }
  for (const auto& def : definitions) known.push_back(def.first);
  for (const auto& imported : scope.module_->imports) {
    for (const auto& def : imported->definitions) known.push_back(def.first);
  }
  for (const auto& names : {library_names(), block_names(), constant_names()})
    known.insert(known.end(), names.begin(), names.end());
  const std::string hint = known_mistake(name.text);
  fail(name.span, fmt::format("unknown name '{}'", name.text),
       hint.empty()
           ? suggestion(name.text, known, "define it above, with let, def, param, input or setup")
           : hint);
}

std::vector<Name> Interpreter::unbound_names(const Expression& expression, Scope& scope) {
  std::vector<Name> names = names_in(expression);
  std::erase_if(names, [&](const Name& name) { return find(name, scope).has_value(); });
  return names;
}

}  // namespace autogpu::front
