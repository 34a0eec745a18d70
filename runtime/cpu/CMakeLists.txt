find_package(hwy REQUIRED)

autogpu_library(cpu FOLDERS . USES autogpu_runtime Threads::Threads HIDES hwy::hwy)
target_include_directories(autogpu_cpu SYSTEM PRIVATE "${POCKETFFT_FOLDER}")

# The loops over samples are optimised in every kind of build.
set_source_files_properties(polyphase.cpp sliding.cpp tiling.cpp templates.cpp
  PROPERTIES COMPILE_OPTIONS -O3)
# Each target adds to the build, so there are three: the baseline, AVX2 and AVX-512.
set_source_files_properties(simd.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=fast"
  COMPILE_DEFINITIONS
  "HWY_DISABLED_TARGETS=~(HWY_SSE2|HWY_AVX2|HWY_AVX3);POCKETFFT_NO_MULTITHREADING;POCKETFFT_CACHE_SIZE=0")
