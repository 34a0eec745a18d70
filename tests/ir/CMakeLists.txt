autogpu_test(ir USES autogpu_ir)
