// A change of a table's settings is all or nothing, and loses none of a rival's.

#include "support.h"

namespace weir::test {
namespace {

class SettingsChangeTest : public TableTest {
 protected:
  void Create(bool is_own) {
    std::filesystem::remove_all(root_);
    Must(Open({.key = {"id"}, .partition_by = {"part"}}).Upsert(SimpleRows(R"([[1, "a", 0]])")));
    if (!is_own) std::filesystem::remove(root_ / ".hoodie/weir/settings.properties");
  }

  std::vector<std::string> Stored() {
    std::vector<std::string> stored;
    for (const TableSetting& setting : Must(Open().Settings())) {
      if (setting.is_stored) stored.push_back(setting.key + "=" + setting.value);
    }
    return stored;
  }
};

TEST_F(SettingsChangeTest, StorageThatFailsFromAnyCallOnLeavesAllOrNothing) {
  for (const bool is_own : {true, false}) {
    for (int calls = 0, is_done = 0; is_done == 0; ++calls) {
      Create(is_own);
      Must(Open().ChangeSettings(
          {{"weir.other.writers", "none"}, {"hoodie.keep.max.commits", "40"}}));
      const std::vector<std::string> before = Stored();
      int left = calls;
      storage_->before_call = [&](const std::string&, const std::string&) {
        return left-- > 0 ? Status::OK() : Status::IOError("the disk is gone");
      };
      const Status status = Open().ChangeSettings({{"weir.other.writers", "locked"},
                                                   {"hoodie.keep.max.commits", std::nullopt},
                                                   {"hoodie.compact.inline", "false"}});
      storage_->before_call = nullptr;
      is_done = left >= 0 ? 1 : 0;
      SCOPED_TRACE(::testing::Message() << "own " << is_own << ", after " << calls << " calls");
      const std::vector<std::string> found = Stored();
      if (status.ok() || found != before) {
        ASSERT_THAT(found, ElementsAre("hoodie.compact.inline=false", "weir.other.writers=locked"));
      }

      // What a failed change has left behind must not take effect with the next.
      Must(Open().ChangeSettings({{"weir.other.writers", found == before ? "locked" : "none"}}));
      EXPECT_EQ(Stored()[0], found[0]);
    }
  }
}

TEST_F(SettingsChangeTest, AdoptionKeepsWhatARivalHasStoredMeanwhile) {
  Create(/*is_own=*/false);
  Meanwhile(
      [&] {
        Must(Must(Table::Open(root_))
                 .ChangeSettings(
                     {{"weir.other.writers", "none"}, {"weir.spark.timezone", "Europe/Oslo"}}));
      },
      "Lock");
  Must(Open({.settings = {{"weir.other.writers", "none"}}}).Compact());
  EXPECT_THAT(Stored(), ::testing::Contains("weir.spark.timezone=Europe/Oslo"));
}

}  // namespace
}  // namespace weir::test
