#include "input/text/csv_layout.h"

#include <algorithm>

#include "base/text.h"
#include "schema/column_names.h"
#include "schema/table_schema.h"

namespace weir::input {
namespace {

constexpr size_t kMostRowsToJudge = 100;

// The start of a file, as one dialect has it.
class CsvTrial {
 public:
  CsvTrial(std::string_view head, const CsvDialect& dialect, const InputOptions& options,
           const std::vector<std::string>& key, arrow::MemoryPool* pool)
      : dialect_(dialect) {
    CsvRows rows(head.substr(0, WholeCsvRows(head, dialect)), dialect, pool);
    while (rows_.size() < kMostRowsToJudge && rows.Next()) {
      const auto is_filled = [](const CsvCell& cell) { return !Trim(cell.text).empty(); };
      rows_.push_back({rows.text(), rows.rest().begin(), rows.cells().size(),
                       static_cast<size_t>(std::ranges::count_if(rows.cells(), is_filled))});
    }
    width_ = options.header.size();
    if (rows_.empty() || !options.header.empty()) return;
    const size_t candidates = options.skip_lines ? 1 : rows_.size();
    const size_t most_filled = std::ranges::max(rows_, {}, &Row::filled).filled;
    for (size_t i = 0; i < candidates; ++i) {
      const bool is_full = 2 * rows_[i].filled > most_filled;
      if ((has_key_ && !is_full) || !HasNames(rows_[i], key, pool)) continue;
      header_ = i;
      has_key_ = true;
      if (is_full) break;
    }
    if (!has_key_) {
      while (header_ + 1 < candidates && 2 * rows_[header_].filled <= most_filled) ++header_;
    }
    width_ = rows_[header_].width;
  }

  const CsvDialect& dialect() const { return dialect_; }
  bool has_rows() const { return !rows_.empty(); }
  bool has_key() const { return has_key_; }
  size_t first_row_cells() const { return rows_[0].width; }

  // The greater is the likelier.
  auto merit() const {
    const auto fitting = std::ranges::count(rows_, width_, &Row::width);
    // Any sign that a file lacks would make one cell of each row.
    return std::tuple(has_key_, width_ > 1 ? fitting : 0, width_);
  }

  Status TakeHeader(std::string_view head, CsvLayout& layout, arrow::MemoryPool* pool) const {
    const Row& header = rows_[header_];
    for (size_t i = 0; has_key_ && i < header_; ++i) {
      if (rows_[i].filled < header.filled) continue;
      const int64_t above = CountLines({head.begin(), header.text.begin()});
      return InvalidInput("line ", above + 1,
                          " looks like the header, but what is above it may be rows; ",
                          "if it is not, give ", Option("skip_lines", Concat(above)));
    }
    CsvRows row({header.text.begin(), header.end}, dialect_, pool);
    row.Next();
    if (row.cells().size() > CsvRows::kMostCells)
      return InvalidInput("it has more than 100,000 columns; are its line ends missing?");
    for (const CsvCell& cell : row.cells()) layout.names.emplace_back(cell.text);
    layout.header = header.text;
    layout.header_end = header.end - head.begin();
    if (header_ > 0) layout.first_skipped = rows_[0].text;
    const auto is_padded = [](const CsvCell& cell) {
      return cell.is_quoted ? cell.text.data()[-2] == ' '
                            : cell.text.empty() || cell.text[0] == ' ';
    };
    const std::span others = std::span(row.cells()).subspan(1);
    layout.dialect.is_padded = !others.empty() && !others[0].text.empty() &&
                               std::ranges::none_of(others, &CsvCell::has_escapes) &&
                               std::ranges::all_of(others, is_padded);
    return Status::OK();
  }

 private:
  struct Row {
    std::string_view text;
    std::string_view::iterator end;
    size_t width;
    size_t filled;
  };

  // A dot in the key may lead into a struct, or be part of a name.
  bool HasNames(const Row& row, const std::vector<std::string>& key,
                arrow::MemoryPool* pool) const {
    constexpr size_t kLongestName = 1024;
    CsvRows again({row.text.begin(), row.end}, dialect_, pool);
    if (key.empty() || !again.Next()) return false;
    return std::ranges::all_of(key, [&](const std::string& path) {
      const schema::NameIndex wanted(std::vector{schema::RootOfPath(path), path});
      return std::ranges::any_of(again.cells(), [&](const CsvCell& cell) {
        return cell.text.size() <= kLongestName && wanted.Has(cell.text);
      });
    });
  }

