// Runs the cases of tests/sql, whose README has the format.

#include <arrow/compute/cast.h>

#include <format>
#include <fstream>

#include "base/text.h"
#include "sql/parse/type_names.h"
#include "support.h"
#include "weir/view.h"

namespace weir::test {
namespace {

using Lines = std::vector<std::string>;

struct SqlCase {
  int line;
  std::string word;
  std::string text;
  Lines expected;
};

std::filesystem::path SqlFolder() {
  return std::filesystem::path(__FILE__).parent_path().parent_path() / "sql";
}

Lines SqlFiles() {
  Lines names;
  for (const auto& entry : std::filesystem::directory_iterator(SqlFolder())) {
    if (entry.path().extension() == ".test") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<SqlCase> CasesIn(const std::string& name) {
  std::vector<SqlCase> cases;
  std::ifstream file(SqlFolder() / name);
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    if (line.starts_with("own ")) line.erase(0, 4);
    if (line.starts_with("  ")) {
      cases.at(cases.size() - 1).expected.push_back(line.substr(2));
    } else if (!line.empty() && line[0] != '#') {
      cases.push_back({number, line.substr(0, line.find(' ')), line.substr(line.find(' ') + 1)});
    }
  }
  return cases;
}

std::string ShownInFile(const arrow::Scalar& value) {
  const arrow::Type::type id = value.type->id();
  if (!value.is_valid) return "NULL";
  std::string text = value.ToString();
  if (arrow::is_floating(id)) {
    const double number = Must(ParseNumber<double>(text));
    return std::isnan(number) ? "nan" : std::format("{:.12g}", number + 0.0);
  }
  if (id == arrow::Type::DECIMAL128 && text.find('.') != std::string::npos) {
    text.erase(text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.pop_back();
  }
  if (id == arrow::Type::TIMESTAMP) text.resize(text.ends_with("00:00:00.000000Z") ? 10 : 26);
  return id == arrow::Type::STRING ? "'" + text + "'" : text;
}

Result<Lines> LinesOf(const Result<std::shared_ptr<arrow::RecordBatchReader>>& reader) {
  ARROW_RETURN_NOT_OK(reader);
  ARROW_ASSIGN_OR_RAISE(const arrow::RecordBatchVector batches, (*reader)->ToRecordBatches());
  Lines lines;
  for (const BatchPtr& batch : batches) {
    Must(batch->ValidateFull());
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      Lines values;
      for (const auto& column : batch->columns())
        values.push_back(ShownInFile(*Must(column->GetScalar(row))));
      lines.push_back(Join(values, " | "));
    }
  }
  return lines;
}

Lines SortedLines(Lines lines) {
  std::ranges::sort(lines);
  return lines;
}

class SqlFileTest : public TableTest, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    for (const SqlCase& table : CasesIn("tables.txt")) {
      const arrow::FieldVector fields = Must(sql::ParseNamesAndTypes(table.text));
      // Arrow's JSON has dates only as numbers, so they are cast from text.
      arrow::FieldVector written = fields;
      for (auto& field : written) {
        if (field->type()->id() == arrow::Type::DATE32) field = field->WithType(arrow::utf8());
      }
      const auto rows = ArrayOf(arrow::struct_(written), "[" + Join(table.expected, ",") + "]");
      const auto typed = Must(arrow::compute::Cast(*rows, arrow::struct_(fields)));
      tables_.emplace(table.word, Must(Table::Open(folder_ / table.word, {.key = {"id"}})));
      Must(tables_.at(table.word)
               .Upsert(InputOf({Must(arrow::RecordBatch::FromStructArray(typed))})));
    }
  }

  Result<Lines> Ask(const std::string& sql) const { return LinesOf(RunQuery(sql, tables_)); }

  // The ids that pass as a filter, in WHERE, and by the value of the condition.
  std::array<Result<Lines>, 3> Passing(const std::string& condition) const {
    Result<Lines> by_value = Ask(Concat("SELECT id, ", condition, " FROM ", table_));
    if (by_value.ok()) {
      std::erase_if(*by_value, [](const std::string& line) { return !line.ends_with("true"); });
      for (std::string& line : *by_value) line.resize(line.find(' '));
    }
    return {LinesOf(tables_.at(table_).Read({.columns = {"id"}, .where = condition})),
            Ask(Concat("SELECT id FROM ", table_, " WHERE ", condition)), by_value};
  }

  void Check(const SqlCase& each) {
    const auto& [line, word, text, expected] = each;
    if (word == "use") {
      table_ = text;
    } else if (word == "value") {
      const Lines values = Must(Ask(Concat("SELECT ", text, " FROM ", table_, " ORDER BY id")));
      EXPECT_EQ(Lines{Join(values, " | ")}, expected);
    } else if (word == "where") {
      for (const Result<Lines>& ids : Passing(text))
        EXPECT_EQ(Lines{Must(ids).empty() ? "none" : Join(SortedLines(*ids), " | ")}, expected);
    } else if (word == "query") {
      const Lines rows = Must(Ask(text));
      EXPECT_EQ(text.find("ORDER BY") == std::string::npos ? SortedLines(rows) : rows, expected);
    } else if (word == "types") {
      Lines types;
      const auto schema = Must(RunQuery(text, tables_))->schema();
      for (const auto& field : schema->fields()) types.push_back(field->type()->ToString());
      EXPECT_EQ(Lines{Join(types, " | ")}, expected);
    } else if (word == "refuse") {
      EXPECT_TRUE(Fails(Ask(text).status(), ErrorKind::kInvalidInput, {expected.at(0)}));
    } else {
      ASSERT_EQ(word, "refuse-where");
      const auto outcomes = Passing(text);
      for (const Result<Lines>& outcome : std::span(outcomes).first(2))
        EXPECT_TRUE(Fails(outcome.status(), ErrorKind::kInvalidInput, {expected.at(0)}));
    }
  }

  std::map<std::string, Table> tables_;
  std::string table_ = "t";
};

TEST_P(SqlFileTest, EachCaseGivesWhatIsExpected) {
  const std::vector<SqlCase> cases = CasesIn(GetParam() + ".test");
  ASSERT_FALSE(cases.empty());
  for (const SqlCase& each : cases) {
    SCOPED_TRACE(Concat("tests/sql/", GetParam(), ".test:", each.line, ": ", each.text));
    EXPECT_NO_THROW(Check(each));
  }
}

INSTANTIATE_TEST_SUITE_P(Sql, SqlFileTest, ::testing::ValuesIn(SqlFiles()),
                         [](const auto& file) { return file.param; });

}  // namespace
}  // namespace weir::test
