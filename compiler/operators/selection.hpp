// The order in which elements are selected, for the operators that select.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace autogpu::operators {

struct Preference {
  bool greatest = true;
  bool nan_first = false;
};

// Keeps the best of the numbers that it is offered in turn. Ties go to the earlier one.
template <typename Number>
class Contest {
 public:
  Contest(Preference preference, std::int64_t wanted) : preference_(preference), wanted_(wanted) {}

  void offer(Number number) {
    const Entry entry{number, offered_++};
    if (std::ssize(heap_) == wanted_) {
      if (!beats(entry, heap_.front())) return;
      std::ranges::pop_heap(heap_, order());
      heap_.pop_back();
    }
    heap_.push_back(entry);
    std::ranges::push_heap(heap_, order());
  }

  // Their positions among those offered, the best first.
  [[nodiscard]] std::vector<std::int64_t> winners() && {
    std::ranges::sort_heap(heap_, order());
    std::vector<std::int64_t> positions(heap_.size());
    std::ranges::transform(heap_, positions.begin(), &Entry::position);
    return positions;
  }

 private:
  struct Entry {
    Number number;
    std::int64_t position;
  };

  [[nodiscard]] bool beats(const Entry& a, const Entry& b) const {
    if (a.number < b.number) return !preference_.greatest;
    if (b.number < a.number) return preference_.greatest;
    if (std::isnan(a.number) == std::isnan(b.number)) return a.position < b.position;
    return std::isnan(a.number) == preference_.nan_first;
  }

  [[nodiscard]] auto order() const {
    return [this](const Entry& a, const Entry& b) { return beats(a, b); };
  }

  Preference preference_;
  std::int64_t wanted_;
  std::int64_t offered_ = 0;
  std::vector<Entry> heap_;  // with the worst on top
};

}  // namespace autogpu::operators
