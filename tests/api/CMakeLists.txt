autogpu_test(api USES autogpu_api)
