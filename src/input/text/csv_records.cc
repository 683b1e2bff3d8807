#include <bitset>

#include "base/text.h"
#include "input/text/text_records.h"
#include "input/types/column_plan.h"
#include "schema/column_names.h"

namespace weir::input {
namespace {

class CsvRecords : public TextRecords {
 public:
  CsvRecords(const TextBlock& block, const CsvLayout& layout, const InputOptions& options,
             TextWarnings& warnings, arrow::MemoryPool* pool)
      : name_(block.layout->name),
        layout_(layout),
        options_(options),
        warnings_(warnings),
        rows_(block.text, layout.dialect, pool),
        unchecked_(block.text),
        ends_file_(block.is_last),
        was_warned_of_(layout.names.size()) {
    for (const std::string& name : layout.names) name_hashes_.set(QuickHash(name));
  }

  // Files that were run together have their header more than once.
  bool Next() override {
    while (rows_.Next()) {
      likeness_ = LikenessToHeader();
      if (likeness_ != Likeness::kSame) return true;
      warnings_.Add("header", name_ + " repeats its header, which is skipped");
    }
    return false;
  }

  std::string_view text() const override { return rows_.text(); }

  Status Observe(ShapeGuess& row, const Whereabouts& where) override {
    for (size_t i = guesses_.size(); i < layout_.names.size(); ++i) {
      ShapeGuess* guess = guesses_.emplace_back(row.Field(NameOf(i)));
      if (guess != nullptr) guess->is_unnamed = NameOf(i) != layout_.names[i];
    }
    ARROW_RETURN_NOT_OK(CheckRow());
    for (size_t i = 0; i < guesses_.size(); ++i) {
      CsvCell& cell = rows_.cells()[i];
      if (guesses_[i] == nullptr || IsNull(cell)) continue;
      if (TypeGuess* guess = guesses_[i]->AsScalar())
        guess->Observe(cell.text, WrittenOf(cell), where);
    }
    return Status::OK();
  }

  Result<std::vector<const ColumnPlan*>> ColumnsOf(const ColumnPlan& row) const override {
    static const ColumnPlan kIgnored{.form = {arrow::null()}, .is_dropped = true};
    std::vector<const ColumnPlan*> columns;
    std::set<int> taken;
    for (size_t i = 0; i < layout_.names.size(); ++i) {
      const int index = row.FindChild(NameOf(i));
      if (index < 0 && (!row.takes_just_its_fields || row.unseen_names.Has(NameOf(i))))
        return InvalidInput("column ", Quoted(NameOf(i)),
                            " is not in the table; drop or rename it");
      if (index >= 0 && !taken.insert(index).second) {
        return InvalidInput("column ", row.children[index].name,
                            " occurs twice, the second time as ", Quoted(layout_.names[i]),
                            "; rename one");
      }
      if (index >= 0) ARROW_RETURN_NOT_OK(row.children[index].CheckSpelling(NameOf(i)));
      columns.push_back(index >= 0 ? &row.children[index] : &kIgnored);
    }
    return columns;
  }

  Status AppendTo(TextColumn& rows, const Whereabouts& where) override {
    ARROW_RETURN_NOT_OK(CheckRow());
    std::vector<TextColumn>& columns = rows.children();
    if (ends_file_ && Trim(rows_.rest()).empty()) ARROW_RETURN_NOT_OK(CheckIsNoTotal(columns));
    for (size_t i = 0; i < columns.size(); ++i) {
      CsvCell& cell = rows_.cells()[i];
      TextColumn& column = columns[i];
      if (IsNull(cell)) {
        column.AppendNull();
      } else if (!column.Append(cell.text, WrittenOf(cell))) {
        ARROW_RETURN_NOT_OK(At("column " + column.plan().name,
                               column.children().empty() ? column.Refusal(cell.text)
                                                         : AppendJsonText(cell.text, column)));
      } else if (column.type_id() == arrow::Type::STRING && was_warned_of_[i] == 0) {
        was_warned_of_[i] = WarnOfString(cell, column.plan().name, where) ? 1 : 0;
      }
    }
    rows.EndNested();
    return Status::OK();
  }

 private:
  enum class Likeness : uint8_t { kNone, kSame, kOtherOrder };

  static constexpr size_t kNameHashes = 4096;

  static size_t QuickHash(std::string_view name) {
    name = Trim(name);
    if (name.empty()) return 0;
    return ((name.size() * 1021) + ((name.front() | 0x20U) * 31) + (name.back() | 0x20U)) %
           kNameHashes;
  }

  Likeness LikenessToHeader() {
    const size_t width = layout_.names.size();
    if (width == 1 || rows_.cells().size() < width) return Likeness::kNone;
    const std::span cells = std::span(rows_.cells()).first(width);
    const auto may_be_name = [&](const CsvCell& cell) {
      return name_hashes_[QuickHash(cell.text)] || cell.text.starts_with(kByteOrderMark);
    };
    if (!std::ranges::all_of(cells, may_be_name)) return Likeness::kNone;
    std::vector<std::string> own(width);
    std::vector<std::string> header(width);
    std::ranges::transform(cells, own.begin(), KeyOfName, &CsvCell::text);
    std::ranges::transform(layout_.names, header.begin(), KeyOfName);
    if (own == header) return Likeness::kSame;
    return std::ranges::is_permutation(own, header) ? Likeness::kOtherOrder : Likeness::kNone;
  }

  // Two stray quotes make one cell of all that is between them.
  bool MayBeSeveralRows() const {
    const std::string_view text = rows_.text();
    if (layout_.dialect.separator != '\t' || options_.quoting != Quoting::kDetect ||
        layout_.names.size() == 1 || text.find('\n') == std::string_view::npos) {
      return false;
    }
    return std::ranges::all_of(Split(text, '\n'), [&](const std::string& line) {
      return std::ranges::count(line, '\t') + 1 == std::ssize(layout_.names);
    });
  }

