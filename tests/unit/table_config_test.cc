#include "hudi/properties/table_config.h"

#include <fstream>

#include "hudi/timeline/timeline.h"
#include "state/settings.h"
#include "support.h"

namespace weir::test {
namespace {

TEST(Properties, ReadsJavasSyntaxAndWritesItBack) {
  const hudi::Properties expected = {
      {"a", "b:c=d"}, {"k y", "one two"}, {"u", "é😀\n\xC3\xA9"}, {"z", ""}};
  EXPECT_EQ(Must(hudi::ParseProperties("#c\r\n! c\n a = b\\:c=d\r\nk\\ y:one \\\n   two\n"
                                       "u \\u00e9\\uD83D\\uDE00\\n\xE9\nz")),
            expected);
  EXPECT_EQ(Must(hudi::ParseProperties(hudi::FormatProperties(expected))), expected);
  EXPECT_FALSE(hudi::ParseProperties("a=\\u12").ok());
}

TEST(TableConfig, ChecksumIsHudis) {
  hudi::Properties properties = {{"hoodie.database.name", "default"},
                                 {"hoodie.table.name", "v8_trips_8i3u1d"},
                                 {"hoodie.table.checksum", "1197752875"}};
  EXPECT_TRUE(hudi::HasValidChecksum(properties));
  properties["hoodie.table.name"] = "other";
  EXPECT_FALSE(hudi::HasValidChecksum(properties));
}

Result<hudi::TableConfig> With(const std::string& key, const std::string& value) {
  hudi::Properties properties = hudi::ToProperties({.name = "t", .version = 6, .key = {"id"}});
  properties["hoodie." + key] = value;
  return hudi::FromProperties(properties);
}

TEST(TableConfig, RefusesByNameWhatItCannotRead) {
  for (const auto& [key, value] : std::vector<std::pair<std::string, std::string>>{
           {"table.version", "10"}, {"table.base.file.format", "ORC"}}) {
    EXPECT_TRUE(Fails(With(key, value).status(), ErrorKind::kUnsupported, {value}));
  }
}

TEST(TableConfig, NotesWhatItCannotMerge) {
  for (const auto& [key, value] : std::vector<std::pair<std::string, std::string>>{
           {"compaction.payload.class", "com.example.Payload"},
           {"compaction.record.merger.strategy", "0fe4d2a8-custom"},
           {"record.merge.mode", "CUSTOM"}}) {
    const hudi::TableConfig config = Must(With(key, value));
    EXPECT_THAT(config.merge_refusal, ::testing::HasSubstr(value));
    EXPECT_EQ(config.write_refusal, config.merge_refusal);
  }
}

TEST(TableConfig, NotesWhatItCannotWrite) {
  EXPECT_EQ(Must(With("table.metadata.partitions", "column_stats,files")).write_refusal, "");
  for (const auto& [key, value, word] : std::vector<std::array<std::string, 3>>{
           {"table.metadata.partitions", "files,record_index", "has record_index,"},
           {"table.metadata.partitions.inflight", "secondary_index_a", "Table::DropMetadata"},
           {"table.cdc.enabled", "true", "CDC"},
           {"populate.meta.fields", "false", "meta columns"},
           {"table.keygenerator.type", "USER_PROVIDED", "key generator"},
           {"index.type", "BUCKET", "bucket"}}) {
    EXPECT_THAT(Must(With(key, value)).write_refusal, ::testing::HasSubstr(word));
  }
}

using ConfigFilesTest = TableTest;

TEST_F(ConfigFilesTest, OurCopyOutlastsSparkDroppingKeys) {
  hudi::TableConfig config{.name = "t", .key = {"id"}, .partition = {"a", "b"}, .buckets = 4};
  Must(state::CreateConfig(AssumedLock(), *storage_, config, {}));
  hudi::Properties stripped = hudi::ToProperties(config);
  for (const auto& [key, value] : hudi::DroppableProperties(config)) stripped.erase(key);
  std::ofstream(root_ / ".hoodie/hoodie.properties") << hudi::FormatProperties(stripped);

  config = Must(Must(state::LoadConfig(*storage_)));
  EXPECT_EQ(config.buckets, 4);
  EXPECT_TRUE(config.utc_timeline);
  EXPECT_EQ(config.write_refusal, "");

  std::ofstream(root_ / ".hoodie/weir/settings.properties") << "weir.settings.version=3\n";
  EXPECT_TRUE(
      Fails(state::LoadConfig(*storage_).status(), ErrorKind::kUnsupported, {"newer Weir"}));
}

TEST_F(ConfigFilesTest, FallsBackOnHudisBackup) {
  Must(state::CreateConfig(AssumedLock(), *storage_, {.name = "t", .key = {"id"}}, {}));
  const auto main = root_ / ".hoodie/hoodie.properties";
  std::filesystem::rename(main, root_ / ".hoodie/hoodie.properties.backup");
  std::ofstream(main) << "hoodie.tab";
  EXPECT_EQ(Must(Must(state::LoadConfig(*storage_))).name, "t");
  std::filesystem::remove(root_ / ".hoodie/hoodie.properties.backup");
  EXPECT_TRUE(
      Fails(state::LoadConfig(*storage_).status(), ErrorKind::kCorrupt, {"hoodie.properties"}));
}

using TimelineTest = TableTest;

TEST_F(TimelineTest, KnowsWhatIsCommittedAndNeverGoesBack) {
  for (const char* name : {"20200101000000000_20200101000000500.commit",
                           "20200101000000000_20200101000000600.savepoint",
                           "20240101000000000.inflight", "20240102000000000.deltacommit.requested",
                           "20240102000000000_20241231235959999.deltacommit"}) {
    Must(storage_->PutIfAbsent(JoinPath(".hoodie/timeline", name), ""));
  }
  const hudi::Timeline timeline = Must(hudi::Timeline::Load(*storage_, {}));
  EXPECT_TRUE(timeline.IsCommitted("20220101000000000")) << "archived, beyond a savepoint";
  EXPECT_FALSE(timeline.IsCommitted("20240101000000000"));
  EXPECT_FALSE(timeline.IsCommitted("20240101000000001"));
  EXPECT_TRUE(timeline.IsCommitted("20240102000000000"));

  using namespace std::chrono_literals;
  EXPECT_EQ(Must(timeline.NextTime(std::chrono::sys_days(2001y / 1 / 1))), "20250101000000000");
  EXPECT_EQ(Must(timeline.NextTime(std::chrono::sys_days(2030y / 2 / 3) + 4ms)),
            "20300203000000004");
}

}  // namespace
}  // namespace weir::test
