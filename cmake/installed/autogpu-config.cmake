# find_package(autogpu) gives the library autogpu::flcc, the command autogpu::autogpu, and:
#
# autogpu_target_program(TARGET FILE.dsp [SIZES NAME=VALUE...] [PARAMS NAME=VALUE...]
#                        [STRICT] [VARIANT id] [DATABASE file] [DEPENDS file...])
# Compiles the program into the target, which can then include FILE.h, as can the target's users.
# DEPENDS lists the files that the program imports. Call it in the folder that made the target.

cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.25)

if(NOT TARGET autogpu::flcc)
  get_filename_component(_autogpu_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
  add_library(autogpu::flcc SHARED IMPORTED)
  set_target_properties(autogpu::flcc PROPERTIES
    IMPORTED_LOCATION "${_autogpu_prefix}/lib/libflcc.so.1"
    IMPORTED_SONAME libflcc.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${_autogpu_prefix}/include")
  add_executable(autogpu::autogpu IMPORTED)
  set_target_properties(autogpu::autogpu PROPERTIES
    IMPORTED_LOCATION "${_autogpu_prefix}/bin/autogpu")
  unset(_autogpu_prefix)
endif()

function(autogpu_target_program target program)
  cmake_parse_arguments(PARSE_ARGV 2 arg "STRICT" "VARIANT;DATABASE" "SIZES;PARAMS;DEPENDS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "autogpu_target_program does not take: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT CMAKE_CUDA_COMPILER_LOADED)
    message(FATAL_ERROR "autogpu_target_program needs CUDA among the project's languages")
  endif()

  list(TRANSFORM arg_SIZES PREPEND "--size=")
  list(TRANSFORM arg_PARAMS PREPEND "-D")
  set(flags ${arg_SIZES} ${arg_PARAMS})
  if(arg_STRICT)
    list(APPEND flags --strict)
  endif()
  if(DEFINED arg_VARIANT)
    list(APPEND flags "--variant=${arg_VARIANT}")
  endif()
  if(DEFINED arg_DATABASE)
    cmake_path(ABSOLUTE_PATH arg_DATABASE)
    list(APPEND flags "--db=${arg_DATABASE}")
  endif()

  cmake_path(ABSOLUTE_PATH program)
  cmake_path(GET program STEM LAST_ONLY name)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_autogpu")
  add_custom_command(
    OUTPUT "${folder}/${name}.cu" "${folder}/${name}.h"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND autogpu::autogpu compile "${program}" -o "${folder}/${name}.cu" ${flags}
    DEPENDS "${program}" ${arg_DEPENDS} ${arg_DATABASE} autogpu::autogpu
    COMMENT "Compiling ${name}.dsp"
    VERBATIM)
  target_sources(${target} PRIVATE "${folder}/${name}.cu" "${folder}/${name}.h")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  target_compile_features(${target} PRIVATE cuda_std_17)
endfunction()

cmake_policy(POP)
