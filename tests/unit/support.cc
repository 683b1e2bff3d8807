#include "support.h"

#include <arrow/io/interfaces.h>
#include <arrow/json/from_string.h>

#include <cstdlib>
#include <iostream>

#include "base/text.h"
#include "storage/local_storage.h"
#include "table/table_factory.h"

namespace weir::test {
namespace {

namespace fs = std::filesystem;

class ObservedFile : public arrow::io::OutputStream {
 public:
  ObservedFile(std::shared_ptr<OutputStream> real, ObservedStorage& storage, std::string path)
      : real_(std::move(real)), storage_(storage), path_(std::move(path)) {}

  Status Write(const void* data, int64_t size) override {
    ARROW_RETURN_NOT_OK(storage_.Observe("Write", path_));
    return real_->Write(data, size);
  }

  Status Close() override {
    ARROW_RETURN_NOT_OK(storage_.Observe("Close", path_));
    return real_->Close();
  }

  Result<int64_t> Tell() const override { return real_->Tell(); }
  bool closed() const override { return real_->closed(); }

 private:
  std::shared_ptr<OutputStream> real_;
  ObservedStorage& storage_;
  std::string path_;
};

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

std::vector<std::string> ObservedStorage::Paths(const std::string& method) const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> paths;
  for (auto [call, end] = calls_.equal_range(method); call != end; ++call) {
    paths.push_back(call->second);
  }
  return paths;
}

void ObservedStorage::Forget() {
  const std::scoped_lock lock(mutex_);
  calls_.clear();
}

Status ObservedStorage::Observe(const std::string& method, const std::string& path) {
  const std::scoped_lock lock(mutex_);
  calls_.emplace(method, path);
  return before_call ? before_call(method, path) : Status::OK();
}

Result<ListingPage> ObservedStorage::ListPage(const ListRequest& request) {
  ARROW_RETURN_NOT_OK(Observe("List", request.folder));
  return real_->ListPage(request);
}

Result<std::shared_ptr<arrow::io::RandomAccessFile>> ObservedStorage::Open(
    const std::string& path) {
  ARROW_RETURN_NOT_OK(Observe("Open", path));
  return real_->Open(path);
}

Result<std::shared_ptr<arrow::io::OutputStream>> ObservedStorage::Create(const std::string& path) {
  ARROW_RETURN_NOT_OK(Observe("Create", path));
  ARROW_ASSIGN_OR_RAISE(auto file, real_->Create(path));
  return std::make_shared<ObservedFile>(std::move(file), *this, path);
}

Result<bool> ObservedStorage::PutIfAbsent(const std::string& path, std::string_view content) {
  ARROW_RETURN_NOT_OK(Observe("Put", path));
  ARROW_ASSIGN_OR_RAISE(const bool created, real_->PutIfAbsent(path, content));
  ARROW_RETURN_NOT_OK(Observe("PutDone", path));
  return created;
}

Status ObservedStorage::Put(const std::string& path, std::string_view content) {
  ARROW_RETURN_NOT_OK(Observe("Put", path));
  ARROW_RETURN_NOT_OK(real_->Put(path, content));
  return Observe("PutDone", path);
}

// The last first, since no caller may rely on the order.
Status ObservedStorage::Delete(const std::vector<std::string>& paths) {
  for (auto path = paths.rbegin(); path != paths.rend(); ++path) {
    const Status status = Observe("Delete", *path);
    if (!status.ok()) return status & real_->Delete({paths.rbegin(), path});
  }
  return real_->Delete(paths);
}

Status ObservedStorage::DeleteTree(const std::string& folder) {
  ARROW_RETURN_NOT_OK(Observe("DeleteTree", folder));
  return real_->DeleteTree(folder);
}

Result<std::unique_ptr<StorageLock>> ObservedStorage::Lock(const Concurrency& options) {
  ARROW_RETURN_NOT_OK(Observe("Lock", ""));
  return real_->Lock(options);
}

Result<std::unique_ptr<LifeSign>> ObservedStorage::ShowLife(const std::string& path) {
  ARROW_RETURN_NOT_OK(Observe("Beat", path));
  return real_->ShowLife(path);
}

TableTest::TableTest()
    : folder_(fs::temp_directory_path() / ("weir-test-" + Random().NextUuid())),
      root_(folder_ / "table"),
      storage_(std::make_shared<ObservedStorage>(MakeLocalStorage(root_, budget_.pool()))) {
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

Table TableTest::Open(const TableOptions& options) {
  Context context = TableFactory::DefaultContext(root_, options.threads);
  context.storage = storage_;
  context.budget = &budget_;
  return Must(TableFactory::Open(std::move(context), "table", options));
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
