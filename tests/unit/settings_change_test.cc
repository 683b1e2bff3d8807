// A change of a table's settings is all or nothing, and loses none of a rival's. So is the
// migration of the files of release 0.1.

#include "power_cut.h"
#include "state/settings.h"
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

TEST_F(SettingsChangeTest, AChangeOfOptionsAndConventionsIsOnePut) {
  Create(/*is_own=*/false);
  storage_->Forget();
  Must(Open().ChangeSettings({{"weir.other.writers", "none"}, {"hoodie.keep.max.commits", "40"}}));
  EXPECT_THAT(storage_->Paths("Put"), ElementsAre(".hoodie/weir/settings.properties"));
  EXPECT_THAT(storage_->Paths("Delete"), IsEmpty());
}

// The parameter says whether Weir created the table.
class MigrationTest : public SettingsChangeTest, public ::testing::WithParamInterface<bool> {
 protected:
  void CreateAsOldRelease() {
    Create(/*is_own=*/false);
    const auto put = [&](const std::string& name, const std::string& entries) {
      Must(storage_->Put(".hoodie/weir/" + name, "weir.settings.version=1\n" + entries));
    };
    put("options.properties", "hoodie.keep.max.commits=40\nof.a.later.release=kept\n");
    put(GetParam() ? "settings.properties" : "conventions.properties",
        "weir.other.writers=locked\nhoodie.index.type=SIMPLE\nweir.checked.table.version=8\n");
  }

  Status Write() {
    return Open({.settings = {{"weir.spark.start.wait_ms", "0"}}})
        .Delete(SimpleRows(R"([[1, "a", 1]])"), kNoServices)
        .status();
  }

  state::Settings ExpectWhole() {
    state::Settings found = Must(state::Settings::Load(*storage_));
    found.options.erase("hoodie.clean.automatic");  // What some tests change.
    EXPECT_EQ(found.is_own, GetParam());
    EXPECT_EQ(found.options,
              (SettingMap{{"hoodie.keep.max.commits", "40"}, {"of.a.later.release", "kept"}}));
    EXPECT_EQ(found.conventions["weir.other.writers"], "locked");
    EXPECT_EQ(found.conventions["hoodie.index.type"], "SIMPLE");
    return found;
  }
};

TEST_P(MigrationTest, ReadsAndDryRunsWriteNothing) {
  CreateAsOldRelease();
  storage_->Forget();
  EXPECT_THAT(RowsOf(Open()), ElementsAre("1 a 0"));
  EXPECT_THAT(storage_->Paths("Open"), ::testing::Not(::testing::Contains(state::kOldOptionsFile)));
  EXPECT_THAT(Stored(),
              ::testing::IsSupersetOf({"hoodie.keep.max.commits=40", "weir.other.writers=locked"}));
  Must(Open().Compact({.dry_run = true}));
  EXPECT_TRUE(ExpectWhole().is_old());
  for (const char* method : {"Lock", "Put", "Delete"})
    EXPECT_THAT(storage_->Paths(method), IsEmpty());
}

TEST_P(MigrationTest, ACrashAtAnyCallOfTheFirstWriteLosesNoSetting) {
  std::set<bool> seen_migrated;
  for (int calls = 0, left = -1; left < 0 && !HasFailure(); ++calls) {
    SCOPED_TRACE(Concat("after ", calls, " calls"));
    CreateAsOldRelease();
    left = calls;
    storage_->before_call = [&](const std::string& method, const std::string&) {
      // To crash before a call that changes nothing is to crash before the next.
      if (method != "Open" && method != "List") --left;
      return left >= 0 ? Status::OK() : Status::IOError("the disk is gone");
    };
    std::ignore = Write();
    storage_->before_call = nullptr;
    const bool is_migrated = ExpectWhole().is_in_one_file;
    seen_migrated.insert(is_migrated);
    EXPECT_TRUE(is_migrated || ActionsOf(Open()).size() == 1) << "the old release could write on";
    Must(Write());
    EXPECT_TRUE(ExpectWhole().is_in_one_file);
  }
  EXPECT_THAT(seen_migrated, ElementsAre(false, true));
}

TEST_P(MigrationTest, APowerCutAtAnySyncLosesNoSetting) {
  CreateAsOldRelease();
  std::mt19937_64 random = SeededRandom();
  int cuts = 0;
  {
    std::optional<PowerCut> disk;
    disk.emplace(root_, [&] {
      using enum PowerCut::Names;
      for (const auto names : {kSynced, kCurrent, kRandom})
        disk->Survivors(folder_ / Concat(cuts++), names, random);  // NOLINT(*-optional-access)
    });
    Must(Open().ChangeSettings({{"hoodie.clean.automatic", "false"}}));
  }
  EXPECT_TRUE(ExpectWhole().is_in_one_file);
  EXPECT_GT(cuts, 0);
  while (cuts-- > 0) {
    std::filesystem::remove_all(root_);
    std::filesystem::rename(folder_ / Concat(cuts), root_);
    ExpectWhole();
  }
}

TEST_P(MigrationTest, AReaderThatARivalOvertakesMissesNoSetting) {
  for (int opens = 1; opens < (GetParam() ? 2 : 3); ++opens) {
    CreateAsOldRelease();
    int left = opens;
    storage_->before_call = [&](const std::string&, const std::string&) {
      if (left-- != 0) return Status::OK();
      return Must(Table::Open(root_)).ChangeSettings({{"hoodie.clean.automatic", "false"}});
    };
    EXPECT_TRUE(ExpectWhole().is_in_one_file);
    storage_->before_call = nullptr;
  }
}

INSTANTIATE_TEST_SUITE_P(OwnOrAdopted, MigrationTest, ::testing::Bool());

}  // namespace
}  // namespace weir::test
