find_program(ANTLR4_TOOL antlr4 REQUIRED)
find_path(ANTLR4_INCLUDE_DIR antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
find_library(ANTLR4_LIBRARY antlr4-runtime REQUIRED)

set(generated DspLexer.cpp DspLexer.h DspParser.cpp DspParser.h)
list(TRANSFORM generated PREPEND "${CMAKE_CURRENT_BINARY_DIR}/")
add_custom_command(
  OUTPUT ${generated}
  COMMAND "${ANTLR4_TOOL}" -Dlanguage=Cpp -Werror -no-listener -package autogpu::grammar
          -o "${CMAKE_CURRENT_BINARY_DIR}" Dsp.g4
  DEPENDS Dsp.g4
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMENT "Generating the parser"
  VERBATIM)

add_library(autogpu_grammar STATIC ${generated})
target_include_directories(autogpu_grammar SYSTEM PUBLIC
  "${CMAKE_CURRENT_BINARY_DIR}" "${ANTLR4_INCLUDE_DIR}")
target_link_libraries(autogpu_grammar PUBLIC "${ANTLR4_LIBRARY}")
