// What a filtered read lists, opens and decodes.

#include <parquet/file_reader.h>

#include <fstream>

#include "base/text.h"
#include "support.h"
#include "weir/view.h"

namespace weir::test {
namespace {

namespace fs = std::filesystem;
using ::testing::EndsWith;
using ::testing::UnorderedElementsAre;

class PruningTest : public TableTest {
 protected:
  static Input Rows(std::string_view json) {
    return InputOf({BatchOf({arrow::field("id", arrow::utf8()), arrow::field("p", arrow::utf8()),
                             arrow::field("ts", arrow::int32())},
                            json)});
  }

  // Keys k1000 to k2999, whose ts is 1000 to 2999.
  static Input Ladder() {
    std::vector<std::string> rows;
    for (int n = 1000; n < 3000; ++n) rows.push_back(Concat("[\"k", n, "\",\"base\",", n, "]"));
    return Rows("[" + Join(rows, ",") + "]");
  }

  std::vector<std::string> Outside(const std::string& method) const {
    std::vector<std::string> paths = storage_->Paths(method);
    std::erase_if(paths, [](const std::string& path) { return path.starts_with(".hoodie/"); });
    return paths;
  }

  void Edit(const fs::path& file, const std::string& from, const std::string& to) const {
    std::string text = Must(ReadWholeFile(*storage_, file.lexically_relative(root_)));
    if (const size_t seal = text.find("weir.crc32"); seal != std::string::npos) text[seal] = '-';
    std::ofstream(file) << text.replace(text.find(from), from.size(), to);
  }

  // Makes any read of the first row group fail, but leaves the footer.
  void SpoilFirstRowGroups() const {
    for (const fs::path& path : Files(".parquet")) {
      std::fstream(path, std::ios::in | std::ios::out).seekp(4) << std::string(1000, '\xFF');
    }
  }

  // The rows of `SELECT *`, sorted.
  static std::vector<std::string> Queried(const Table& table, const std::string& where) {
    auto rows = RowsOf(*Must(RunQuery("SELECT * FROM t WHERE " + where, {{"t", table}})));
    std::ranges::sort(rows);
    return rows;
  }

  // A filter and a query both give so many rows, and list and open so many folders and files.
  void ExpectCost(const Table& table, const std::string& where, size_t rows, size_t listed,
                  size_t opened) const {
    for (const bool is_query : {false, true}) {
      SCOPED_TRACE(Concat(is_query ? "the query: " : "the filter: ", where));
      storage_->Forget();
      EXPECT_EQ((is_query ? Queried(table, where) : RowsOf(table, {.where = where})).size(), rows);
      EXPECT_EQ(Outside("List").size(), listed);
      EXPECT_EQ(Outside("Open").size(), opened);
    }
  }

