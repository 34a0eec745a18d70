# Clang's formatter, from its archives: the imported targets would pull in all of libLLVM.
find_path(CLANG_INCLUDE_DIR clang/Format/Format.h REQUIRED)
set(formatter "")
foreach(archive clangFormat clangToolingInclusions clangToolingCore clangRewrite clangLex clangBasic
                LLVMFrontendOpenMP LLVMTargetParser LLVMSupport LLVMDemangle)
  find_library(ARCHIVE_${archive} lib${archive}.a REQUIRED)
  list(APPEND formatter "${ARCHIVE_${archive}}")
endforeach()

autogpu_library(emit FOLDERS . USES autogpu_codegen HIDES autogpu_templates ${formatter})
target_include_directories(autogpu_emit SYSTEM PRIVATE "${CLANG_INCLUDE_DIR}")
