autogpu_test(language USES autogpu_front)
