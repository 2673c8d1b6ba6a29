#include "core/report/table.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace toolkit {

std::string format_table(std::string_view alignment, const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::size_t space =
          i + 1 == row.size() && alignment[i] == 'l' ? 0 : widths[i] - row[i].size();
      line.append(2 + (alignment[i] == 'r' ? space : 0), ' ');
      line += cell;
      line.append(alignment[i] == 'r' ? 0 : space, ' ');
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::vector<Row> first_rows(std::vector<Row> rows) {
  constexpr std::size_t kMostRows = 8;
  if (rows.size() <= kMostRows) return rows;
  rows[kMostRows] = {cat("and ", rows.size() - kMostRows, " more")};
  rows.resize(kMostRows + 1);
  return rows;
}

}  // namespace toolkit
