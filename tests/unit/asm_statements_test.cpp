#include "plugins/tuned/family/asm_statements.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

TEST_CASE("a statement of assembly holds all of a predicated block") {
  const auto lines_in_first = [](const std::string& second) {
    std::vector<std::string> lines(8, R"("nop\n")");
    lines[1] = '"' + second + R"(\n")";
    const std::string text = toolkit::plugins::tuned::asm_statements(lines, 2);
    return std::ranges::count(text.substr(0, text.find(';')), '\n') + 1;
  };
  CHECK(lines_in_first("isb") == 2);
  CHECK(lines_in_first("vpsel q0, q1, q2") == 2);
  CHECK(lines_in_first("it ne") == 3);
  CHECK(lines_in_first("itee ne") == 5);
  CHECK(lines_in_first("  vpst") == 3);
  CHECK(lines_in_first("  vpstete") == 6);
  CHECK(lines_in_first("vptt.s8 ge, q0, q1") == 4);
}
