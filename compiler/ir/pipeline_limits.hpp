// What a pipeline holds. The front end, the search for pipelines and their kernels must agree on
// it.
#pragma once

namespace autogpu::pipeline_limits {

inline constexpr int planes = 32;  // along an axis that it adds up, compares or joins
inline constexpr int taps = 1024;  // of a stage
inline constexpr int side = 129;   // of a window

}  // namespace autogpu::pipeline_limits
