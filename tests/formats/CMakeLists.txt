autogpu_test(formats USES autogpu_formats)
