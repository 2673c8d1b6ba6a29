#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace toolkit {

using Row = std::vector<std::string>;

/// Returns indented columns of terminal-safe text. `alignment` has an 'l' or an 'r' for each
/// column.
std::string format_table(std::string_view alignment, const std::vector<Row>& rows);

/// Returns the first few rows, and then one that counts the rest.
std::vector<Row> first_rows(std::vector<Row> rows);

}  // namespace toolkit
