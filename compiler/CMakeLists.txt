autogpu_library(ir FOLDERS support ir operators evaluate USES fmt::fmt HIDES Threads::Threads)

foreach(folder front rewrite)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()
