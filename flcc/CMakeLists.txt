add_library(flcc SHARED flcc.cpp request.cpp)
add_library(autogpu::flcc ALIAS flcc)
autogpu_embed(flcc program_files programs *.dsp)
target_sources(flcc PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/flcc.h include/flcc.hpp)
target_link_libraries(flcc PRIVATE autogpu_api autogpu_warnings)

set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
# It is never unloaded, since threads of the libraries below it may outlive every plan.
target_link_options(flcc PRIVATE
  "LINKER:--version-script=${exports}" "LINKER:--no-undefined" "LINKER:-z,nodelete")
set_target_properties(flcc PROPERTIES
  LINK_DEPENDS "${exports}"
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
  SOVERSION 1)
