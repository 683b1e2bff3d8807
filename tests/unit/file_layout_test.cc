// Which files a write reads and writes, and how large they get.

#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <format>
#include <fstream>

#include "base/text.h"
#include "config/options.h"
#include "engine/engine.h"
#include "hudi/base_file/key_footer.h"
#include "hudi/file_names.h"
#include "support.h"

namespace weir::test {
namespace {

class FileLayoutTest : public TableTest {
 protected:
  // Keys first, first + step, ..., with values that do not compress.
  Input Rows(int first, int count, size_t value_bytes = 100, int step = 1, int partitions = 1) {
    arrow::StringBuilder ids;
    arrow::Int32Builder parts;
    arrow::BinaryBuilder values;
    std::string value(value_bytes, '\0');
    for (int i = 0; i < count; ++i) {
      Must(ids.Append(std::format("{:09}", first + (i * step))));
      Must(parts.Append((first + (i * step)) % partitions));
      std::ranges::generate(value, [&] { return static_cast<char>(random_()); });
      Must(values.Append(value));
    }
    const auto schema =
        arrow::schema({{"id", arrow::utf8()}, {"part", arrow::int32()}, {"v", arrow::binary()}});
    return InputOf({arrow::RecordBatch::Make(
        schema, count, {Must(ids.Finish()), Must(parts.Finish()), Must(values.Finish())})});
  }

  Table OpenWith(TableType type, std::map<std::string, std::string> settings = {}) {
    return Open({.key = {"id"},
                 .partition_by = {"part"},
                 .table_type = type,
                 .settings = std::move(settings)});
  }

  // Of each file group's latest base file, smallest first.
  std::vector<int64_t> BaseSizes() const {
    std::map<std::string, std::pair<std::string, int64_t>> latest;
    for (const auto& path : Files(".parquet")) {
      const hudi::DataFileName name = Must(hudi::DataFileName::Parse(path.filename().string()));
      auto& known = latest[name.file_id];
      known = std::max(known, {name.instant, std::filesystem::file_size(path)});
    }
    std::vector<int64_t> sizes;
    sizes.reserve(latest.size());
    for (const auto& [id, file] : latest) sizes.push_back(file.second);
    std::ranges::sort(sizes);
    return sizes;
  }

  void ExpectAllButOneNear(int64_t target) const {
    const std::vector<int64_t> sizes = BaseSizes();
    ASSERT_GT(sizes.size(), 2U);
    EXPECT_GT(sizes[1], target * 8 / 10);
    EXPECT_LT(sizes.back(), target * 12 / 10);
  }

  static int64_t CountRows(const Table& table) {
    return Must(Must(table.Read({.columns = {"id"}}))->ToTable())->num_rows();
  }

