find_package(inja REQUIRED)

autogpu_library(templates FOLDERS text USES autogpu_ir HIDES pantor::inja)
autogpu_embed(autogpu_templates template_files templates *.inja *.cuh)

autogpu_library(codegen FOLDERS . fusion registers strategies USES autogpu_templates autogpu_rewrite)

if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/emit/CMakeLists.txt")
  add_subdirectory(emit)
endif()
