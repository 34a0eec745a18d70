find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_subdirectory(formats)

add_executable(autogpu commands.cpp flag_values.cpp main.cpp problem.cpp report.cpp)
target_compile_definitions(autogpu PRIVATE AUTOGPU_VERSION="${PROJECT_VERSION}")
target_link_libraries(autogpu PRIVATE
  autogpu_api autogpu_formats autogpu_warnings CLI11::CLI11 nlohmann_json::nlohmann_json)
# Optimising these libraries' templates takes long, and they run for a moment.
set_source_files_properties(main.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)
