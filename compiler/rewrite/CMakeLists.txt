autogpu_library(rewrite FOLDERS . USES autogpu_ir HIDES autogpu_front)
autogpu_embed(autogpu_rewrite rule_files ../../rewrite-rules *.rules)
