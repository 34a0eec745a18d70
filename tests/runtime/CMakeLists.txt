autogpu_test(runtime USES autogpu_runtime)
add_subdirectory(driver)
