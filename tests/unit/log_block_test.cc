// How large an append's blocks and files get.

#include "hudi/log/log_block.h"

#include <arrow/io/file.h>

#include <format>

#include "support.h"
#include "weir/log.h"
#include "write/plan/write_plan.h"

namespace weir::test {
namespace {

TEST(LogBlockCap, FollowsEachTasksShareOfTheBudget) {
  const Tuning usual;
  EXPECT_NEAR(write::LogBlockCap(usual, 2 * kGiB, 4), 123 * kMiB, kMiB / 4.0);
  EXPECT_EQ(write::LogBlockCap(usual, 16 * kGiB, 4), 256 * kMiB);
  EXPECT_EQ(write::LogBlockCap(usual, 128 * kMiB, 64), 16 * kMiB);
  EXPECT_EQ(write::LogBlockCap({.log_block_bytes = 900 * kMiB}, kUnlimitedMemory, 1024),
            900 * kMiB);
  EXPECT_EQ(write::LogBlockCap({.log_block_bytes = kMiB}, 128 * kMiB, 64), kMiB);
}

TEST(LogBlockCap, TheFractionCanBeOverridden) {
  const auto with = [](const std::string& fraction) {
    return ParseOptions({.settings = {{"hoodie.memory.logfile.append.fraction", fraction}}});
  };
  EXPECT_NEAR(write::LogBlockCap(Must(with("0.25")).tuning, 2 * kGiB, 4), 51.2 * kMiB, 1);
  for (const char* bad : {"0", "-0.5", "1.1", "nan", "half"}) {
    EXPECT_TRUE(Fails(with(bad).status(), ErrorKind::kInvalidInput, {"fraction"})) << bad;
  }
}

class LogBlockTest : public TableTest {
 protected:
  LogBlockTest() {
    SetLogHandler([this](LogLevel level, std::string_view message) {
      if (level == LogLevel::kInfo) remarks_.emplace_back(message);
    });
  }
  ~LogBlockTest() override { SetLogHandler(nullptr); }

  // `size_of` gives each row's bytes, or nothing for a delete.
  static Input Rows(int count, const std::function<std::optional<int>(int)>& size_of) {
    arrow::StringBuilder ids;
    arrow::StringBuilder values;
    arrow::BooleanBuilder deleted;
    for (int i = 0; i < count; ++i) {
      Must(ids.Append(std::format("{:09}", i)));
      Must(values.Append(std::string(size_of(i).value_or(0), 'x')));
      Must(deleted.Append(!size_of(i)));
    }
    const auto schema = arrow::schema(
        {{"id", arrow::utf8()}, {"v", arrow::utf8()}, {"_hoodie_is_deleted", arrow::boolean()}});
    return InputOf({arrow::RecordBatch::Make(
        schema, count, {Must(ids.Finish()), Must(values.Finish()), Must(deleted.Finish())})});
  }

  // A table with one file group, to whose log all later rows go.
  Table OneBucket(std::map<std::string, std::string> settings = {}) {
    settings.emplace("hoodie.compact.inline", "false");
    settings.emplace("hoodie.logfile.data.block.format", "avro");
    const Table table =
        Open({.key = {"id"}, .buckets = 1, .threads = 8, .settings = std::move(settings)});
    Must(table.Upsert(Rows(1, [](int) { return 1; })));
    return table;
  }

  // The bytes of records in each block, in the order that they were written.
  std::vector<int64_t> BlockSizes() const {
    constexpr int64_t kCountBytes = 8;
    std::vector<int64_t> sizes;
    for (const auto& path : Files(".log.")) {
      const hudi::LogFileIndex index =
          Must(hudi::IndexLogFile(*Must(arrow::io::ReadableFile::Open(path))));
      for (const hudi::LogBlock& block : index.blocks)
        sizes.push_back(block.content_size - kCountBytes);
    }
    return sizes;
  }

