// The figures of one family of kernels on one core. docs/reference/estimates.md gives the format.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace toolkit::plugins::costs {

template <class Value>
using ByName = std::map<std::string, Value, std::less<>>;

struct Price {
  double cycles = 0;
  double misses = 0;  // These are accesses to flash that wait, with the caches of the fit.
};

struct KernelFigures {
  std::uint64_t params_bytes = 0;
  ByName<Price> terms;
};

/// This is a function that a step names, or the pattern for those made from one macro.
struct Function {
  std::uint32_t stack_bytes = 0;      // It includes all that the function calls.
  std::uint32_t recursive_bytes = 0;  // Each further level of recursion adds this.
  std::vector<std::string> uses;
};

/// The linker keeps or drops a piece of code or data as a whole.
struct Piece {
  std::uint64_t bytes = 0;
  std::vector<std::string> uses;
};

/// It is a sum of products. A factor is a variable, or a test such as `t2=3`.
using Formula = ByName<double>;

double evaluate(const Formula& formula, const ByName<std::int64_t>& variables);

struct Table {
  ByName<KernelFigures> kernels;
  ByName<Function> functions;
  ByName<Piece> pieces;
  ByName<Formula> formulas;
};

/// It returns null if the family has not been fitted on the core.
const Table* find_table(std::string_view family, std::string_view core);

}  // namespace toolkit::plugins::costs
