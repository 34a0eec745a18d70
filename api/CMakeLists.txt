autogpu_library(api FOLDERS . USES autogpu_autotune autogpu_front autogpu_emit)
add_dependencies(autogpu_api autogpu-worker)
