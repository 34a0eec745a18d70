find_package(Boost CONFIG REQUIRED COMPONENTS context)
find_package(CUDAToolkit REQUIRED)

autogpu_library(runtime FOLDERS . cuda emulator
  USES autogpu_codegen
  HIDES Boost::context Threads::Threads ${CMAKE_DL_LIBS})
# Only the headers: the driver and NVRTC are opened at run time.
target_include_directories(autogpu_runtime SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
autogpu_embed(autogpu_runtime emulator_shim_files emulator/shim *.hpp *.cuh)

add_subdirectory(cpu)