  CsvDialect dialect_;
  std::vector<Row> rows_;
  size_t header_ = 0;
  size_t width_ = 0;
  bool has_key_ = false;
};

bool HasBrokenQuotes(std::string_view head, const CsvDialect& dialect, arrow::MemoryPool* pool) {
  CsvRows rows(head.substr(0, WholeCsvRows(head, dialect)), dialect, pool);
  while (rows.Next()) {
    if (rows.broken_cell() != 0) return true;
  }
  return false;
}

// Whoever escapes quotes need not escape backslashes, and a lone one shows that. Two may then be
// meant as they are.
Status CheckBackslashesAreClear(std::string_view rows) {
  bool has_pair = false;
  bool has_lone = false;
  for (size_t at = 0; (at = rows.find('\\', at)) < rows.size() - 1; at += 2) {
    has_pair |= rows[at + 1] == '\\';
    has_lone |= rows[at + 1] != '\\' && rows[at + 1] != '"' && rows[at + 1] != 'N';
  }
  if (!has_pair || !has_lone) return Status::OK();
  return InvalidInput(
      "its backslashes escape quotes, but some stand alone, so two may mean one or ",
      "two; if they mean one, give ", Option("quoting", "backslash"),
      ", and otherwise save it with ", "doubled quotes");
}

// Another way of quoting is tried only if the usual one makes no sense of the text.
void JudgeQuoting(std::string_view rows, CsvLayout& layout, arrow::MemoryPool* pool) {
  CsvDialect escaped = layout.dialect;
  escaped.has_backslashes = true;
  const bool is_broken = HasBrokenQuotes(rows, layout.dialect, pool);
  if (rows.find("\\\"") != std::string_view::npos && !HasBrokenQuotes(rows, escaped, pool) &&
      (is_broken || WholeCsvRows(rows, escaped) > WholeCsvRows(rows, layout.dialect))) {
    layout.dialect = escaped;
  } else if (is_broken && layout.dialect.separator == '\t' &&
             layout.header.find('"') == std::string::npos) {
    layout.dialect.quote = 0;
    layout.has_stray_quotes = true;
  }
}

// Takes a line off `text`, and returns it without its end.
std::optional<std::string_view> TakeLine(std::string_view& text) {
  const size_t end = text.find_first_of("\r\n");
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
  return line;
}

// It takes Excel's line that names the separator off `text`.
Result<std::string> SeparatorsToTry(std::string_view& text, const std::string& given, char usual) {
  std::string separators = usual + std::string(",\t;|\x01");
  std::string_view rest = text;
  std::string_view line = TakeLine(rest).value_or("");
  if (line.starts_with('"') && line.ends_with('"')) line = line.substr(1, line.size() - 2);
  if (line.size() == 5 && ToLower(line).starts_with("sep=")) {
    separators = line.substr(4);
    text = rest;
  }
  if (given.empty()) return separators;
  if (given == "tab" || given == "\\t") return "\t";
  if (given.size() == 1 && given[0] > 0 && given.find_first_of("\"\r\n") == std::string::npos)
    return given;
  return InvalidInput(Option("separator"), " cannot be ", Quoted(given),
                      "; give one ASCII character, or tab");
}

}  // namespace

int64_t CountLines(std::string_view text) {
  int64_t lines = 0;
  for (size_t at = 0; (at = text.find('\n', at)) != std::string_view::npos; ++at) ++lines;
  for (size_t at = 0; (at = text.find('\r', at)) != std::string_view::npos; ++at)
    lines += text.substr(at + 1).starts_with('\n') ? 0 : 1;
  return lines;
}

Result<std::optional<CsvLayout>> FindCsvLayout(std::string_view head, const InputOptions& options,
                                               const std::vector<std::string>& key,
                                               char usual_separator, arrow::MemoryPool* pool) {
  std::string_view text = head;
  for (int skipped = 0; skipped < options.skip_lines.value_or(0); ++skipped) {
    if (!TakeLine(text)) return std::nullopt;
  }
  ARROW_ASSIGN_OR_RAISE(const std::string separators,
                        SeparatorsToTry(text, options.separator, usual_separator));
  CsvDialect dialect{.has_backslashes = options.quoting == Quoting::kBackslash};
  const std::string_view first_line = Trim(text.substr(0, text.find_first_of("\r\n")));
  if (options.quoting == Quoting::kSingle ||
      (options.quoting == Quoting::kDetect && first_line.starts_with('\'') &&
       first_line.ends_with('\''))) {
    dialect.quote = '\'';
  }
  if (options.quoting == Quoting::kNone) dialect.quote = 0;

  std::optional<CsvTrial> best;
  for (const char separator : separators) {
    dialect.separator = separator;
    CsvTrial trial(text, dialect, options, key, pool);
    if (!best || trial.merit() > best->merit()) best = std::move(trial);
  }
  if (!best || !best->has_rows()) return std::nullopt;
  CsvLayout layout{.dialect = best->dialect(), .names = options.header};
  layout.header_end = text.data() - head.data();
  layout.header = Join(options.header, {&layout.dialect.separator, 1});
  if (options.header.empty()) {
    ARROW_RETURN_NOT_OK(best->TakeHeader(head, layout, pool));
    layout.lacks_key = !key.empty() && !best->has_key();
  } else {
    layout.first_row_cells = best->first_row_cells();
  }
  if (options.quoting == Quoting::kDetect && dialect.quote == '"') {
    const std::string_view rows = head.substr(layout.header_end);
    JudgeQuoting(rows, layout, pool);
    if (layout.dialect.has_backslashes) ARROW_RETURN_NOT_OK(CheckBackslashesAreClear(rows));
  }
  return layout;
}

}  // namespace weir::input
