// Hudi's metadata table, in what no test with Spark can time or afford.

#include <fstream>

#include "hudi/metadata/metadata_table.h"
#include "owned_table.h"

namespace weir::test {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

constexpr const char* kListedPartitions = "hoodie.table.metadata.partitions";

class MetadataTest : public TableTest, public ::testing::WithParamInterface<int> {
 protected:
  MetadataTest() {
    CreateOwnedTable(table_, root_);
    Must(table_.Upsert(SimpleRows(R"([[1, "a", 0], [2, "b", 0]])")));
  }

  Status Update() const { return table_.Upsert(SimpleRows(R"([[1, "a", 1]])")).status(); }

  Table table_ = Open({.key = {"id"},
                       .partition_by = {"part"},
                       .table_version = GetParam(),
                       .settings = {{"hoodie.metadata.compact.max.delta.commits", "3"},
                                    {"hoodie.cleaner.commits.retained", "2"},
                                    {"hoodie.keep.min.commits", "3"},
                                    {"hoodie.keep.max.commits", "5"}}});
};

TEST_P(MetadataTest, ListsJustTheFilesAfterAnyAction) {
  std::mt19937_64 random = SeededRandom();
  const auto some_rows = [&] {
    return SimpleRows(Concat("[[", random() % 6, R"(, "p)", random() % 3, R"(", 1]])"));
  };
  const std::vector<std::function<Status()>> actions = {
      [&] { return table_.Upsert(some_rows()).status(); },
      [&] { return table_.Upsert(some_rows(), kNoServices).status(); },
      [&] { return table_.Delete(some_rows()).status(); },
      [&] { return table_.Overwrite(some_rows(), OverwriteScope::kPartitions).status(); },
      [&] { return table_.Compact().status(); },
      [&] { return table_.Cluster({.sort_by = {"v"}}).status(); },
      [&] { return table_.Purge().status(); },
      [&] { return table_.Archive().status(); },
      [&] {
        const std::string saved = Must(table_.CreateSavepoint()).instant;
        for (uint64_t writes = random() % 5; writes > 0; --writes) Must(table_.Upsert(some_rows()));
        Must(table_.Restore());
        return table_.DropSavepoint(saved).status();
      }};
  for (int step = 0; step < (IsSoak() ? 1500 : 80); ++step) {
    const size_t action = random() % actions.size();
    SCOPED_TRACE(Concat("step ", step, ", action ", action));
    Must(actions[action]());
    ASSERT_EQ(FilesInMetadata(root_), FilesInStorage(root_));
    ASSERT_THAT(FaultsOf(table_), IsEmpty());
  }
  EXPECT_LT(MetadataActions(root_).size(), 60U);
  EXPECT_LE(Files(".hfile", /*in_hoodie=*/true).size(), 4U);
}

TEST_P(MetadataTest, AnIndexThatAppearsDuringAWriteStopsItsCommit) {
  const FileSizes before = FilesInStorage(root_);
  Meanwhile([&] { SetHudiProperty(root_, kListedPartitions, "files,record_index"); });
  EXPECT_TRUE(Fails(Update(), ErrorKind::kUnsupported, {"record_index", "Table::DropMetadata"}));
  EXPECT_EQ(FilesInStorage(root_), before);
  EXPECT_THAT(Must(table_.DropMetadata()), ElementsAre("files", "record_index"));
  Must(Update());
  EXPECT_THAT(Files(hudi::kMetadataFolder, /*in_hoodie=*/true), IsEmpty());
}

TEST_P(MetadataTest, WhatAppearsDuringAWriteIsSeenToByItsCommit) {
  SetHudiProperty(root_, kListedPartitions, "");
  Meanwhile([&] { SetHudiProperty(root_, kListedPartitions, "column_stats,files"); });
  Must(Update());
  EXPECT_THAT(Must(table_.DropMetadata({.dry_run = true})), ElementsAre("files"));
  EXPECT_EQ(FilesInMetadata(root_), FilesInStorage(root_));
}

TEST_P(MetadataTest, ASlowWriteOutlastsOthersCompactions) {
  Meanwhile([&] {
    const Table rival = Must(
        Table::Open(root_, {.settings = {{"hoodie.metadata.compact.max.delta.commits", "1"}}}));
    for (int i = 0; i < 3; ++i) Must(rival.Upsert(SimpleRows(R"([[2, "b", 5]])"), kNoServices));
  });
  Must(Update());
  EXPECT_THAT(MetadataActions(root_), Contains("commit"));
  EXPECT_EQ(FilesInMetadata(root_), FilesInStorage(root_));
}

TEST_P(MetadataTest, CheckFindsACommitThatBypassedIt) {
  SetHudiProperty(root_, kListedPartitions, "");
  Must(Update());
  SetHudiProperty(root_, kListedPartitions, "files");
  EXPECT_THAT(FaultsOf(table_), ElementsAre(HasSubstr("the metadata table lacks part=a/.")));
}

TEST_P(MetadataTest, DamageStopsAWriteAndNamesTheRemedy) {
  std::ofstream(Files(".hfile", /*in_hoodie=*/true).at(0)) << "nonsense";
  Must(Update());
  EXPECT_TRUE(Fails(Update(), ErrorKind::kCorrupt, {".hfile", "Table::DropMetadata"}));
  EXPECT_THAT(RowsOf(table_), ElementsAre("1 a 1", "2 b 0"));
  Must(table_.DropMetadata());
  Must(Update());
  EXPECT_THAT(FaultsOf(table_), IsEmpty());
}

TEST_P(MetadataTest, PurgeClearsTheFileOfAFirstWriteThatNeverCommitted) {
  std::filesystem::remove_all(root_);
  CreateOwnedTable(table_, root_);
  std::filesystem::create_directory(root_ / "part=a");
  std::ofstream(root_ / "part=a/.hoodie_partition_metadata") << "partitionDepth=1\n";
  std::ofstream(root_ / "part=a/f-0_0-0-0_20240102000000000.parquet") << "rows";
  EXPECT_EQ(Must(table_.Purge()).files_deleted, 1);
  EXPECT_THAT(Files(".parquet"), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(All, MetadataTest, ::testing::Values(6, 8));

}  // namespace
}  // namespace weir::test