  std::vector<std::string> remarks_;
};

TEST_F(LogBlockTest, BlocksKeepToTheCapWhateverEarlierRowsWeighed) {
  using ::testing::AllOf, ::testing::Gt, ::testing::Le;
  Must(budget_.Configure({.memory_bytes = 128 * kMiB}));
  const auto full = AllOf(Gt(15 * kMiB), Le(16 * kMiB));
  for (const bool large_first : {true, false}) {
    std::filesystem::remove_all(root_);
    remarks_.clear();
    const Table table = OneBucket();
    Must(table.Upsert(Rows(150'020, [&](int row) {
      return (large_first ? row < 20 : row >= 150'000) ? 1'000'000 : 20;
    })));
    EXPECT_THAT(BlockSizes(), ElementsAre(full, full, Le(16 * kMiB)));
    EXPECT_THAT(remarks_, ElementsAre(::testing::HasSubstr("16.0 MiB instead of 256.0 MiB")));
  }
  EXPECT_LT(budget_.peak_bytes(), 128 * kMiB);
}

TEST_F(LogBlockTest, ParquetBlocksKeepToTheCapToo) {
  Must(budget_.Configure({.memory_bytes = 128 * kMiB}));
  const Table table = OneBucket({{"hoodie.logfile.data.block.format", "parquet"},
                                 {"hoodie.parquet.compression.codec", "uncompressed"}});
  Must(table.Upsert(Rows(60'000, [](int row) { return 500 + (row % 1500); })));
  EXPECT_GT(BlockSizes().size(), 3U);
  EXPECT_THAT(BlockSizes(), ::testing::Each(::testing::Le(16 * kMiB)));
  EXPECT_LT(budget_.peak_bytes(), 128 * kMiB);
  EXPECT_EQ(RowsOf(table, {.columns = {"id"}}).size(), 60'000U);
}

TEST_F(LogBlockTest, AnUnlimitedBudgetKeepsTheConfiguredSizeAndSaysNothing) {
  Must(OneBucket({{"hoodie.logfile.data.block.max.size", "20M"}}).Upsert(Rows(30, [](int) {
    return 1'000'000;
  })));
  ASSERT_EQ(BlockSizes().size(), 2U);
  EXPECT_NEAR(BlockSizes()[0], 20e6, 1e4);
  EXPECT_THAT(remarks_, IsEmpty());
}

TEST_F(LogBlockTest, DeletesCountTooAndFilesRollByTheirBytes) {
  constexpr int64_t kDeleteFramingBytes = 4;
  const Table table =
      OneBucket({{"hoodie.logfile.data.block.max.size", "8K"}, {"hoodie.logfile.max.size", "40K"}});
  Must(table.Upsert(Rows(20'000, [](int) { return std::nullopt; })));
  ASSERT_GT(BlockSizes().size(), 30U);
  EXPECT_LE(std::ranges::max(BlockSizes()), (8 * kKiB) + kDeleteFramingBytes);
  std::vector<int64_t> files;
  for (const auto& path : Files(".log.")) files.push_back(std::filesystem::file_size(path));
  std::ranges::sort(files);
  ASSERT_GT(files.size(), 4U);
  EXPECT_GE(files[1], 40 * kKiB);
  EXPECT_LE(files.back(), 50 * kKiB);
  EXPECT_THAT(RowsOf(table), IsEmpty());
}

TEST_F(LogBlockTest, ARowOverTheCapGetsABlockToItself) {
  using ::testing::Gt, ::testing::Lt;
  const Table table = OneBucket({{"hoodie.logfile.data.block.max.size", "8K"}});
  Must(table.Upsert(Rows(3, [](int row) { return row == 1 ? 50'000 : 1; })));
  EXPECT_THAT(BlockSizes(), ElementsAre(Lt(200), Gt(50'000), Lt(200)));
  EXPECT_EQ(RowsOf(table).size(), 3U);
}

}  // namespace
}  // namespace weir::test
