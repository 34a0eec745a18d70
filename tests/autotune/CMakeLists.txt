autogpu_test(autotune USES autogpu_autotune autogpu_front)
add_dependencies(test_autotune autogpu-worker)
