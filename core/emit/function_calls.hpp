// This declares and calls the C functions that a profile names for custom operators.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/emit/constants.hpp"
#include "core/emit/firmware_model.hpp"
#include "toolkit/emit.h"

namespace toolkit {

std::set<std::string> functions_of(const std::vector<FirmwareModel>& models);

/// Returns their part of the header. Every header has the same types, so that models which were
/// emitted apart can share a function.
std::string declare_functions(const std::set<std::string>& functions, const std::string& macro);

/// Returns the statements of the operator's step.
std::string call_function(const Workload& workload, OperatorRef ref, const tk_emit_call& call,
                          ConstantPool& constants);

/// Throws if emitted C has a function, a macro or a type of its own with one of the names.
void check_names_are_free(const std::set<std::string>& functions, std::string_view source);

}  // namespace toolkit
