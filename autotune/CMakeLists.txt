autogpu_library(judge FOLDERS judge USES autogpu_ir)
