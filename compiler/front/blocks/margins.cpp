#include "compiler/front/blocks/margins.hpp"

#include <fmt/format.h>

#include "compiler/front/text.hpp"

namespace autogpu::front {
namespace {

std::string_view what_slides(const Call& call) { return call.has("size") ? "window" : "kernel"; }

// How many samples the window reaches back from its output in `same` mode. corr's tap j meets
// x[i + j - a], so that is a; conv's meets x[i - j + a], so it is K - 1 - a.
Shape reach_back(const Call& call, const Shape& window) {
  const bool flips = call.name() == "conv";
  const Shape given = call.has("anchor") ? call.per_axis("anchor", window.size()) : Shape{};
  Shape reach;
  for (int i = 0; i < window.size(); ++i) {
    if (given.empty()) {
      reach.push_back(floor_div(window[i], 2));  // the same for both default anchors
      continue;
    }
    call.builder().require({both(at_most(0, given[i]), less(given[i], window[i])),
                            fmt::format("the anchor {} is outside a {} of extent {}",
                                        given[i].text(), what_slides(call), window[i].text()),
                            "it is the index of a tap, from 0", call["anchor"].span});
    reach.push_back(flips ? window[i] - 1 - given[i] : given[i]);
  }
  return reach;
}

void require_window_fits(const Call& call, const Shape& data, const Shape& window) {
  for (int i = 0; i < window.size(); ++i) {
    call.builder().require(
        {at_most(window[i], data[i]),
         fmt::format("in valid mode, the {} {} does not fit in the data {}", what_slides(call),
                     to_text(window), to_text(data)),
         fmt::format("{} takes the data first; mode=same and mode=full allow a larger {}",
                     call.name(), what_slides(call)),
         call.has("size") ? call["size"].span : call.span()});
  }
}

}  // namespace

Margins margins_of(const Call& call, const Shape& data, const Shape& window,
                   const std::vector<int>& axes) {
  const std::string usual = call.name() == "lcc" ? "valid" : "same";
  const std::string mode = call.has("mode") ? call.word("mode", {"same", "valid", "full"}) : usual;
  if (call.has("anchor") && mode != "same") {
    fail(call["anchor"].span, fmt::format("anchor= has no meaning with mode={}", mode),
         "leave it out, or use mode=same");
  }
  Margins margins{Shape(data.size(), 0), Shape(data.size(), 0)};
  if (mode == "valid") {
    Shape along;
    for (const int axis : axes) along.push_back(data[axis]);
    require_window_fits(call, along, window);
    return margins;
  }
  const Shape reach = reach_back(call, window);
  for (int i = 0; i < axes.size(); ++i) {
    margins.before[axes[i]] = mode == "full" ? window[i] - 1 : reach[i];
    margins.after[axes[i]] = mode == "full" ? window[i] - 1 : window[i] - 1 - reach[i];
  }
  return margins;
}

}  // namespace autogpu::front
