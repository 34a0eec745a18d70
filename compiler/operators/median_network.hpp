// Networks of minima and maxima that give the medians of a patch of neighbouring windows.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace autogpu {

using Triple = std::array<int, 3>;  // for planes, rows and columns

struct MedianNetwork {
  enum class Kind : std::uint8_t { sample, minimum, maximum };

  struct Step {
    Kind kind = Kind::sample;
    Triple operands{};  // a sample's place under the patch, or else two earlier steps

    friend auto operator<=>(const Step&, const Step&) = default;
  };

  std::vector<Step> steps;   // each is needed
  std::vector<int> medians;  // the step of each output, in row-major order

  [[nodiscard]] int comparisons() const;
  // For each step, the last that reads it: one past the end for a median, and 0 if none is needed.
  [[nodiscard]] std::vector<int> last_uses() const;
  // The most values that are held at once, if the steps are taken in order.
  [[nodiscard]] int most_live() const;
};

// A median is the sample of rank count / 2. It depends on every sample of its window, so a NaN
// that wins each comparison reaches it. The patch's extents are powers of two.
MedianNetwork median_network(const Triple& window, const Triple& patch);

}  // namespace autogpu
