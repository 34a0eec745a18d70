find_package(CUDAToolkit REQUIRED)

autogpu_test(flcc USES flcc autogpu_api ${CMAKE_DL_LIBS})
target_include_directories(test_flcc SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
