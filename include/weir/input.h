#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace weir {

namespace engine {
class Engine;
}  // namespace engine
namespace input {
class RowSource;
}  // namespace input

// kJsonLines also stands for an array of objects.
enum class InputFormat { kDetect, kParquet, kArrow, kCsv, kJsonLines, kAvro };
// Of CSV: double quotes, which within a value are doubled or follow a backslash; or single ones.
enum class Quoting { kDetect, kDouble, kBackslash, kSingle, kNone };
enum class DateOrder { kDetect, kDayFirst, kMonthFirst };
enum class DecimalMark { kDetect, kPoint, kComma };

// How files are read. What is not given is told from the files, or asked for; see
// docs/reference/input.md.
struct InputOptions {
  InputFormat format = InputFormat::kDetect;
  std::string schema;  // Types for some or all columns: "zip string, fare decimal(9, 2)".

  // For CSV and JSON.
  std::string encoding;  // As iconv names it.
  DateOrder date_order = DateOrder::kDetect;
  DecimalMark decimal_mark = DecimalMark::kDetect;

  // For CSV.
  std::string separator;  // One ASCII character, or "tab".
  Quoting quoting = Quoting::kDetect;
  std::optional<int> skip_lines;    // Above the header.
  std::vector<std::string> header;  // For files that have none.
  // Each is null in any column: without quotes, unless it is empty.
  std::vector<std::string> nulls;
  bool trim = false;  // Takes the spaces off strings that are not in quotes.
};

// The rows for one write. They are streamed, so an Input serves only once. Where two rows tie,
// the later one wins.
class Input {
 public:
  // `schema` is as in InputOptions. A value that does not fit its type there fails the write.
  static Input FromReader(std::shared_ptr<arrow::RecordBatchReader> reader,
                          std::string schema = "");

  // Each path is a file, a folder or a glob, local or on S3, or "-" for standard input. The files
  // of a folder or glob are taken in name order.
  static Input FromFiles(std::vector<std::string> paths, InputOptions options = {});

 private:
  friend class Table;
  friend class engine::Engine;
  explicit Input(std::shared_ptr<input::RowSource> source) : source_(std::move(source)) {}

  std::shared_ptr<input::RowSource> source_;
};

}  // namespace weir
