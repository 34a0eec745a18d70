// examples/kinetics/kinetics.dsp for one processor core. STATES is given when it is compiled.
#include <algorithm>
#include <array>
#include <cmath>

#ifndef STATES
#define STATES 8
#endif

namespace {

constexpr int states = STATES;
using Row = std::array<float, states>;
using Matrix = std::array<Row, states>;

// sum + row @ matrix
Row add_product(Row sum, const Row& row, const Matrix& matrix) {
  for (int k = 0; k < states; ++k) {
    for (int j = 0; j < states; ++j) sum[j] += row[k] * matrix[k][j];
  }
  return sum;
}

Matrix product(Matrix a, const Matrix& b) {
  for (Row& row : a) row = add_product({}, row, b);
  return a;
}

Matrix balanced(Matrix flows) {
  for (int i = 0; i < states; ++i) {
    flows[i][i] = 0;
    float leaving = 0;
    for (const float flow : flows[i]) leaving += flow;
    flows[i][i] = -leaving;
  }
  return flows;
}

Matrix exponential(const Matrix& generator) {
  float norm = 0;
  for (int i = 0; i < states; ++i) norm = std::max(norm, -2 * generator[i][i]);
  const int halvings = norm > 1 ? static_cast<int>(std::ceil(std::log2(norm))) : 0;
  Matrix series{};
  for (int i = 0; i < states; ++i) series[i][i] = 1;
  for (int order = 10; order > 0; --order) {
    series = product(series, generator);
    const float factor = std::ldexp(1.0F / static_cast<float>(order), -halvings);
    for (int i = 0; i < states; ++i) {
      for (float& entry : series[i]) entry *= factor;
      series[i][i] += 1;
    }
  }
  for (int i = 0; i < halvings; ++i) series = product(series, series);
  return series;
}

}  // namespace

extern "C" {

struct Experiment {
  const Matrix* moves;
  const Row* conducts;
  const float* volts;
  const float* trace;
  int rates, steps, samples;
  float dt, reversal;
};

float misfit(const Experiment* experiment, const float* candidate) {
  const auto& [moves, conducts, volts, trace, rates, steps, samples, dt, reversal] = *experiment;
  Row occupancy{1};
  float total = 0;
  for (int step = 0; step < steps; ++step) {
    Matrix flows{};
    for (int r = 0; r < rates; ++r) {
      const float rate = dt * std::exp(candidate[r] + candidate[rates + r] * volts[step]);
      for (int i = 0; i < states; ++i) {
        for (int j = 0; j < states; ++j) flows[i][j] += rate * moves[r][i][j];
      }
    }
    const Matrix change = balanced(exponential(balanced(flows)));
    for (int t = 0; t < samples; ++t) {
      occupancy = add_product(occupancy, occupancy, change);
      float open = 0;
      for (int i = 0; i < states; ++i) open += occupancy[i] * (*conducts)[i];
      const float error = (volts[step] - reversal) * open - trace[step * samples + t];
      total += error * error;
    }
  }
  return std::sqrt(total / static_cast<float>(steps * samples));
}
}
