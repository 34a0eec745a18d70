autogpu_test(autotune USES autogpu_judge)
