#include "support.h"

#include <arrow/json/from_string.h>

#include <cstdlib>
#include <iostream>

#include "base/text.h"
#include "engine/engine.h"

namespace weir::test {
namespace {

namespace fs = std::filesystem;

const char* Environment(const char* name) {
  return std::getenv(name);  // NOLINT(concurrency-mt-unsafe): no test sets the environment.
}

}  // namespace

void Must(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

::testing::AssertionResult Fails(const Status& status, ErrorKind kind,
                                 const std::vector<std::string>& parts) {
  const bool has_parts = std::ranges::all_of(
      parts, [&](const auto& part) { return status.message().find(part) != std::string::npos; });
  if (!status.ok() && KindOf(status) == kind && has_parts) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << "got kind " << static_cast<int>(KindOf(status)) << ", " << status.ToString();
}

std::mt19937_64 SeededRandom() {
  const char* given = Environment("WEIR_SEED");
  const uint64_t seed = given != nullptr ? Must(ParseNumber<uint64_t>(given)) : 20130101;
  std::cout << "WEIR_SEED=" << seed << '\n';
  return std::mt19937_64(seed);
}

bool IsSoak() { return Environment("WEIR_SOAK") != nullptr; }

std::shared_ptr<arrow::Array> ArrayOf(const std::shared_ptr<arrow::DataType>& type,
                                      std::string_view json) {
  return Must(arrow::json::ArrayFromJSONString(type, json));
}

BatchPtr BatchOf(const arrow::FieldVector& fields, std::string_view json) {
  return Must(arrow::RecordBatch::FromStructArray(ArrayOf(arrow::struct_(fields), json)));
}

Input InputOf(const arrow::RecordBatchVector& batches) {
  return Input::FromReader(Must(arrow::RecordBatchReader::Make(batches)));
}

std::vector<std::string> RowsOf(arrow::RecordBatchReader& reader) {
  std::vector<std::string> rows;
  for (const BatchPtr& batch : Must(reader.ToRecordBatches())) {
    Must(batch->ValidateFull());
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      std::vector<std::string> values;
      for (const auto& column : batch->columns()) {
        values.push_back(Must(column->GetScalar(row))->ToString());
      }
      rows.push_back(Join(values, " "));
    }
  }
  return rows;
}

std::vector<std::string> RowsOf(const Table& table, const ReadOptions& options) {
  std::vector<std::string> rows = RowsOf(*Must(table.Read(options)));
  std::ranges::sort(rows);
  return rows;
}

Input SimpleRows(std::string_view json) {
  return InputOf({BatchOf({arrow::field("id", arrow::int32()), arrow::field("part", arrow::utf8()),
                           arrow::field("v", arrow::int32())},
                          json)});
}

void InsertBlindly(const Table& table, const Input& rows) {
  Must(engine::Engine::Of(table).Write({.operation = write::Operation::kAppend,
                                        .source = engine::Engine::SourceOf(rows),
                                        .is_refresh = true}));
}

std::vector<std::string> FaultsOf(const Table& table) {
  std::vector<std::string> faults;
  for (const CheckResult::Fault& fault : Must(table.Check()).faults) {
    faults.push_back(Concat(fault.kind, " ", fault.path, ": ", fault.message));
  }
  return faults;
}

std::vector<std::string> ActionsOf(const Table& table) {
  std::vector<std::string> actions;
  for (const TimelineEntry& entry : Must(table.Timeline())) {
    actions.push_back(entry.state == "completed" ? entry.action : entry.action + "." + entry.state);
  }
  return actions;
}

TableTest::TableTest()
    : folder_(fs::temp_directory_path() / ("weir-test-" + Random().NextUuid())),
      root_(folder_ / "table"),
      storage_(std::make_shared<ObservedStorage>(
          Must(Location(root_).Open(engine::SetupForTables(budget_.pool()))))) {
  fs::create_directories(folder_);
}

TableTest::~TableTest() {
  EXPECT_EQ(budget_.used_bytes(), 0) << "memory was charged and never given back";
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void TableTest::Meanwhile(std::function<void()> interfere, const std::string& when) {
  storage_->before_call = [when, interfere = std::move(interfere)](const std::string& method,
                                                                   const auto&) mutable {
    if (method == when && interfere) std::exchange(interfere, nullptr)();
    return Status::OK();
  };
}

int TableTest::FailEachCallOf(const Failure& failure, const std::function<void()>& reset,
                              const std::function<Status()>& action,
                              const std::function<void(const Status&)>& check) {
  int failing = 0;
  for (bool has_failed = true; has_failed && !HasFailure(); ++failing) {
    reset();
    int calls = 0;
    std::string first;
    storage_->before_call = [&](const std::string& method, const std::string& path) {
      const bool starts = failure.may_start_at(method) && calls++ == failing;
      if (starts) first = Concat(method, " ", path);
      const bool goes_on = !first.empty() && failure.goes_on_at(method);
      return starts || goes_on ? MakeError(ErrorKind::kSystem, "the disk failed") : Status::OK();
    };
    const Status status = action();
    storage_->before_call = nullptr;
    SCOPED_TRACE(Concat("call ", failing, ": ", first));
    has_failed = !first.empty();
    check(status);
  }
  return failing;
}

Table TableTest::Open(const TableOptions& options) {
  Context context = engine::DefaultContext(root_, options.threads);
  context.storage = storage_;
  context.budget = &budget_;
  return Must(engine::Engine::Open(std::move(context), "table", options)).handle();
}

std::vector<fs::path> TableTest::Files(std::string_view part, bool in_hoodie) const {
  std::vector<fs::path> files;
  if (!fs::exists(root_)) return files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root_)) {
    const std::string path = entry.path().lexically_relative(root_);
    if (entry.is_regular_file() && path.find(part) != std::string::npos &&
        (in_hoodie || !path.starts_with(".hoodie/"))) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace weir::test