 private:
  std::mt19937_64 random_ = SeededRandom();
};

TEST_F(FileLayoutTest, FilesComeOutNearTheTargetWhateverEarlierRowsWeighed) {
  const Table table = OpenWith(TableType::kCopyOnWrite, {{"hoodie.parquet.max.file.size", "1M"}});
  Must(table.Upsert(Rows(0, 3, 100'000)));
  Must(table.Upsert(Rows(10, 150'000, 20)));
  ExpectAllButOneNear(kMiB);
  Must(table.Upsert(Rows(500'000, 200, 40'000)));
  ExpectAllButOneNear(kMiB);
  EXPECT_EQ(CountRows(table), 150'203);
}

TEST_F(FileLayoutTest, NewRowsFillEverySmallFileBeforeMakingAnother) {
  const Table unfilled =
      OpenWith(TableType::kCopyOnWrite, {{"hoodie.parquet.small.file.limit", "0"}});
  for (int i = 0; i < 3; ++i) Must(unfilled.Upsert(Rows(i, 1000, 100, 10)));
  ASSERT_EQ(BaseSizes().size(), 3U);

  const Table table = OpenWith(TableType::kCopyOnWrite, {{"hoodie.parquet.max.file.size", "1M"}});
  EXPECT_EQ(Must(table.Upsert(Rows(5, 10, 100, 10))).files_written, 1);
  Must(table.Append(Rows(6, 18'000, 100, 10)));
  EXPECT_EQ(BaseSizes().size(), 3U);
  ExpectAllButOneNear(kMiB);
  EXPECT_EQ(CountRows(table), 21'010);
}

TEST_F(FileLayoutTest, MergeOnReadFillsOnlyFilesThatAreSmallBesideTheNewRows) {
  const Table table = OpenWith(TableType::kMergeOnRead);
  Must(table.Upsert(Rows(0, 7, kMiB)));
  Must(table.Upsert(Rows(7, 2, kMiB)));
  EXPECT_EQ(BaseSizes().size(), 1U) << "7 MiB is small beside 2";
  Must(table.Upsert(Rows(9, 1)));
  EXPECT_EQ(BaseSizes().size(), 2U) << "9 MiB is not";
  Must(table.Upsert(Rows(9, 1)));
  EXPECT_EQ(Files(".log.").size(), 1U);
  Must(table.Upsert(Rows(10, 1)));
  EXPECT_EQ(BaseSizes().size(), 2U) << "a small file is filled even if it has logs";
}

TEST_F(FileLayoutTest, AColumnMayStartOrStopBeingConstantWithinARowGroup) {
  const Table table = Open({.key = {"id"}, .settings = {{"hoodie.parquet.max.file.size", "64K"}}});
  for (const std::string_view stretches : {"aab?a", "?aabb"}) {
    std::filesystem::remove_all(root_);
    std::vector<std::string> json;
    std::vector<std::string> expected;
    for (size_t row = 0; row < 2500; ++row) {
      const char value = stretches[row / 500] == '?' ? "xy"[row % 2] : stretches[row / 500];
      json.push_back(std::format(R"(["{:04}", "{}"])", row, value));
      expected.push_back(std::format("{:04} {}", row, value));
    }
    const arrow::FieldVector fields = {arrow::field("id", arrow::utf8()),
                                       arrow::field("v", arrow::utf8())};
    Must(table.Upsert(InputOf({BatchOf(fields, "[" + Join(json, ",") + "]")})));
    EXPECT_EQ(RowsOf(table), expected);
  }
}

TEST_F(FileLayoutTest, OneRowCostsOneFileGroup) {
  const Table table = OpenWith(TableType::kCopyOnWrite);
  Must(table.Upsert(Rows(0, 1000, 10, 1, 100)));
  storage_->Forget();
  EXPECT_EQ(Must(table.Upsert(Rows(507, 1, 10, 1, 100))).files_written, 1);
  for (const char* method : {"List", "Open", "Create"}) {
    for (const std::string& path : storage_->Paths(method)) {
      EXPECT_THAT(path, ::testing::MatchesRegex(R"(\.hoodie.*|part=7(/.*)?)"));
    }
  }
}

TEST_F(FileLayoutTest, RangeAndBloomFilterSpareTheKeyColumn) {
  const Table table = OpenWith(TableType::kMergeOnRead, {{"hoodie.parquet.small.file.limit", "0"}});
  Must(table.Upsert(Rows(1000, 1000, 10, 2)));
  // With its pages gone, only a lookup that stays in the footer can succeed.
  const auto base = Files(".parquet")[0];
  const auto footer = parquet::ParquetFileReader::OpenFile(base)->metadata();
  const int64_t offset = footer->RowGroup(0)->ColumnChunk(2)->data_page_offset();
  std::fstream(base, std::ios::in | std::ios::out).seekp(offset) << std::string(64, '\xFF');

  EXPECT_EQ(Must(table.Upsert(Rows(0, 1000))).inserted, 1000) << "outside the range";
  EXPECT_EQ(Must(table.Upsert(Rows(1001, 50, 10, 2))).inserted, 50) << "inside, but not there";
  EXPECT_TRUE(Fails(table.Upsert(Rows(1002, 1)).status(), ErrorKind::kCorrupt, {base.filename()}));
}

TEST_F(FileLayoutTest, BucketsOpenNoDataFile) {
  const Table table = Open({.key = {"id"}, .buckets = 4});
  Must(table.Upsert(Rows(0, 100)));
  storage_->Forget();
  EXPECT_EQ(Must(table.Upsert(Rows(50, 100))).updated, std::nullopt);
  EXPECT_THAT(storage_->Paths("Open"), ::testing::Each(::testing::StartsWith(".hoodie/")));
  EXPECT_EQ(CountRows(table), 150);
  EXPECT_EQ(BaseSizes().size(), 4U);
}

TEST_F(FileLayoutTest, ADeletedKeyComesBackToTheGroupWhoseBaseFileHasIt) {
  const Table table = OpenWith(TableType::kMergeOnRead);
  Must(table.Append(Rows(0, 2)));
  Must(table.Delete(Rows(0, 2)));
  Must(table.Upsert(Rows(0, 1)));
  Must(table.Append(Rows(1, 1)));
  EXPECT_EQ(CountRows(table), 2);
  EXPECT_EQ(Files(".parquet").size(), 1U);
}

TEST_F(FileLayoutTest, DeletingAnAbsentKeyRewritesNothing) {
  const Table table = Open({.key = {"id"}, .table_type = TableType::kCopyOnWrite, .buckets = 1});
  Must(table.Append(Rows(0, 2)));
  EXPECT_EQ(Must(table.Delete(Rows(5, 1))).instant, "");
}

TEST_F(FileLayoutTest, ADeleteRemovesEveryCopyOfAKey) {
  const Table table = OpenWith(TableType::kMergeOnRead, {{"hoodie.parquet.small.file.limit", "0"}});
  Must(table.Append(Rows(0, 3)));
  InsertBlindly(table, Rows(0, 3));
  EXPECT_EQ(CountRows(table), 6);
  EXPECT_EQ(Must(table.Delete(Rows(0, 2))).deleted, 4);
  EXPECT_EQ(CountRows(table), 2);
}

TEST_F(FileLayoutTest, TheInputIsChargedAndFilesAreStreamed) {
  constexpr int64_t kTableBytes = 96 * kMiB;
  const TableOptions options{.key = {"id"},
                             .table_type = TableType::kCopyOnWrite,
                             .threads = 1,
                             .settings = {{"hoodie.parquet.block.size", "4M"}}};
  EXPECT_GT(Must(Open(options).Upsert(Rows(0, 96 * 1024, 1024))).peak_memory_bytes, kTableBytes);

  MemoryBudget budget;
  Context context = engine::DefaultContext(root_, 1);
  context.budget = &budget;
  const Table table = Must(engine::Engine::Open(context, "table", options)).handle();
  EXPECT_EQ(Must(table.Upsert(Rows(5, 10, 1024, 9000))).updated, 10);
  int64_t rows = 0;
  const auto reader = Must(table.Read());
  for (const auto& batch : *reader) rows += Must(batch)->num_rows();
  EXPECT_EQ(rows, 96 * 1024);
  EXPECT_LT(budget.peak_bytes(), kTableBytes / 2);
}

TEST_F(FileLayoutTest, OnlyAColumnThatAlwaysHasTheKeyIsReadAsItsTwin) {
  const arrow::FieldVector fields = {arrow::field("copy", arrow::utf8()),
                                     arrow::field("id", arrow::utf8())};
  const Table table = Open({.key = {"id"}, .table_type = TableType::kCopyOnWrite});
  const auto upsert = [&](std::string_view json) {
    const std::string instant = Must(table.Upsert(InputOf({BatchOf(fields, json)}))).instant;
    const auto path = Files(instant + ".parquet").at(0);
    const auto footer =
        parquet::ParquetFileReader::OpenFile(path)->metadata()->key_value_metadata();
    EXPECT_EQ(hudi::KeyFooter::Read(footer.get(), "a copy.parquet").twin, "");
    return hudi::KeyFooter::Read(footer.get(), path.filename()).twin;
  };
  EXPECT_EQ(upsert(R"([["a", "a"], ["bc", "bc"]])"), "copy");
  EXPECT_EQ(upsert(R"([["ab", "a"], ["c", "bc"]])"), "id") << "the same bytes, cut elsewhere";
  EXPECT_EQ(upsert(R"([[null, "d"]])"), "id");
  EXPECT_THAT(RowsOf(table), ElementsAre("ab a", "c bc", "null d"));
}

TEST_F(FileLayoutTest, CheckFindsDamageToTheKeysTwin) {
  const Table table =
      Open({.key = {"id"}, .settings = {{"hoodie.parquet.compression.codec", "uncompressed"}}});
  Must(table.Upsert(InputOf({BatchOf({arrow::field("id", arrow::utf8())}, R"([["abcdef"]])")})));
  ASSERT_THAT(FaultsOf(table), IsEmpty());
  const auto path = Files(".parquet").at(0);
  const auto twin = parquet::ParquetFileReader::OpenFile(path)->metadata();
  const int64_t before_twin = twin->RowGroup(0)->ColumnChunk(4)->data_page_offset();
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  file.seekp(static_cast<int64_t>(bytes.find("abcdef", before_twin))).put('x').flush();
  EXPECT_THAT(FaultsOf(table), ElementsAre(::testing::HasSubstr(path.filename().string())));
}

}  // namespace
}  // namespace weir::test
