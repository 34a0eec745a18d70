find_package(hwy REQUIRED)

autogpu_test(cpu USES autogpu_api hwy::hwy)