  const std::map<std::string, std::string> small_groups_ = {
      {"hoodie.parquet.block.size", "4K"}, {"hoodie.parquet.max.file.size", "256K"}};
};

TEST_F(PruningTest, OtherFormatsFoldersAreSkippedButNotAPartitionCalledMetadata) {
  const Table table =
      Open({.key = {"id"},
            .partition_by = {"p", "ts"},
            .settings = {{"hoodie.datasource.write.hive_style_partitioning", "false"}}});
  Must(table.Upsert(Rows(R"([["a", "x", 1]])")));
  Must(storage_->PutIfAbsent("_delta_log/deep/0.json", ""));
  Must(storage_->PutIfAbsent("metadata/v1.metadata.json", ""));
  storage_->Forget();
  EXPECT_THAT(RowsOf(table), ElementsAre("a x 1"));
  EXPECT_THAT(Outside("List"), UnorderedElementsAre("", "metadata", "x", "x/1"));

  Must(table.Upsert(Rows(R"([["b", "metadata", 2]])")));
  EXPECT_THAT(RowsOf(table), ElementsAre("a x 1", "b metadata 2"));
  EXPECT_THAT(RowsOf(table, {.where = "p = 'metadata'"}), ElementsAre("b metadata 2"));
}

TEST_F(PruningTest, AHiveStyleTableHasNoPartitionCalledMetadata) {
  const Table table = Open({.key = {"id"}, .partition_by = {"p"}});
  Must(table.Upsert(Rows(R"([["a", "metadata", 1]])")));
  Must(storage_->PutIfAbsent("metadata/v1.metadata.json", ""));
  storage_->Forget();
  EXPECT_THAT(RowsOf(table), ElementsAre("a metadata 1"));
  EXPECT_THAT(Outside("List"), UnorderedElementsAre("", "p=metadata"));
}

TEST_F(PruningTest, APathWithMorePartsThanExpectedIsAdmitted) {
  const Table table = Open({.key = {"id"}, .partition_by = {"p"}, .table_version = 6});
  Must(table.Upsert(Rows(R"([["a", "x", 1], ["b", "y", 2]])")));
  fs::rename(root_ / "p=y", root_ / "p=x/more");
  Edit(Files(".deltacommit", /*in_hoodie=*/true)[0], "p=y/", "p=x/more/");
  EXPECT_THAT(RowsOf(table, {.where = "p >= 'x'"}), ElementsAre("a x 1", "b y 2"));
}

TEST_F(PruningTest, FoldersThatThePropertiesDoNotDescribeAreNotSkipped) {
  const Table table = Open({.key = {"id"}, .partition_by = {"p", "ts"}, .table_version = 6});
  Must(table.Upsert(Rows(R"([["a", "é", 1]])")));
  const auto lookup = [&] { return RowsOf(table, {.where = "p = 'é' AND ts = 1"}); };

  fs::remove_all(root_ / ".hoodie/weir");
  fs::rename(root_ / "p=é", root_ / "p=%C3%A9");
  const fs::path commit = Files(".deltacommit", /*in_hoodie=*/true)[0];
  Edit(commit, "p=é/ts=1/", "p=%C3%A9/ts=1/");
  EXPECT_THAT(lookup(), ElementsAre("a é 1")) << "escaped as a URL is";

  fs::rename(root_ / "p=%C3%A9/ts=1", root_ / "p=%C3%A9/ts=1970-01");
  Edit(commit, "/ts=1/", "/ts=1970-01/");
  Edit(commit, "ts=1\":", "ts=1970-01\":");
  EXPECT_THAT(lookup(), ElementsAre("a é 1")) << "made by a generator that is not recorded";

  Edit(root_ / ".hoodie/hoodie.properties", "hive_style", "forgotten");
  EXPECT_THAT(lookup(), ElementsAre("a é 1")) << "in a style that is not recorded";
}

TEST_F(PruningTest, KeysAreNotLookedUpWhereAnUpgradeHidesTheirSpelling) {
  const Table table = Open({.key = {"id"}, .partition_by = {"p", "ts"}});
  Must(table.Upsert(Rows(R"([["a", "x", 1]])")));
  fs::remove_all(root_ / ".hoodie/weir");
  Edit(root_ / ".hoodie/hoodie.properties", "table.version=8", "table.version=9");
  Edit(root_ / ".hoodie/hoodie.properties", "new.encoding", "forgotten");
  EXPECT_THAT(RowsOf(table, {.where = "id = 'a'"}), ElementsAre("a x 1"));
}

TEST_F(PruningTest, AValueThatWouldPassForTheNextColumnIsRefused) {
  const Table table =
      Open({.key = {"id"},
            .partition_by = {"p", "ts"},
            .settings = {{"hoodie.datasource.write.partitionpath.urlencode", "false"}}});
  EXPECT_TRUE(Fails(table.Upsert(Rows(R"([["a", "x/ts=2", 1]])")).status(),
                    ErrorKind::kInvalidInput, {"next partition column"}));
}

TEST_F(PruningTest, RowGroupsAreSkippedByStatisticsKeysAndBloomFilters) {
  const Table table = Open({.key = {"id"}, .ordering_by = {"ts"}, .settings = small_groups_});
  Must(table.Upsert(Ladder()));
  const std::string since = Must(table.Upsert(Rows(R"([["k2998", "new", 5000]])"))).completion_time;
  Must(table.Upsert(Rows(R"([["k2999", "newer", 5001]])")));
  SpoilFirstRowGroups();
  const auto read = [&](ReadOptions options) {
    options.columns = {"id", "_hoodie_commit_time"};
    return Must(table.Read(options))->ToTable().Map([](const auto& rows) {
      return rows->num_rows();
    });
  };
  EXPECT_TRUE(Fails(read({}).status(), ErrorKind::kCorrupt, {".parquet"}));
  EXPECT_EQ(Must(read({.where = "ts >= 2990"})), 10);
  EXPECT_EQ(Must(read({.where = "id LIKE 'k29%'"})), 100);
  EXPECT_EQ(Must(read({.where = "id IN ('k2999', 'k1000x')"})), 1) << "only Bloom rules out k1000x";
  EXPECT_EQ(Must(read({.since = since})), 1);
  EXPECT_EQ(Must(Must(table.Changes({.since = since}))->ToTable())->num_rows(), 2);
}

TEST_F(PruningTest, TheFeedReadsOnlyThePagesThatMayHoldAChangedKey) {
  const Table table = Open({.key = {"id"}});
  std::vector<std::string> rows;
  for (int n = 100'000; n < 200'000; ++n) rows.push_back(Concat("[\"k", n, "\",\"base\",", n, "]"));
  const std::string since = Must(table.Upsert(Rows("[" + Join(rows, ",") + "]"))).completion_time;
  Must(table.Upsert(Rows(R"([["k130000", "new", 1], ["k199999", "new", 2]])")));
  const fs::path path = Files(".parquet").at(0);
  const auto footer = parquet::ParquetFileReader::OpenFile(path)->metadata();
  ASSERT_EQ(footer->num_row_groups(), 1);
  for (int column = 0; column < footer->num_columns(); ++column) {
    const int64_t first_page = footer->RowGroup(0)->ColumnChunk(column)->data_page_offset();
    std::fstream(path, std::ios::in | std::ios::out).seekp(first_page) << "spoilt";
  }
  EXPECT_THAT(RowsOf(*Must(table.Changes({.columns = {"id", "ts"}, .since = since}))),
              ElementsAre(EndsWith("k130000 130000"), EndsWith("k130000 1"),
                          EndsWith("k199999 199999"), EndsWith("k199999 2")));
}

TEST_F(PruningTest, ASkippedBaseRowStillBeatsALateLogRecord) {
  const Table table =
      Open({.key = {"id"}, .ordering_by = {"ts"}, .buckets = 1, .settings = small_groups_});
  Must(table.Upsert(Ladder()));
  Must(
      table.Upsert(Rows(R"([["k2500", "late", 7], ["k1000", "won", 9000], ["new", "added", 8]])")));
  EXPECT_THAT(RowsOf(table, {.where = "ts < 1002"}), ElementsAre("k1001 base 1001", "new added 8"));
  EXPECT_THAT(RowsOf(table, {.where = "p != 'base'"}),
              ElementsAre("k1000 won 9000", "new added 8"));
}

TEST_F(PruningTest, AConstantColumnIsNotDecoded) {
  const Table table =
      Open({.key = {"id"}, .table_type = TableType::kCopyOnWrite, .settings = small_groups_});
  Must(table.Upsert(Ladder()));
  const auto count = [&](const std::string& text) {
    return std::ranges::count(RowsOf(table, {.columns = {"p"}}), text);
  };
  Must(table.Upsert(Rows(R"([["k2999", null, 0]])")));
  EXPECT_EQ(count("null"), 1);
  Must(table.Upsert(Rows(R"([["k2999", "base", 0]])")));
  for (const fs::path& path : Files(".parquet")) {
    const auto file = parquet::ParquetFileReader::OpenFile(path)->metadata();
    const auto chunk = file->RowGroup(0)->ColumnChunk(file->schema()->ColumnIndex("p"));
    std::fstream(path, std::ios::in | std::ios::out).seekp(chunk->data_page_offset())
        << "\xFF\xFF\xFF\xFF";
  }
  EXPECT_EQ(count("base"), 2000);
}

TEST_F(PruningTest, AKeyOpensOnlyItsBucket) {
  const Table table = Open({.key = {"id"}, .buckets = 8});
  Must(table.Upsert(Ladder()));
  storage_->Forget();
  EXPECT_THAT(RowsOf(table, {.where = "id = 'k1234'"}), ElementsAre("k1234 base 1234"));
  EXPECT_EQ(Outside("Open").size(), 1);
}

TEST_F(PruningTest, AQuerySkipsTheFoldersThatAFilterDoes) {
  const Table table = Open({.key = {"id"}, .partition_by = {"p"}});
  Must(table.Upsert(Rows(R"([["a", "X", 1], ["b", "x", 2], ["c", "yz", 3], ["d", null, 4]])")));
  ExpectCost(table, "ts + 1 > 0", 4, 5, 4);
  ExpectCost(table, "p = 'x' AND ts % 2 = 0", 1, 1, 1);
  ExpectCost(table, "abs(ts) > 2 AND (p IN ('x', 'y' || 'z') OR p IS NULL)", 2, 3, 3);
  ExpectCost(table, "p > 'x'", 1, 2, 1);
  ExpectCost(table, "p LIKE '%z'", 1, 2, 1);
  ExpectCost(table, "lower(p) = 'x'", 2, 3, 2);
  ExpectCost(table, "coalesce(p, 'none') = 'none'", 1, 2, 1);
  ExpectCost(table, "_hoodie_partition_path = 'p=x'", 1, 2, 1);
  ExpectCost(table, "p = 'x' OR length(id) = 2", 1, 5, 4);
}

TEST_F(PruningTest, AQuerySkipsTheBucketsThatAFilterDoes) {
  const Table table = Open({.key = {"id"}, .buckets = 8});
  Must(table.Upsert(Ladder()));
  ExpectCost(table, "upper(id) = 'K1234'", 1, 1, 8);
  ExpectCost(table, "upper(p) = 'BASE' AND id = 'k1234'", 1, 1, 1);
  ExpectCost(table, "_hoodie_record_key IN ('k1234', 'k1235')", 2, 1, 2);
}

TEST_F(PruningTest, AQuerySkipsTheRowGroupsThatAFilterDoes) {
  const Table table = Open({.key = {"id"}, .settings = small_groups_});
  Must(table.Upsert(Ladder()));
  SpoilFirstRowGroups();
  // -1 if it reads a row group that is spoilt.
  const auto count = [&](const std::string& where) {
    const std::string sql = "SELECT _hoodie_commit_seqno FROM t WHERE " + where;
    const auto rows = Must(RunQuery(sql, {{"t", table}}))->ToTable();
    const auto read =
        Must(table.Read({.columns = {"_hoodie_commit_seqno"}, .where = where}))->ToTable();
    EXPECT_EQ(rows.ok(), read.ok()) << where;
    return rows.ok() ? (*rows)->num_rows() : -1;
  };
  EXPECT_EQ(count("ts + 0 >= 2990"), -1);
  EXPECT_EQ(count("ts % 2 = 0 AND ts > 2989.5"), 5);
  EXPECT_EQ(count("id LIKE 'k29%'"), 100);
  EXPECT_EQ(count("ts IS NULL OR upper(p) <> 'BASE'"), 0);
  EXPECT_EQ(count("id IN ('k2999', 'k1000x') AND abs(ts) > 0"), 1) << "only Bloom rules out k1000x";
}

TEST_F(PruningTest, ARowThatIsDeletedOrSupersededMakesNoConditionFail) {
  const Table table =
      Open({.key = {"id"}, .ordering_by = {"ts"}, .buckets = 1, .settings = small_groups_});
  Must(table.Upsert(Ladder()));
  // With ts = 7: a record that loses to its base row, one that is updated, and one that is deleted.
  Must(table.Upsert(Rows(R"([["k2500", "late", 7], ["old", "a", 7], ["gone", "a", 7]])")));
  Must(table.Upsert(Rows(R"([["old", "b", 8]])")));
  Must(table.DeleteWhere("id = 'gone'"));
  for (const char* where :
       {"1 / (ts - 7) = 1", "ts < 1000 AND 1 / (ts - 7) = 1",
        "1 / (coalesce(ts, 7) - 7) = 1 AND id = 'old' OR id = 'k1000' AND ts = 0"}) {
    EXPECT_THAT(RowsOf(table, {.where = where}), ElementsAre("old b 8")) << where;
    EXPECT_THAT(Queried(table, where), ElementsAre("old b 8")) << where;
  }
  EXPECT_EQ(Must(table.DeleteWhere("1 / (coalesce(ts, 7) - 7) = 1")).deleted, 1);
}

}  // namespace
}  // namespace weir::test
