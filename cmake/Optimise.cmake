# Levels of optimisation. Each has its own precompiled header, since one must match its users' flags.

file(CONFIGURE OUTPUT empty.cpp CONTENT "")
foreach(level 0 1 2)
  add_library(autogpu_headers_${level} OBJECT "${PROJECT_BINARY_DIR}/empty.cpp")
  target_compile_options(autogpu_headers_${level} PRIVATE -fPIC $<$<CONFIG:Release>:-O${level}>)
  target_link_libraries(autogpu_headers_${level} PRIVATE fmt::fmt)
  target_precompile_headers(autogpu_headers_${level} PRIVATE tools/common-headers.hpp)
endforeach()

# autogpu_optimise(TARGET LEVEL)
# In a release, compiles the target with -OLEVEL. Its sources start from the common headers.
function(autogpu_optimise target level)
  target_compile_options(${target} PRIVATE -fPIC $<$<CONFIG:Release>:-O${level}>)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM autogpu_headers_${level})
  endif()
endfunction()
