autogpu_test(rewrite USES autogpu_rewrite autogpu_front)
