autogpu_test(random USES autogpu_api)
add_dependencies(test_random autogpu autogpu-worker)
