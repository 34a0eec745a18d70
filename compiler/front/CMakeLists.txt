autogpu_library(front FOLDERS . blocks USES autogpu_ir HIDES autogpu_grammar)
autogpu_embed(autogpu_front library_files ../library *.dsp)
