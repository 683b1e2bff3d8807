#include "api/fields.h"

#include "support.h"

namespace weir::test {
namespace {

TEST(FieldsTest, NoCommandHasTwoOptionsOfOneName) {
  api::Request request;
  std::map<std::string, api::Commands> taken;
  for (const api::Field& field : api::FieldsOf(request)) {
    EXPECT_EQ(taken[field.name] & field.commands, 0) << field.name;
    taken[field.name] |= field.commands;
  }
}

TEST(FieldsTest, TheNamesOfCommandsAreInTheirOrder) {
  for (size_t place = 0; const api::CommandNames& names : api::AllCommands())
    EXPECT_EQ(static_cast<size_t>(names.command), place++) << names.words;
  EXPECT_EQ(api::AllCommands().back().command, api::Command::kDropSavepoint);
}

// A ticket holds a read as JSON, so an option that cannot be loaded would be lost on the way.
TEST(FieldsTest, EachOptionOfAReadComesBackAsItWasGiven) {
  using Kind = api::Field::Kind;
  api::Request request;
  for (const api::Field& field : api::FieldsOf(request)) {
    if (!field.IsFor(api::CommandsOf(api::Command::kRead), api::kFlight)) continue;
    api::Report value = "text";
    if (field.kind == Kind::kSwitch) value = true;
    if (field.kind == Kind::kNumber) value = 0;
    if (field.kind == Kind::kNames) value = {"a", "b,c"};
    Must(field.Take(value, field.name));
    ASSERT_TRUE(field.load) << field.name;
    EXPECT_EQ(field.load(), value) << field.name;
  }
}

TEST(FieldsTest, FlightTakesNoPathOrAddress) {
  api::Request request;
  std::set<std::string> names;
  for (const api::Field& field : api::FieldsOf(request)) {
    if (field.IsFor(~api::Commands{0}, api::kFlight)) names.insert(field.name);
  }
  for (const char* local : {"bad_rows", "script", "spill_dir", "catalog", "options", "threads"})
    EXPECT_FALSE(names.contains(local)) << local;
  EXPECT_TRUE(names.contains("dry_run"));
}

TEST(FieldsTest, ARemedyHasTheWordsOfCxx) {
  EXPECT_EQ(Option("key"), "TableOptions::key");
  EXPECT_EQ(Option("memory"), "MemoryOptions::memory_bytes");
  EXPECT_EQ(Option("date_order", "dmy"), "InputOptions::date_order as kDayFirst");
  EXPECT_EQ(Option("rebuild", "never"), "RefreshOptions::rebuild as kNever");
  EXPECT_EQ(CallTo("view refresh"), "View::Refresh");
}

}  // namespace
}  // namespace weir::test
