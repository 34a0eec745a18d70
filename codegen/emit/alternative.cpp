#include "codegen/emit/alternative.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "codegen/emit/names.hpp"
#include "codegen/plan_usage.hpp"

namespace autogpu {
namespace {

// Writes the phases in order, as calls of the functions in host/steps.inja.
class StepWriter {
 public:
  using Steps = std::vector<std::string>;

  StepWriter(const Plan& plan, const Alternative& alternative, const Interface& interface,
             std::vector<HostArray>& constants)
      : plan_(plan), alternative_(alternative), interface_(interface), constants_(constants) {}

  Steps probe() {
    perform(alternative_.probe);
    if (alternative_.guard) step("test_guard(plan.device[{}])", allocate(*alternative_.guard));
    return std::exchange(steps_, {});
  }

  Steps set_up() {
    perform(alternative_.setup);
    for (const int buffer : buffers_passed<ByValue>(alternative_.run)) {
      if (is_callers(buffer)) continue;
      step("copy_to_host(plan.host[{0}], plan.device[{0}], {1})", allocate(buffer),
           bytes_in(buffer));
    }
    const std::set<int> kept = buffers_passed<Pointer>(alternative_.run);
    for (const auto& [buffer, name] : names_) {
      if (!kept.contains(buffer)) step("release(plan.device[{}])", name);
    }
    for (std::size_t i = 0; i < alternative_.run.size(); ++i) {
      step("prepare(plan.launches[{}], {})", i, describe(alternative_.run[i]));
      allocate_for(alternative_.run[i]);
    }
    return std::exchange(steps_, {});
  }

  // Of the buffers that the steps so far use.
  [[nodiscard]] std::vector<std::string> buffer_names() const {
    std::vector<std::string> names;
    names.reserve(names_.size());
    for (const auto& [buffer, name] : names_) names.push_back(name);
    return names;
  }

 private:
  template <class... Arguments>
  void step(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    steps_.push_back(fmt::format(text, std::forward<Arguments>(arguments)...));
  }

  void perform(const std::vector<Launch>& launches) {
    for (const Launch& launch : launches) {
      allocate_for(launch);
      step("launch_once({})", describe(launch));
    }
  }

  void allocate_for(const Launch& launch) {
    for (const int buffer : buffers_passed<Pointer>({launch})) {
      if (!is_callers(buffer)) allocate(buffer);
    }
  }

  // Its kernel, grid and arguments.
  std::string describe(const Launch& launch) {
    std::vector<std::string> arguments;
    arguments.reserve(launch.arguments.size());
    for (const Argument& argument : launch.arguments) {
      arguments.push_back(std::visit([&](const auto& one) { return text_of(one); }, argument));
    }
    const Kernel& kernel = plan_.kernels.at(launch.kernel);
    return fmt::format("{}::kernel, {{{}, {}, {}}}, {{{}}}", kernel.name,
                       interface_.expression(launch.blocks), kernel.threads, kernel.shared_bytes,
                       fmt::join(arguments, ", "));
  }

  // Allocates and fills the buffer unless that has been done, and gives its name.
  std::string allocate(int index) {
    std::string name = name_of(index);
    if (!allocated_.insert(index).second) return name;
    const Buffer& buffer = alternative_.buffers.at(index);
    if (buffer.role == BufferRole::computed) {
      step("allocate(plan.device[{}], {})", name, bytes_in(index));
    } else {
      step("upload(plan.device[{}], {}, {})", name, contents_of(buffer), bytes_in(index));
    }
    return name;
  }

  const std::string& name_of(int index) {
    const auto [entry, is_new] = names_.try_emplace(index);
    if (is_new) entry->second = scope_.name(alternative_.buffers.at(index).name + "_buffer");
    return entry->second;
  }

  std::string contents_of(const Buffer& buffer) {
    if (buffer.role == BufferRole::setup) return "setups." + interface_.setup(buffer.position).name;
    HostArray array = host_array(buffer.contents);
    const auto position = std::ranges::find(constants_, array) - constants_.begin();
    if (position == std::ssize(constants_)) constants_.push_back(std::move(array));
    return fmt::format("constant_{}", position);
  }

  std::string text_of(const Pointer& pointer) {
    if (is_callers(pointer.buffer)) return callers(pointer.buffer);
    return fmt::format("at(&plan.device[{}])", name_of(pointer.buffer));
  }

  [[nodiscard]] std::string text_of(const ByValue& value) const {
    if (is_callers(value.buffer)) return callers(value.buffer);
    return fmt::format("at(plan.host[{}])", names_.at(value.buffer));
  }

  [[nodiscard]] std::string text_of(const Integer& integer) const {
    return fmt::format("number({})", interface_.expression(integer.value));
  }

  [[nodiscard]] bool is_callers(int index) const {
    const BufferRole role = alternative_.buffers.at(index).role;
    return role == BufferRole::input || role == BufferRole::output;
  }

  [[nodiscard]] std::string callers(int index) const {
    const Buffer& buffer = alternative_.buffers.at(index);
    const bool is_input = buffer.role == BufferRole::input;
    const auto& parameter =
        is_input ? interface_.input(buffer.position) : interface_.output(buffer.position);
    return fmt::format("at(&plan.call.{})", parameter.name);
  }

  [[nodiscard]] std::string bytes_in(int index) const {
    const Buffer& buffer = alternative_.buffers.at(index);
    return fmt::format("bytes({}, {{{}}})", bytes_of(buffer.element),
                       interface_.expression(buffer.count));
  }

  const Plan& plan_;
  const Alternative& alternative_;
  const Interface& interface_;
  std::vector<HostArray>& constants_;
  Scope scope_;
  std::map<int, std::string> names_;  // of the buffers
  std::set<int> allocated_;
  Steps steps_;
};

}  // namespace

Fields alternative_fields(const Plan& plan, const Alternative& alternative,
                          const Interface& interface, std::vector<HostArray>& constants) {
  StepWriter writer(plan, alternative, interface, constants);
  const bool always = interface.simplified(alternative.condition) == 1;
  // A braced list is evaluated in order, as the writer needs.
  return {{"description", comment_text(alternative.description)},
          {"condition", always ? "" : interface.expression(alternative.condition)},
          {"shared_bytes", std::int64_t{shared_bytes_needed(plan, alternative)}},
          {"probe", writer.probe()},
          {"set_up", writer.set_up()},
          {"launch_count", std::int64_t{std::ssize(alternative.run)}},
          {"buffers", writer.buffer_names()}};
}

}  // namespace autogpu
