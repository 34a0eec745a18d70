// Mistakes are reported at their place, in the user's terms, with a hint.
#include "tests/language/support.hpp"

namespace autogpu {
namespace {

struct Mistake {
  const char* source;   // it starts on line 3
  const char* message;  // "LINE:COLUMN: error: ...", or its start
  const char* hint = "";
};

void check_mistakes(std::initializer_list<Mistake> mistakes) {
  for (const Mistake& mistake : mistakes) {
    const std::string source =
        std::string("input x: f32[H, W]\nsetup k: f32[3, 3]\n") + mistake.source;
    const std::string report = report_of([&] { parse_program(source, "p.dsp"); });
    check_contains(report, std::string("p.dsp:") + mistake.message);
    check_contains(report, std::string("\n  hint: ") + mistake.hint);
  }
}

TEST_CASE("a report shows the line, a caret and a hint") {
  CHECK(report_of([] { parse_program("input image: f32[N]\noutput y = 2 * imgae", "a.dsp"); }) ==
        "a.dsp:2:16: error: unknown name 'imgae'\n"
        "  output y = 2 * imgae\n"
        "                 ^~~~~\n"
        "  hint: did you mean 'image'?");
}

TEST_CASE("syntax errors") {
  check_mistakes({
      {"ouptut y = x", "3:1: error: expected a statement, but found 'ouptut'",
       "did you mean 'output'?"},
      {"y = x", "3:1: error: expected a statement", "to name a value, write 'let y = ...'"},
      {"return x", "3:1: error: expected a statement", "here a line starts with param"},
      {"let y = x\n  + 1", "4:3: error: expected a statement, but found '+'", "to continue"},
      {"let y = x +", "3:12: error: expected a value, but found the end of the line",
       "to continue"},
      {"let y = x * / 2", "3:13: error: expected a value, but found '/'"},
      {"let y = 2 x", "3:11: error: expected the end of the line, but found 'x'", "is an operator"},
      {"let y = conv(x k)", "3:16: error: expected ')' or ',', but found 'k'",
       "is an operator or a comma"},
      {"let y = [1 2]", "3:12: error: expected ']', but found '2'", "is an operator or a comma"},
      {"let y = conv(x,, k)", "3:16: error: expected a value, but found ','"},
      {"let y = conv(x, mode=)", "3:22: error: expected a value, but found ')'"},
      {"let y = x[]", "3:11: error: expected a value, but found ']'"},
      {"let y = conv(x, k\nlet z = y", "3:13: error: this '(' is never closed", "add the ')'"},
      {"let y = conv(x, [1, 2)", "3:22: error: expected ']', but found ')'", "the '[' at line 3"},
      {"let y = x)", "3:10: error: this ')' closes nothing"},
      {"let y = x ** 2", "3:11: error: unexpected '**'", "a power is written x^2"},
      {"let y = x;", "3:10: error: unexpected ';'"},
      {"let y = x.T", "3:10: error: unexpected '.'"},
      {"let y = x \u2212 1", "3:11: error: unexpected '\u2212'", "outside comments"},
      {"let y = x\x01", "3:10: error: unexpected control character 0x01"},
      {"// a comment", "3:1: error: expected a statement", "a comment starts with #"},
      {"let y = conv(x, k, mode=\"same\")", "3:25: error: expected a value", "option words"},
      {"let y = conv(mode=same, x)", "3:25: error: an argument without a name follows"},
      {"let y = 1 if true", "3:18: error: expected 'else'", "a choice is written"},
      {"let if = 1", "3:5: error: expected a name, but found 'if'"},
      {"let y: f32 = 1", "3:6: error: expected '=', but found ':'", "the form is NAME = VALUE"},
      {"input y = 1", "3:9: error: expected ':', but found '='", "a declaration reads"},
      {"require H = 3", "3:11: error: expected the end of the line", "to compare, write '=='"},
      {"import filters", "3:8: error: expected text in double quotes"},
      {"import \"filters", "3:8: error: unexpected '\"'", "close the quotes"},
      {"def f(v):", "3:9: error: expected '=' or '{', but found ':'", "write 'def f(x) = value'"},
      {"def f(v, 1) = v", "3:10: error: expected a name, but found '1'"},
      {"def f(v) {\n  let w = v\n}", "5:1: error: expected 'return', but found '}'"},
      {"def f(v) {\n  output w = v\n}", "4:3: error: expected a statement",
       "here a line starts with let"},
      {"def f(v) {\n  return v\n  let w = v\n}", "5:3: error: expected '}'",
       "the result comes last"},
      {"let y = 9223372036854775808", "3:9: error: the number 9223372036854775808 is out of range"},
      {"let y = 1e999", "3:9: error: the number 1e999 is out of range"},
  });
}

TEST_CASE("errors in names and statements") {
  check_mistakes({
      {"let y = x", "3:1: error: the program has no output"},
      {"let x = 1", "3:5: error: 'x' is already defined, on line 1"},
      {"let H = 1", "1:14: error: 'H' would be a new size, but line 3 defines it"},
      {"def f(a, a) = a", "3:10: error: there are two parameters named 'a'"},
      {"def f(a) {\n  let a = 1\n  return a\n}\nlet y = f(1)",
       "4:7: error: 'a' is already defined"},
      {"let y = z\nlet z = 1", "3:9: error: 'z' is used before it has a value",
       "it is defined on line 4"},
      {"let y = convolve(x, k)", "3:9: error: unknown name 'convolve'", "did you mean 'conv'?"},
      {"let y = conv(x, k, mode=vaild)", "3:25: error: unknown name 'vaild'",
       "did you mean 'valid'?"},
      {"let y = True", "3:9: error: unknown name 'True'", "did you mean 'true'?"},
      {"let y = spectrum(x)", "3:9: error: unknown name 'spectrum'"},
      {"let y = untyped(x)", "3:9: error: unknown name 'untyped'"},
      {"let y = topk(x, 0)", "3:17: error: topk cannot take 0 of"},
      {"let y = x @ 2", "3:13: error: '@' takes vectors and matrices, but this is a scalar"},
      {"let y = ones([2, 3]) @ ones(2)", "3:22: error: the inner extents of [2, 3] @ [2] differ"},
      {"let a, b = 1, 2, 3", "3:12: error: there are 2 names, but this is a tuple of 3 values"},
      {"let a, b = x", "3:12: error: there are 2 names, but this is an array f32[H, W]"},
      {"output y = x, x", "3:12: error: expected a number or an array, but this is a tuple"},
      {"output y = conv",
       "3:12: error: expected a number or an array, but this is the function 'conv'"},
      {"param n = H", "3:11: error: a param is a number"},
      {"input y: float[N]", "3:10: error: unknown name 'float'", "did you mean 'f32'?"},
      {"input y: 3", "3:10: error: expected an element type, but this is the integer 3"},
      {"input y: f32[2 * N]", "3:18: error: unknown size 'N'"},
      {"input y: f32[0]", "3:14: error: the extent 0 of 'y' is less than 1"},
      {"input y: f32[None]", "3:14: error: expected an extent"},
      {"input y: f32[:]", "3:14: error: expected an extent"},
      {"input y: f32[1, 1, 1, 1, 1, 1, 1]", "3:13: error: an array has at most 6 axes"},
      {"require 1 > 2", "3:11: error: the requirement 1 > 2 is not met"},
      {"require H", "3:9: error: expected one bool, but this is the integer H"},
      {"require sum(k) > 0", "3:16: error: this must be decided by params and sizes alone"},
      {"let y = 1 if H > 2 else 0", "3:16: error: 'if' chooses at compile time", "where("},
      {"let y = 1 if sum(x) > 2 else 0", "3:21: error: 'if' chooses at compile time"},
      {"let y = H and true", "3:9: error: 'and' takes bools"},
  });
}

TEST_CASE("errors in calls") {
  check_mistakes({
      {"let y = conv(x)", "3:9: error: 'conv' needs the argument 'k'",
       "the call is conv(x, k, mode="},
      {"let y = conv(x, k, boarder=0)", "3:20: error: 'conv' has no parameter 'boarder'",
       "did you mean 'border'?"},
      {"let y = conv(x, k, k=k)", "3:20: error: 'k' is given twice"},
      {"let y = abs(x, 1)", "3:16: error: 'abs' takes at most 1 argument"},
      {"let y = x(1)", "3:9: error: cannot call an array f32[H, W]"},
      {"let y = conv(x, k, mode=wrap)", "3:25: error: mode= cannot be the word 'wrap'",
       "it is same, valid or full"},
      {"let y = conv(x, k, border=reflect)", "3:27: error: border=reflect is ambiguous",
       "write symmetric for ba|abcd, or reflect101 for cb|abcd"},
      {"let y = pad(x, 1, 1, border=mirror)", "3:29: error: border=mirror is ambiguous"},
      {"let y = conv(x, k, border=ignore)", "3:27: error: border=ignore is only for lcc"},
      {"let y = conv(x, k, border=k)", "3:27: error: border= cannot be an array f32[3, 3]"},
      {"let y = conv(x, k, anchor=3)", "3:27: error: the anchor 3 is outside a kernel of extent 3"},
      {"let y = conv(x, k, anchor=[1])", "3:27: error: 'anchor' has 1 number for 2 axes"},
      {"let y = conv(x, k, anchor=1, mode=full)",
       "3:27: error: anchor= has no meaning with mode=full"},
      {"let y = conv(x, k, axes=2)", "3:25: error: there is no axis 2 in an array of rank 2"},
      {"let y = conv(x, k, axes=[0, -2])", "3:25: error: axis 0 is listed twice"},
      {"let y = conv(x, k[0], axes=[0, 1])",
       "3:28: error: axes= lists 2 axes, but the kernel has rank 1"},
      {"let y = conv(x, k, axes=H)", "3:25: error: an axis must be known at compile time"},
      {"let y = conv(x[0], k)", "3:9: error: the kernel has rank 2, but the data has rank 1"},
      {"let y = conv(x, 2)", "3:17: error: the kernel is a scalar"},
      {"let y = conv([[1]], k, mode=valid)",
       "3:9: error: in valid mode, the kernel [3, 3] does not fit"},
      {"let y = min(H, 3)", "3:9: error: the second argument of min is its axes",
       "to compare two values, use minimum"},
      {"let y = max(x * 1j)", "3:9: error: 'max' does not take complex numbers"},
      {"let y = sum(x, keepdims=1)", "3:25: error: expected one bool"},
      {"let y = zeros(H, W)", "3:18: error: expected an element type", "the shape is one list"},
      {"let y = zeros([2, 0])", "3:15: error: the extent 0 is less than 1"},
      {"let y = reshape(k, [2, -1])", "3:9: error: cannot reshape [3, 3] to [2, -1]"},
      {"let y = reshape(k, [-1, -1])", "3:20: error: only one extent can be -1"},
      {"let y = transpose(k, [0])", "3:22: error: the new order lists 1 axis, but the array has 2"},
      {"let y = pad(k, -1, 0)", "3:16: error: cannot pad by -1"},
      {"let y = unstack(x)", "3:9: error: the number of parts must be known at compile time"},
      {"let y = concat(1, 2)", "3:9: error: concat cannot join scalars"},
      {"let y = arange(0, 3, 0)", "3:22: error: the step cannot be 0"},
  });
}

TEST_CASE("errors in types and shapes") {
  check_mistakes({
      {"let y = k + [1, 2]", "3:11: error: the shapes [3, 3] and [2] do not broadcast"},
      {"let r = [[1, 2], [3]]\nlet y = conv(x, r)",
       "3:9: error: cannot join the shapes [2] and [1]"},
      {"let y = x > 0 & x < 1", "3:15: error: '&' takes bools and integers", "it binds tighter"},
      {"let y = x < 1j", "3:11: error: '<' does not take complex numbers"},
      {"let y = x + valid",
       "3:13: error: expected a number or an array, but this is the word 'valid'"},
      {"output y = []", "3:12: error: an array cannot be empty"},
      {"let y = H // 0", "3:11: error: integer division by zero"},
      {"let y = 10^30", "3:11: error: a size overflows 64 bits", "integers have 64 bits"},
      {"let y = x[:H / 2]", "3:14: error: expected integers, but this is a real number",
       "divide with //"},
      {"let y = x[argmax(x)]", "3:11: error: this value must be known at compile time"},
      {"let y = k[3]", "3:11: error: the index 3 is outside an axis of extent 3"},
      {"let y = k[2:1]", "3:10: error: the slice of axis 0, of extent 3, is empty"},
      {"let y = k[::0]", "3:11: error: the step of a slice cannot be 0"},
      {"let y = k[0, 0, 0]", "3:10: error: 3 indices for an array of rank 2"},
      {"let y = k[..., ...]", "3:10: error: a subscript has at most one '...'"},
      {"let y = k[[0, 1]]", "3:11: error: a list can be the only index"},
      {"let y = k[None, None, None, None, None]", "3:10: error: an array has at most 6 axes"},
  });
}

}  // namespace
}  // namespace autogpu
