#pragma once

#include <arrow/api.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "config/context.h"
#include "hudi/held_lock.h"
#include "observed_storage.h"
#include "weir/table.h"

namespace weir::test {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using BatchPtr = std::shared_ptr<arrow::RecordBatch>;

// A failure throws, which fails the test with the status's message.
void Must(const Status& status);

template <typename T>
T Must(Result<T> result) {
  Must(result.status());
  return std::move(result).ValueUnsafe();
}

template <typename T>
T Must(std::optional<T> value) {
  if (!value) throw std::runtime_error("the optional is empty");
  return std::move(*value);
}

// For EXPECT_TRUE. The message must hold each of `parts`.
::testing::AssertionResult Fails(const Status& status, ErrorKind kind,
                                 const std::vector<std::string>& parts);

// Seeded from WEIR_SEED or with a fixed number, which it prints.
std::mt19937_64 SeededRandom();
bool IsSoak();

std::shared_ptr<arrow::Array> ArrayOf(const std::shared_ptr<arrow::DataType>& type,
                                      std::string_view json);
// `json` is an array of rows, each an array of values.
BatchPtr BatchOf(const arrow::FieldVector& fields, std::string_view json);
Input InputOf(const arrow::RecordBatchVector& batches);

// Each row's values joined by ' '; the second sorts the rows.
std::vector<std::string> RowsOf(arrow::RecordBatchReader& reader);
std::vector<std::string> RowsOf(const Table& table, const ReadOptions& options = {});

// For a history in which nothing is compacted, cleaned or archived.
inline const WriteOptions kNoServices{.services = false};

// Rows of the columns id (int), part (string) and v (int).
Input SimpleRows(std::string_view json);
// Appends without a look at the keys, as Spark's inserts do, and so can store one twice.
void InsertBlindly(const Table& table, const Input& rows);
// A line for each fault that Check finds.
std::vector<std::string> FaultsOf(const Table& table);
// Such as "deltacommit" for a completed instant, and "compaction.inflight" for another.
std::vector<std::string> ActionsOf(const Table& table);

// It runs so many minutes ahead.
struct MovedClock : Clock {
  std::atomic<int> minutes = 0;
  TimePoint Now() override { return Clock::Now() + std::chrono::minutes(minutes); }
};

// For a test that is the table's only writer.
struct AssumedLock : hudi::HeldLock {
  Status CheckHeld() const override { return Status::OK(); }
};

// A test with a folder of its own, and a table in it whose storage is observed.
class TableTest : public ::testing::Test {
 protected:
  TableTest();
  ~TableTest() override;

  Table Open(const TableOptions& options = {});
  // Runs `interfere` once, just before the storage call `when`: by default as data is being
  // written.
  void Meanwhile(std::function<void()> interfere, const std::string& when = "Close");
  // Which storage calls fail, by their methods.
  struct Failure {
    std::function<bool(const std::string&)> may_start_at;
    std::function<bool(const std::string&)> goes_on_at;  // Once it has started.
  };
  // Calls `reset`, `action` and `check` again and again. Each time the failure starts one call
  // later in the action, until that ends without it. Returns the number of rounds.
  int FailEachCallOf(const Failure& failure, const std::function<void()>& reset,
                     const std::function<Status()>& action,
                     const std::function<void(const Status&)>& check);
  // The table's files whose names hold `part`, by path, outside `.hoodie` unless asked.
  std::vector<std::filesystem::path> Files(std::string_view part, bool in_hoodie = false) const;

  std::filesystem::path folder_;
  std::filesystem::path root_;
  MemoryBudget budget_;
  std::shared_ptr<ObservedStorage> storage_;
};

}  // namespace weir::test
