// One operator, written by its plugin.
#pragma once

#include <set>

#include "core/emit/addresses.hpp"

namespace toolkit {

/// What the plugins ask for, over all the models of one firmware.
struct Supplies {
  ConstantPool constants;
  std::set<std::string> support_names;
  std::string support;
  std::set<std::string> libraries;
};

struct KernelText {
  std::string statements;
  std::string setup;
};

/// In a cascade, the statements use these variables.
inline constexpr const char* kFirstRow = "tk_first";
inline constexpr const char* kEndRow = "tk_end";
/// The variable that holds the row at the start of a sliding ring.
std::string top_row_of(TensorId ring);

/// `cascade` is null for an operator that runs whole.
KernelText write_kernel(const Job& job, const Target& target, const Addresses& addresses,
                        OperatorRef ref, const Cascade* cascade, Supplies& supplies);

/// Throws a TargetError that lists the operators whose plugins cannot write C.
void check_emittable(const Job& job, const Target& target);

}  // namespace toolkit
