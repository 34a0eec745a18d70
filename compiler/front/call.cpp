#include "compiler/front/call.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/front/lists.hpp"
#include "compiler/front/text.hpp"

namespace autogpu::front {
namespace {

std::string usage(const Signature& signature) {
  return fmt::format("the call is {}({})", signature.name, fmt::join(signature.parameters, ", "));
}

// Makes one tuple of the leading arguments that have no keyword.
void gather_positional(std::vector<Argument>& arguments, const Span& span) {
  const auto end =
      std::ranges::find_if(arguments, [](const Argument& each) { return !each.keyword.empty(); });
  if (end - arguments.begin() < 2) return;
  // As in NumPy's concatenate([a, b], 1), a number after a list is the next parameter.
  const auto* second = arguments[1].object.as<Integers>();
  if (arguments[0].object.as<Tuple>() != nullptr && second != nullptr && second->shape.empty())
    return;
  std::vector<Object> items;
  for (auto each = arguments.begin(); each != end; ++each) items.push_back(std::move(each->object));
  arguments[0] = {tuple_object(std::move(items), false, span), span};
  arguments.erase(arguments.begin() + 1, end);
}

}  // namespace

Call::Call(Builder& builder, const Signature& signature, std::vector<Argument> arguments, Span span)
    : builder_(&builder), name_(signature.name), span_(std::move(span)) {
  std::vector<std::string> names;
  names.reserve(signature.parameters.size());
  for (const std::string& parameter : signature.parameters) {
    names.push_back(parameter.substr(0, parameter.find_first_of("=.")));
  }
  const auto takes = [&](const std::string& name) { return std::ranges::count(names, name) > 0; };
  builder.spend(std::ssize(names) * std::ssize(names) / 64, span_);
  if (!names.empty() && signature.parameters[0].ends_with("..."))
    gather_positional(arguments, span_);
  for (Argument& argument : arguments) {
    std::string& keyword = argument.keyword;
    if (keyword.empty() && arguments_.size() == names.size()) {
      fail(argument.span,
           fmt::format("'{}' takes at most {}", name_,
                       counted(names.size(), "argument", "arguments")),
           usage(signature));
    }
    if (keyword.empty()) keyword = names[arguments_.size()];
    if (keyword == "axis" && !takes("axis") && takes("axes")) keyword = "axes";
    if (keyword == "axes" && !takes("axes") && takes("axis")) keyword = "axis";
    if (!takes(keyword)) {
      fail(argument.keyword_span, fmt::format("'{}' has no parameter '{}'", name_, keyword),
           suggestion(keyword, names, usage(signature)));
    }
    if (find(keyword) != nullptr) {
      fail(argument.keyword_span, fmt::format("'{}' is given twice", keyword), usage(signature));
    }
    arguments_.push_back(std::move(argument));
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!signature.parameters[i].ends_with('=') && find(names[i]) == nullptr) {
      fail(span_, fmt::format("'{}' needs the argument '{}'", name_, names[i]), usage(signature));
    }
  }
}

const Argument* Call::find(std::string_view parameter) const {
  const auto found = std::ranges::find(arguments_, parameter, &Argument::keyword);
  return found == arguments_.end() ? nullptr : &*found;
}

bool Call::has(std::string_view parameter) const {
  return find(parameter) != nullptr && !is_word(find(parameter)->object, "None");
}

const Argument& Call::operator[](std::string_view parameter) const { return *find(parameter); }

Array Call::array(std::string_view parameter) const {
  return builder_->to_array(find(parameter)->object, find(parameter)->span);
}

Shape Call::shape(std::string_view parameter) const {
  return shape_of(*builder_, find(parameter)->object, find(parameter)->span);
}

Size Call::size(std::string_view parameter) const {
  return builder_->to_size(find(parameter)->object, find(parameter)->span);
}

Shape Call::sizes(std::string_view parameter) const {
  return builder_->to_sizes(find(parameter)->object, find(parameter)->span);
}

std::int64_t Call::integer(std::string_view parameter, std::int64_t otherwise) const {
  if (!has(parameter)) return otherwise;
  return fixed_integer(size(parameter), fmt::format("{}=", parameter), find(parameter)->span);
}

bool Call::flag(std::string_view parameter) const {
  if (!has(parameter)) return false;
  const Argument& argument = *find(parameter);
  const auto condition = builder_->to_condition(argument.object, argument.span);
  if (!condition || !condition->constant()) {
    fail(argument.span, fmt::format("{}= must be known at compile time", parameter),
         "write true or false");
  }
  return *condition == 1;
}

std::string Call::word(std::string_view parameter, const std::vector<std::string>& choices) const {
  const Argument& argument = *find(parameter);
  for (const std::string& choice : choices) {
    if (is_word(argument.object, choice)) return choice;
  }
  fail(argument.span, fmt::format("{}= cannot be {}", parameter, describe(argument.object)),
       "it is " + listed(choices, "or"));
}

std::vector<int> Call::axes(std::size_t rank, std::size_t otherwise) const {
  if (!has("axes")) return last_axes(rank, otherwise);
  const Span& span = find("axes")->span;
  std::vector<int> axes;
  for (const Size& given : sizes("axes")) {
    const int axis = resolve_axis(fixed_integer(given, "an axis", span), rank, span);
    if (std::ranges::count(axes, axis) > 0) {
      fail(span, fmt::format("axis {} is listed twice", axis), "list each axis once");
    }
    axes.push_back(axis);
  }
  return axes;
}

Shape Call::per_axis(std::string_view parameter, std::size_t count) const {
  Shape given = sizes(parameter);
  const Argument& argument = *find(parameter);
  if (builder_->to_integers(argument.object, argument.span).shape.empty()) {
    given.assign(count, Size(given[0]));
  }
  if (given.size() != count) {
    fail(argument.span,
         fmt::format("'{}' has {} for {}", parameter, counted(given.size(), "number", "numbers"),
                     counted(count, "axis", "axes")),
         "give one for each axis, or a single number for all");
  }
  return given;
}

std::vector<int> last_axes(std::size_t rank, std::size_t count) {
  std::vector<int> axes(count);
  std::iota(axes.begin(), axes.end(), static_cast<int>(rank - count));
  return axes;
}

}  // namespace autogpu::front
