// Source files as people save them, imports, and the limits on both.
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tests/language/support.hpp"

namespace autogpu {
namespace {

namespace fs = std::filesystem;

class Folder {
 public:
  Folder() {
    std::string pattern = fs::temp_directory_path() / "autogpu-language-XXXXXX";
    path_ = mkdtemp(pattern.data());
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { fs::remove_all(path_); }

  fs::path write(const std::string& name, const std::string& text) const {
    fs::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << text;
    return path_ / name;
  }

  // The report for a main file with this text.
  [[nodiscard]] std::string refusal(const std::string& text) const {
    return report_of([&] { load_program(write("main.dsp", text)); });
  }

 private:
  fs::path path_;
};

std::string repeated(const std::string& text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

std::string refusal(const std::string& source) {
  return report_of([&] { parse_program(source, "p.dsp"); });
}

TEST_CASE("a program is named after its file, and lists its interface in order") {
  const Folder folder;
  const Program program = load_program(folder.write(
      "blur.dsp", "setup k: f32[K]\ninput x: f32[N, K]\ninput gain: f32\noutput b, a = x, gain"));
  CHECK(program.name == "blur");
  CHECK(program.sizes == std::vector<std::string>{"K", "N"});
  CHECK(program.setups.at(0).name == "k");
  CHECK(program.inputs.at(1).name == "gain");
  CHECK(program.outputs.at(0).name == "b");
}

TEST_CASE("a byte order mark, line ends and tabs change nothing") {
  const Value plain = parse_program("input x: f32[N]\noutput y = -x\n").outputs[0].value;
  for (const char* start : {"", "\xEF\xBB\xBF", "\xEF\xBB\xBF# \u03C3 \U0001F600 "}) {
    for (const char* end : {"\n", "\r\n", "\r", "\t \r\n"}) {
      const auto text = [&](const char* value) {
        return fmt::format("{0}{1}\tinput\tx: f32[N]{1}output y =\t{2}", start, end, value);
      };
      CHECK(parse_program(text("-x")).outputs[0].value == plain);
      check_contains(refusal(text("z")), "p.dsp:3:12: error: unknown name 'z'");
    }
  }
}

TEST_CASE("a file that is not UTF-8 text is refused") {
  using namespace std::string_literals;
  check_contains(refusal("\xFF\xFEo\0u\0"s), "p.dsp:1:1: error: the file is UTF-16");
  check_contains(refusal("o\0u\0"s), "p.dsp:1:2: error: the byte 0x00 is not UTF-8 text");
  for (const char* bytes :
       {"\xE9t", "\x80", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82"}) {
    check_contains(refusal("\n# \u00E9"s + bytes), "p.dsp:2:4: error: the byte 0x");
  }
  check_contains(refusal(""), "p.dsp:1:1: error: the program has no output");
}

TEST_CASE("a file that cannot be read is named, with the cause") {
  const Folder folder;
  const fs::path there = folder.write("a.dsp", "").parent_path();
  check_contains(report_of([&] { load_program(there / "b.dsp"); }), "b.dsp': No such file");
  check_contains(report_of([&] { load_program(there); }), "Is a directory");
  check_contains(folder.refusal("import \"b.dsp\""), "main.dsp:1:8: error: cannot read '");
}

TEST_CASE("a wrong override is a usage error") {
  for (const auto& params :
       {ParamOverrides{{"m", "1"}}, {{"n", ""}}, {{"n", "1\n2"}}, {{"n", "sum"}}}) {
    Fault fault = Fault::internal;
    try {
      parse_program("param n = 1\noutput y = n", "p.dsp", params);
    } catch (const Error& error) {
      fault = error.fault();
    }
    CHECK(fault == Fault::usage);
  }
}

TEST_CASE("an import brings in defs, which see their own file") {
  const Folder folder;
  folder.write("lib/base.dsp", "param gain = 3\nlet sum = sum([gain, 1])\ndef scale(v) = v * sum");
  folder.write(
      "lib/a.dsp",
      "import \"base.dsp\"\ninput q: f32\ndef a(v) = scale(v)\ndef bad() = q\noutput z = q");
  folder.write("b.dsp", "import \"lib/../lib/base.dsp\"\ndef b(v) = scale(v) + 1\ndef bad() = 0");
  const std::string imports = "import \"lib/a.dsp\"\nimport \"b.dsp\"\n";
  const Program program =
      load_program(folder.write("main.dsp", imports + "let gain = 100\noutput y = a(b(scale(1)))"));
  CHECK(program.inputs.empty());
  CHECK(run(program, {}).at(0).get_integer(0) == 68);
  check_contains(folder.refusal(imports + "output y = gain"), "unknown name 'gain'");
  check_contains(folder.refusal(imports + "output y = bad()"), "'bad' is defined both in");
  check_contains(folder.refusal("import \"lib/a.dsp\"\noutput y = bad()"),
                 "a.dsp:4:13: error: 'q' has no value when its file is imported");
}

TEST_CASE("imports are limited") {
  const Folder folder;
  folder.write("a.dsp", "import \"./main.dsp\"");
  check_contains(folder.refusal("import \"a.dsp\""), "a.dsp:1:8: error: the imports form a cycle");
  check_contains(folder.refusal("import \"main.dsp\""), "the imports form a cycle");
  for (int i = 0; i < 110; ++i)
    folder.write(fmt::format("{}.dsp", i), fmt::format("import \"{}.dsp\"", i + 1));
  check_contains(folder.refusal("import \"0.dsp\""), "a program imports at most 100 files");
  folder.write("big.dsp", std::string(3 << 20, ' '));
  check_contains(folder.refusal("import \"big.dsp\""), "past its limit of 1 MiB");
}

TEST_CASE("what is past a limit is refused") {
  const std::string y = "input x: f32[A, B, C, D]\noutput y = ";
  const std::string steps = "the program is too large";
  const std::pair<std::string, std::string> cases[]{
      {std::string(2 << 20, '#'), "past its limit of 1 MiB"},
      {y + repeated("a", 100000), "at most 200 characters"},
      {y + repeated("(", 100000), "brackets nest more than 200 deep"},
      {repeated("def f() {\n", 10000), "brackets nest more than 200 deep"},
      {y + repeated("-", 100000) + "x", "nests more than 200 deep"},
      {y + repeated("x^", 10000) + "x", "nests more than 200 deep"},
      {y + repeated("x if true else ", 10000) + "x", "nests more than 200 deep"},
      {y + repeated("x+", 10000) + "x", "chains more than 1000"},
      {y + repeated("x<", 10000) + "x", "chains more than 1000"},
      {y + "x" + repeated("[:]", 10000), "chains more than 1000"},
      {y + "f(x)\ndef f(v) = f(v)", "calls nest more than 500 deep"},
      {y + "f()\ndef f(v=f()) = v", "calls nest more than 500 deep"},
      {y + "f(x)\ndef f(v) = f(v)" + repeated("+v", 900), "expressions and calls nest more than"},
      {y + "f(x)\ndef f(v) = " + repeated("abs(x=", 150) + "f(v)" + repeated(")", 150),
       "expressions and calls nest more than"},
      {y + "f(x, 60)\ndef f(v, n) = v if n == 0 else f(v + 1, n - 1) * f(v + 2, n - 1)", steps},
      {y + "f(1)\ndef f(t) = f((t, t))", "tuples and lists nest more than 16 deep"},
      {y + "f([0.5])\ndef f(t) = f(concat(t, t))", "overflows"},
      {y + "unstack(zeros(10^9))[0]", steps},
      {y + "(arange(0) + arange(60000)[:, None] + arange(60000)[:, None, None])[:]", steps},
      {y + "1 if sum(zeros([10^9])) > 0 else 2", "too large to compute at compile time"},
      {y + "zeros(arange(10^9))", "too large to compute at compile time"},
      {y + "(A + B + C + D)^1000", "grows past 4000 characters"},
      {y + "f(A)\ndef f(n) = f(maximum(n, B) * minimum(n, C))", "grows past 4000 characters"},
  };
  for (const auto& [source, message] : cases) {
    INFO(source.substr(0, 120));
    check_contains(refusal(source), message);
  }
}

TEST_CASE("large programs within the limits load") {
  const std::string row = "[" + repeated("-1.2345678901234567e-05, ", 127) + "],\n";
  std::string source = "input x0: f32[H, W]\nlet k = [" + repeated(row, 127) + "]\n";
  for (int i = 1; i <= 200; ++i) {
    source += fmt::format("let x{} = conv(x{}, k)[1:-1] / 2 + gaussian_blur(x0, 1.5)[{}:-{}]\n", i,
                          i - 1, i, i);
  }
  const Program program = parse_program(source + "output y = x200");
  CHECK(program.outputs[0].value.shape() == Shape{Size::symbol("H") - 400, Size::symbol("W")});
  CHECK(refusal("output y = " + repeated("(", 190) + repeated("1+", 800) + "1" +
                repeated(")", 190)) == "no error");
  CHECK(refusal("def f(n) = 0 if n == 0 else 1 + f(n - 1)\noutput y = f(490)") == "no error");
  CHECK(refusal("input x: f32[10^10]\noutput y = x + zeros([10^10]) * arange(10^10)") ==
        "no error");
}

}  // namespace
}  // namespace autogpu
