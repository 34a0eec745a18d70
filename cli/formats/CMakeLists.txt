find_package(PNG REQUIRED)

autogpu_library(formats FOLDERS . USES autogpu_ir HIDES PNG::PNG)
