find_package(doctest REQUIRED)

add_library(autogpu_test_main STATIC support/main.cpp)
target_include_directories(autogpu_test_main PUBLIC "${PROJECT_SOURCE_DIR}")
target_compile_definitions(autogpu_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_compile_options(autogpu_test_main PRIVATE -O0)
target_link_libraries(autogpu_test_main PUBLIC doctest::doctest)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