  // A writer that quotes every cell writes null as an empty quoted one.
  bool MayBeQuotedNull(const CsvCell& cell) {
    return cell.text.empty() && layout_.header.starts_with('"') &&
           std::ranges::all_of(rows_.cells(), &CsvCell::is_quoted);
  }

  Written WrittenOf(const CsvCell& cell) {
    return cell.is_quoted && !MayBeQuotedNull(cell) ? Written::kQuoted : Written::kBare;
  }

  std::string NameOf(size_t column) const {
    const std::string& name = layout_.names[column];
    return schema::StoredName(name).empty() ? Concat("column_", column + 1) : name;
  }

  // Whether the cell is null whatever its column's type. It also trims it, if that is asked for.
  bool IsNull(CsvCell& cell) const {
    if (cell.is_quoted) return cell.text.empty() && std::ranges::count(options_.nulls, "") > 0;
    if (options_.trim) cell.text = Trim(cell.text);
    return cell.text.empty() || cell.text == "\\N" ||
           (!options_.nulls.empty() && std::ranges::count(options_.nulls, cell.text) > 0);
  }

  Status CheckRow() {
    const std::vector<CsvCell>& cells = rows_.cells();
    const size_t width = layout_.names.size();
    // These throw, since setting one row aside would not mend them.
    if (likeness_ == Likeness::kOtherOrder)
      OrThrow(InvalidInput("it is the header in another order; give its rows a file of their own"));
    if (MayBeSeveralRows()) {
      OrThrow(
          InvalidInput("its quotes may enclose several lines, or be text in rows of their own; ",
                       "give ", Option("quoting", "double"), " or ", Option("quoting", "none")));
    }
    if (!unchecked_.empty()) is_all_utf8_ = IsUtf8(std::exchange(unchecked_, {}));
    for (size_t i = 0; !is_all_utf8_ && i < cells.size(); ++i) {
      if (!IsUtf8(cells[i].text))
        return At(Concat("column ", i < width ? NameOf(i) : Concat(i + 1)), NotUtf8());
    }
    if (const size_t cell = rows_.broken_cell(); cell != 0) {
      return InvalidInput(
          "column ", cell <= width ? NameOf(cell - 1) : Concat(cell),
          ": more follows its closing quote; double each quote within quotes, or give ",
          Option("quoting"));
    }
    const auto is_blank = [](const CsvCell& cell) { return Trim(cell.text).empty(); };
    if (cells.size() < width ||
        (cells.size() > width && !std::ranges::all_of(std::span(cells).subspan(width), is_blank))) {
      return InvalidInput("it has ", cells.size(), cells.size() == 1 ? " cell" : " cells",
                          ", but the header has ", width, " (", Quoted(rows_.text()), "); ",
                          cells.size() < width
                              ? "is it cut short, or no row at all?"
                              : "put quotes around a value that holds the separator, or give " +
                                    Option("separator"));
    }
    return Status::OK();
  }

  // A string is stored as it is, though it may not be what was meant.
  bool WarnOfString(const CsvCell& cell, const std::string& column, const Whereabouts& where) {
    const std::string_view text = cell.text;
    const bool has_spaces = !cell.is_quoted && (text.front() == ' ' || text.back() == ' ');
    const bool may_be_null =
        cell.is_quoted ? MayBeQuotedNull(cell)
                       : text.size() > 2 && text.size() <= 4 && IsNullWord(text) && text != "None";
    if (!has_spaces && (!may_be_null || !options_.nulls.empty())) return false;
    warnings_.Add(
        "column " + column,
        Concat(where(), ": column ", column, " has ", Quoted(text), ", which is stored as it is; ",
               has_spaces ? Option("trim") + " takes such spaces off"
                          : Concat(Option("null", text), " makes it null")));
    return true;
  }

  // For a file's last row, where spreadsheets and reports put their sums.
  Status CheckIsNoTotal(const std::vector<TextColumn>& columns) {
    const std::string label = ToLower(Leading(Trim(rows_.cells()[0].text), 16));
    const auto holds_numbers = [](const TextColumn& column) {
      return arrow::is_numeric(column.type_id()) || arrow::is_decimal(column.type_id());
    };
    if ((label != "total" && label != "totals" && label != "total:" && label != "grand total") ||
        columns[0].type_id() != arrow::Type::STRING || std::ranges::none_of(columns, holds_numbers))
      return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector declared, ParseDeclaredTypes(options_.schema));
    if (FieldLike(declared, NameOf(0)) != nullptr) return Status::OK();
    return InvalidInput("it looks like a line of totals; remove it, or if it is a row, give ",
                        Option("schema", columns[0].plan().name + " string"));
  }

  const std::string& name_;
  const CsvLayout& layout_;
  const InputOptions& options_;
  TextWarnings& warnings_;
  CsvRows rows_;
  std::string_view unchecked_;  // The block, until it has been checked for being UTF-8.
  bool is_all_utf8_ = false;
  bool ends_file_;
  std::bitset<kNameHashes> name_hashes_;
  Likeness likeness_ = Likeness::kNone;  // Of the row.
  std::vector<uint8_t> was_warned_of_;
  std::vector<ShapeGuess*> guesses_;
};

}  // namespace

std::unique_ptr<TextRecords> CsvRecordsOf(const TextBlock& block, const InputOptions& options,
                                          TextWarnings& warnings, arrow::MemoryPool* pool) {
  const CsvLayout& layout = *block.layout->csv;  // NOLINT(*-optional-access)
  return std::make_unique<CsvRecords>(block, layout, options, warnings, pool);
}

}  // namespace weir::input
