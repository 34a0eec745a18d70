// Random choices that a seed repeats with any standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

namespace autogpu::testing {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  int below(std::int64_t end) { return static_cast<int>(engine_() % end); }
  int between(int least, int most) { return least + below(most - least + 1); }
  bool percent(int chance) { return below(100) < chance; }

  template <class Item>
  Item among(const std::vector<Item>& items) {
    return items[below(std::ssize(items))];
  }
  template <class Item>
  Item among(std::initializer_list<Item> items) {
    return among(std::vector(items));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace autogpu::testing
