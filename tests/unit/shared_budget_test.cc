// Reads and writes of a program that embeds Weir, and gives it one small budget.

#include <atomic>
#include <format>
#include <future>

#include "engine/engine.h"
#include "hudi/file_names.h"
#include "memory/budget.h"
#include "support.h"

namespace weir::test {
namespace {

constexpr int kBatchRows = 4096;

// `batches` of about 1 MB each, made as they are asked for.
Input Generated(int batches, int version, int partitions = 4) {
  const auto schema = arrow::schema({{"id", arrow::utf8()},
                                     {"part", arrow::int32()},
                                     {"version", arrow::int32()},
                                     {"text", arrow::utf8()}});
  auto next = [=, batch = 0]() mutable -> Result<BatchPtr> {
    if (batch == batches) return BatchPtr();
    arrow::StringBuilder ids;
    arrow::Int32Builder parts;
    arrow::StringBuilder texts;
    for (uint32_t n = batch * kBatchRows; n < (batch + 1U) * kBatchRows; ++n) {
      Must(ids.Append(std::format("{:08x}", n * 2654435761U)));
      Must(parts.Append(static_cast<int32_t>(n % partitions)));
      Must(texts.Append(std::format("{:>230}", n)));
    }
    ++batch;
    const auto versions = Must(arrow::MakeArrayFromScalar(arrow::Int32Scalar(version), kBatchRows));
    return arrow::RecordBatch::Make(
        schema, kBatchRows,
        {Must(ids.Finish()), Must(parts.Finish()), versions, Must(texts.Finish())});
  };
  return Input::FromReader(
      Must(arrow::RecordBatchReader::MakeFromIterator(arrow::MakeFunctionIterator(next), schema)));
}

// How many rows there are of each version.
std::map<int, int64_t> Versions(const Table& table) {
  std::map<int, int64_t> counts;
  const auto reader = Must(table.Read());
  while (const BatchPtr batch = Must(reader->Next())) {
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      ++counts[batch->column_data(2)->GetValues<int32_t>(1)[row]];
    }
  }
  return counts;
}

class SharedBudgetTest : public TableTest {
 protected:
  SharedBudgetTest() {
    Must(budget_.Configure({.memory_bytes = kLeastBudgetBytes, .spill_dir = folder_}));
  }
  ~SharedBudgetTest() override {
    EXPECT_LE(budget_.peak_bytes(), kLeastBudgetBytes);
    EXPECT_EQ(budget_.spill_space().used_bytes(), 0);
  }

  Table OpenNamed(const std::string& name, TableType type = TableType::kMergeOnRead) {
    Context context = engine::DefaultContext(folder_ / name, /*threads=*/8);
    context.storage = Must(Location(folder_ / name).Open(engine::SetupForTables(budget_.pool())));
    context.budget = &budget_;
    return Must(engine::Engine::Open(std::move(context), name,
                                     {.key = {"id"}, .partition_by = {"part"}, .table_type = type}))
        .handle();
  }
};

TEST_F(SharedBudgetTest, EightWritersAllFinish) {
  const int batches = IsSoak() ? 300 : 40;
  std::atomic<int64_t> spilled = 0;
  const auto work = [&](int writer) {
    const Table table = OpenNamed(Concat("table", writer), static_cast<TableType>(writer % 2));
    spilled += Must(table.Upsert(Generated(batches, 1))).spilled_bytes;
    EXPECT_EQ(Must(table.Upsert(Generated(batches / 2, 2))).updated, batches / 2 * kBatchRows);
    return Versions(table);
  };
  std::vector<std::future<std::map<int, int64_t>>> writers;
  writers.reserve(8);
  for (int i = 0; i < 8; ++i) writers.push_back(std::async(std::launch::async, work, i));
  const int64_t half = batches / 2 * kBatchRows;
  for (auto& writer : writers) {
    EXPECT_EQ(writer.get(), (std::map<int, int64_t>{{1, half}, {2, half}}));
  }
  EXPECT_GT(spilled, 0);
}

TEST_F(SharedBudgetTest, OneTableCanFeedAnotherAndTheProgramMayKeepAllThatItReads) {
  const Table from = OpenNamed("from");
  const Table to = OpenNamed("to");
  EXPECT_GT(Must(from.Append(Generated(160, 1))).spilled_bytes, 0);
  Must(to.Append(Input::FromReader(Must(from.Read()))));
  const auto all = Must(Must(to.Read())->ToTable());
  EXPECT_EQ(all->num_rows(), 160 * kBatchRows);
  EXPECT_EQ(budget_.used_bytes(), 0);
}

TEST_F(SharedBudgetTest, ALookupHoldsOneVersionOfAKeyHoweverOftenItWasUpdated) {
  const Table table = Open({.key = {"id"}, .partition_by = {"part"}, .threads = 1});
  int64_t early_peak = 0;
  for (int version = 0; version < 60; ++version) {
    Must(table.Upsert(Generated(1, version, /*partitions=*/1), kNoServices));
    if (version == 5) early_peak = budget_.peak_bytes();
  }
  EXPECT_LT(budget_.peak_bytes(), early_peak + kMiB);
  EXPECT_EQ(Versions(table), (std::map<int, int64_t>{{59, kBatchRows}}));
}

TEST_F(SharedBudgetTest, ALargeUpsertDoesNotReadUnsortedFilesOnceForEachChunk) {
  const Table table = Open({.key = {"id"}, .partition_by = {"part"}});
  Must(table.Upsert(Generated(4, 0, /*partitions=*/1)));
  Must(table.Upsert(Generated(2, 1, /*partitions=*/1)));
  // Under another name, a base file no longer counts as sorted.
  const std::filesystem::path base = Files(".parquet").at(0);
  hudi::DataFileName name = Must(hudi::DataFileName::Parse(base.filename().string()));
  name.write_token = "7-7-7";
  std::filesystem::rename(base, base.parent_path() / name.ToString());

  budget_.Override({.task_bytes = 512 * kKiB});  // Some 60 chunks.
  storage_->Forget();
  const WriteResult result = Must(table.Upsert(Generated(5, 2, /*partitions=*/1)));
  EXPECT_EQ(result.updated, 4 * kBatchRows);
  EXPECT_EQ(result.inserted, kBatchRows);
  const auto is_data = [](const std::string& path) { return path.starts_with("part="); };
  // They are opened for the first chunk, to be sorted, and for the rewrite.
  EXPECT_EQ(std::ranges::count_if(storage_->Paths("Open"), is_data), 10);
  EXPECT_EQ(Versions(table), (std::map<int, int64_t>{{2, 5 * kBatchRows}}));
}

TEST_F(SharedBudgetTest, ManyCommitsLeaveNoMemoryOrFilesBehind) {
  const auto open_files = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  };
  budget_.Override({.pressure = Pressure::kHigh});
  const int cycles = IsSoak() ? 1000 : 60;
  const Table table = OpenNamed("table", TableType::kCopyOnWrite);
  std::pair<int64_t, int64_t> settled;
  for (int cycle = 0; cycle < cycles; ++cycle) {
    Must(table.Upsert(Generated(1, cycle, /*partitions=*/1)));
    ASSERT_EQ(Versions(table).at(cycle), kBatchRows);
    ASSERT_EQ(budget_.used_bytes(), 0);
    if (cycle == cycles / 3) settled = {ResidentBytes(), open_files()};
  }
  EXPECT_EQ(open_files(), settled.second);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // They keep freed memory.
  EXPECT_LT(ResidentBytes(), settled.first + (16 * kMiB));
#endif
}

}  // namespace
}  // namespace weir::test
