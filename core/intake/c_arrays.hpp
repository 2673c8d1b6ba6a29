// Reads the lists of bytes in C or C++ source. It runs no preprocessor.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace toolkit {

struct CArray {
  std::string name;  // It is empty for a bare list, as `xxd -i` prints from a pipe.
  std::size_t line = 0;
  bool is_list = false;  // Otherwise it is a string.
  std::string bytes;
  std::string fault;  // If it is not empty, `bytes` stop short, and this says why.
};

/// Returns each list of numbers, and each run of string literals, of at least 8 bytes.
std::vector<CArray> byte_arrays_in(std::string_view source);

}  // namespace toolkit
