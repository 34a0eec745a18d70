find_package(Boost CONFIG REQUIRED COMPONENTS context)

autogpu_test(emit USES autogpu_emit autogpu_front autogpu_runtime Boost::context ${CMAKE_DL_LIBS})
# Generated code is loaded into the program, and finds the mock of the CUDA runtime there.
target_link_options(test_emit PRIVATE "LINKER:--export-dynamic-symbol=*4mock*")
