// Partitions by time: what a filter skips, in tables of Weir's and in those of Spark's.

#include <format>
#include <set>

#include "base/text.h"
#include "hudi/keys/time_folders.h"
#include "hudi/keys/time_ranges.h"
#include "owned_table.h"
#include "support.h"

namespace weir::test {
namespace {

using ::testing::UnorderedElementsAre;

constexpr int64_t kMicrosInHour = 3'600'000'000;
constexpr int64_t kMicrosAt2024 = 1'704'067'200'000'000;

std::string TimeKey(std::string_view name) { return Concat("hoodie.keygen.timebased.", name); }

// Near the turn of an hour, around 2024, 1970 or 1899.
int64_t RandomMicros(std::mt19937_64& random) {
  constexpr std::array<int64_t, 5> kCentres = {kMicrosAt2024, kMicrosAt2024, 1'711'846'800'000'000,
                                               0, -2'208'988'800'000'000};
  constexpr std::array<int64_t, 7> kNudges = {0, -1, 1, -999, -1000, -1001, kMicrosInHour / 2};
  const auto hours = static_cast<int64_t>(random() % 3 == 0 ? 0 : random() % 120) - 60;
  return kCentres.at(random() % kCentres.size()) + (random() % 4 == 0 ? 0 : hours * kMicrosInHour) +
         kNudges.at(random() % kNudges.size());
}

std::string TimestampLiteral(int64_t micros) {
  const std::chrono::sys_time<std::chrono::microseconds> time{std::chrono::microseconds(micros)};
  return std::format("timestamp '{:%F %T}'", time);
}

class TimePartitionsTest : public TableTest {
 protected:
  static Input Events(const std::shared_ptr<arrow::DataType>& time, std::string_view json) {
    return InputOf({BatchOf({arrow::field("id", arrow::int32()), arrow::field("p", arrow::utf8()),
                             arrow::field("ts", time)},
                            json)});
  }

  std::vector<std::string> DataPaths(const std::string& method) const {
    std::vector<std::string> paths = storage_->Paths(method);
    std::erase_if(paths, [](const std::string& path) { return path.starts_with(".hoodie/"); });
    return paths;
  }

  std::vector<std::string> Ids(const Table& table, const std::string& where) const {
    storage_->Forget();
    return RowsOf(table, {.columns = {"id"}, .where = where});
  }

  // A table of Spark's with the timestamp key generator, whose properties have these settings.
  Table AsOfSpark(const std::shared_ptr<arrow::DataType>& time, const hudi::Properties& recorded,
                  std::map<std::string, std::string> told = {}) {
    Must(Open({.key = {"id"}})
             .Create(arrow::Schema({arrow::field("id", arrow::int32()),
                                    arrow::field("p", arrow::utf8()), arrow::field("ts", time)})));
    Disown(*storage_);
    SetHudiProperty(root_, "hoodie.table.keygenerator.type", "TIMESTAMP");
    SetHudiProperty(root_, "hoodie.table.partition.fields", "ts");
    SetHudiProperty(root_, "hoodie.datasource.write.hive_style_partitioning", "false");
    SetHudiProperty(root_, "hoodie.datasource.write.partitionpath.urlencode", "false");
    for (const auto& [name, value] : recorded) SetHudiProperty(root_, TimeKey(name), value);
    told.insert({{"weir.other.writers", "none"}, {"hoodie.index.type", "SIMPLE"}});
    return Open({.settings = told});
  }

  const std::shared_ptr<arrow::DataType> timestamp_ =
      arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
};

TEST_F(TimePartitionsTest, FiltersGiveTheRowsOfAModelAndOpenOnlyFoldersThatOverlap) {
  std::mt19937_64 random = SeededRandom();
  const std::vector<std::vector<std::string>> layouts = {
      {"hour(ts)"}, {"day(ts)"}, {"p", "day(ts)"}, {"month(ts)", "p"}, {"year(ts)"}};
  for (const std::vector<std::string>& layout : layouts) {
    SCOPED_TRACE(Join(layout, ","));
    std::filesystem::remove_all(root_);
    std::vector<std::optional<int64_t>> times;
    std::vector<std::string> rows;
    for (int id = 0; id < 60; ++id) {
      times.push_back(id % 20 == 0 ? std::nullopt : std::optional(RandomMicros(random)));
      rows.push_back(Concat("[", id, ",", id % 2 == 0 ? R"("a")" : R"("b/c")", ",",
                            times[id] ? Concat(Must(times[id])) : "null", "]"));
    }
    const Table table = Open({.key = {"id"}, .partition_by = layout});
    Must(table.Upsert(Events(timestamp_, "[" + Join(rows, ",") + "]")));
    for (int round = 0; round < 60; ++round) {
      const int64_t a = RandomMicros(random);
      const int64_t b = times[1 + (random() % 19)].value_or(0);
      const std::string x = TimestampLiteral(a);
      const std::string y = TimestampLiteral(b);
      using Time = std::optional<int64_t>;
      const std::vector<std::pair<std::string, std::function<bool(Time, int)>>> filters = {
          {"ts = " + y, [&](Time t, int) { return t == b; }},
          {"ts < " + x, [&](Time t, int) { return t && *t < a; }},
          {Concat("ts >= ", y, " and p = 'b/c'"),
           [&](Time t, int id) { return t >= b && id % 2 == 1; }},
          {Concat("ts between ", x, " and ", y), [&](Time t, int) { return t >= a && t <= b; }},
          {Concat("not (ts > ", x, ") or ts is null"), [&](Time t, int) { return t <= a; }},
          {Concat("ts <> ", y, " or id = 20"),
           [&](Time t, int id) { return (t && t != b) || id == 20; }}};
      const auto& [where, passes] = filters[round % filters.size()];
      std::vector<std::string> expected;
      for (int id = 0; id < std::ssize(times); ++id) {
        if (passes(times[id], id)) expected.push_back(Concat(id));
      }
      std::ranges::sort(expected);
      EXPECT_EQ(Ids(table, where), expected) << where;
    }
    Ids(table, Concat("ts >= ", TimestampLiteral(kMicrosAt2024)));
    const std::vector<std::string> opened = DataPaths("Open");
    const auto is_of_2024 = [](const std::string& path) {
      return path.starts_with("2024") || path.starts_with("a/2024") || path.starts_with("b/c/2024");
    };
    EXPECT_THAT(opened, ::testing::Not(IsEmpty()));
    // Nothing bounds the folders before 1900.
    for (const std::string& path : opened)
      EXPECT_TRUE(is_of_2024(path) || path.find("1899") <= 4) << path;
  }
}

TEST_F(TimePartitionsTest, FoldersOfOtherDaysAreNotListed) {
  const Table table = Open({.key = {"id"}, .partition_by = {"p", "day(ts)"}});
  Must(table.Upsert(Events(timestamp_, R"([[1, "a", "2024-01-01 23:59:59.999999"],
      [2, "a", "2024-01-02"], [3, "b", "2024-01-02 12:00"], [4, "b", "2024-01-03"], [5, "b", null]])")));
  EXPECT_THAT(Ids(table, "ts >= '2024-01-02' and ts < '2024-01-03'"), ElementsAre("2", "3"));
  EXPECT_THAT(DataPaths("List"),
              UnorderedElementsAre("", "a", "b", "a/2024-01-02", "b/2024-01-02"));
  EXPECT_EQ(DataPaths("Open").size(), 2);
  EXPECT_THAT(Ids(table, "p = 'b' and ts is null"), ElementsAre("5"));
  EXPECT_THAT(DataPaths("List"), UnorderedElementsAre("b", "b/1970-01-01"));
}

TEST_F(TimePartitionsTest, ADateColumnIsPrunedByItsMonths) {
  const Table table = Open({.key = {"id"}, .partition_by = {"month(ts)"}});
  Must(table.Upsert(Events(arrow::date32(),
                           R"([[1, "a", -1], [2, "a", 19753], [3, "a", 19754], [4, "a", null]])")));
  EXPECT_THAT(Ids(table, "ts >= '2024-01-31'"), ElementsAre("2", "3"));
  EXPECT_THAT(DataPaths("List"), UnorderedElementsAre("", "2024-01", "2024-02"));
  EXPECT_THAT(Ids(table, "ts < '1970-01-01' or ts is null"), ElementsAre("1", "4"));
  EXPECT_THAT(DataPaths("List"), UnorderedElementsAre("", "1969-12", "1970-01"));
}

constexpr std::string_view kEpochRows = R"([[1, "a", 1672574400000], [2, "a", 1704196800000],
                                            [3, "a", 1705320000000], [4, "a", 1707998400000]])";
constexpr const char* kMidJanuary = "ts between 1705320000000 and 1705320000001";

TEST_F(TimePartitionsTest, EachLevelOfSparksFoldersIsPruned) {
  const Table table = AsOfSpark(arrow::int64(), {{"timestamp.type", "EPOCHMILLISECONDS"},
                                                 {"output.dateformat", "yyyy/MM/dd"}});
  Must(table.Upsert(Events(arrow::int64(), kEpochRows)));
  EXPECT_THAT(Ids(table, kMidJanuary), ElementsAre("3"));
  EXPECT_THAT(DataPaths("List"), UnorderedElementsAre("", "2024", "2024/01", "2024/01/15"));
}

TEST_F(TimePartitionsTest, AFormatThatOnlyWeirWasToldPrunesNothing) {
  const Table table = AsOfSpark(arrow::int64(), {{"timestamp.type", "EPOCHMILLISECONDS"}},
                                {{TimeKey("output.dateformat"), "yyyyMMdd"}});
  Must(table.Upsert(Events(arrow::int64(), kEpochRows)));
  EXPECT_THAT(Ids(table, kMidJanuary), ElementsAre("3"));
  EXPECT_EQ(DataPaths("Open").size(), 4);
}

TEST_F(TimePartitionsTest, ARecordIndexMayHaveLeftRowsInOtherFolders) {
  const Table table = AsOfSpark(
      arrow::int64(), {{"timestamp.type", "EPOCHMILLISECONDS"}, {"output.dateformat", "yyyyMMdd"}});
  Must(table.Upsert(Events(arrow::int64(), kEpochRows)));
  Ids(table, kMidJanuary);
  EXPECT_EQ(DataPaths("Open").size(), 1);
  SetHudiProperty(root_, "hoodie.table.metadata.partitions", "record_index");
  Ids(table, kMidJanuary);
  EXPECT_EQ(DataPaths("Open").size(), 4);
}

TEST_F(TimePartitionsTest, DatesAsTextAreFoundHoweverTheyArePadded) {
  const Table table = AsOfSpark(arrow::utf8(), {{"timestamp.type", "DATE_STRING"},
                                                {"input.dateformat", "yyyy-MM-dd"},
                                                {"output.dateformat", "yyyyMMdd"},
                                                {"timezone", "UTC"}});
  Must(table.Upsert(Events(arrow::utf8(), R"([[1, "a", "2024-1-5"], [2, "a", "2024-01-06"],
                                              [3, "a", "2024-03-01"], [4, "a", "2023-12-31"]])")));
  EXPECT_THAT(Ids(table, "ts > '2024-02'"), ElementsAre("1", "3"));
  EXPECT_THAT(Ids(table, "ts >= '2024-01-06' and ts < '2024-03-01'"), ElementsAre("2"));
  // The day before could hold 2024-01-5.
  EXPECT_THAT(DataPaths("List"), UnorderedElementsAre("", "20240105", "20240106"));
}

bool Holds(const sql::Bounds& bounds, const arrow::Array& value) {
  if (value.IsNull(0)) return bounds.may_be_null;
  const sql::Value own = sql::FirstValueOf(*value.data());
  return std::ranges::any_of(bounds.ranges, [&](const sql::ValueRange& range) {
    return !(range.min && sql::Less(own, *range.min)) && !(range.max && sql::Less(*range.max, own));
  });
}

// tests/interop checks that TimeFolders names folders as Hudi does.
TEST(TimeRangesTest, AFolderAndItsParentsHoldEachValueThatGoesThere) {
  std::mt19937_64 random = SeededRandom();
  const auto one_of = [&](const std::vector<std::string>& all) {
    return all[random() % all.size()];
  };
  const std::vector<std::string> zones = {"UTC",         "GMT+8:00",           "GMT-03:30",
                                          "Europe/Oslo", "Pacific/Kiritimati", "Pacific/Pago_Pago"};
  int bounded = 0;
  const int rounds = IsSoak() ? 400'000 : 10'000;
  for (int round = 0; round < rounds; ++round) {
    hudi::Properties written = {
        {TimeKey("output.dateformat"),
         one_of({"yyyy/MM/dd", "yyyyMMdd", "yyyy-MM-dd-HH", "yyyy/MM/dd/HH", "yyyy", "yyyyMM",
                 "dd/MM/yyyy", "yyyy-MM-dd hh", "yyyy/M/d", "yyyyMd", "yy/MM/dd", "xxxx/ww",
                 "yyyy/DDD", "'y='yyyy'/m='MM", "yyyy/MMM/dd", "yyyy-MM-dd'T'HH:mm", "yyyy/dd"})}};
    for (const char* name : {"timezone", "input.timezone", "output.timezone"}) {
      if (random() % 3 == 0) written[TimeKey(name)] = one_of(zones);
    }
    const int64_t micros = RandomMicros(random);
    std::shared_ptr<arrow::DataType> type = arrow::int64();
    std::string json;
    const auto count_in = [&](const char* kind, const char* unit, int64_t length) {
      written[TimeKey("timestamp.type")] = kind;
      written[TimeKey("timestamp.scalar.time.unit")] = unit;
      json = Concat(FloorDivide(micros, length));
    };
    const std::chrono::sys_seconds time{std::chrono::seconds(FloorDivide(micros, 1'000'000))};
    const auto write_as = [&](const char* format, const std::string& text) {
      written[TimeKey("timestamp.type")] = "DATE_STRING";
      written[TimeKey("input.dateformat")] = format;
      type = arrow::utf8();
      json = "\"" + text + "\"";
    };
    const std::chrono::year_month_day day(std::chrono::floor<std::chrono::days>(time));
    const std::vector<std::function<void()>> kinds = {
        [&] { count_in("EPOCHMILLISECONDS", "", 1000); },
        [&] { count_in("UNIX_TIMESTAMP", "", 1'000'000); },
        [&] {
          count_in("UNIX_TIMESTAMP", "", 1'000'000);
          type = arrow::utf8();
          json = Concat("\"", json, "\"");
        },
        [&] { count_in("SCALAR", "hours", kMicrosInHour); },
        [&] { type = arrow::date32(), count_in("SCALAR", "days", 24 * kMicrosInHour); },
        [&] {
          type = arrow::timestamp(arrow::TimeUnit::MICRO), count_in("SCALAR", "microseconds", 1);
        },
        [&] { type = arrow::timestamp(arrow::TimeUnit::MICRO), count_in("UNIX_TIMESTAMP", "", 1); },
        [&] { write_as("yyyy-MM-dd HH:mm:ss", std::format("{:%F %T}", time)); },
        [&] { write_as("yyyyMMdd", std::format("{:%Y%m%d}", time)); },
        [&] { write_as("MM/dd/yyyy", std::format("{:%m/%d/%Y}", time)); },
        [&] {
          write_as("yyyy-MM-dd'T'HH:mm:ssZ",
                   std::format("{:%FT%T}", time) + one_of({"Z", "+14:00", "-1100"}));
        },
        [&] {
          write_as("yyyy-MM-dd", Concat(one_of({"", "", "0"}), static_cast<int>(day.year()), "-",
                                        static_cast<unsigned>(day.month()), "-",
                                        static_cast<unsigned>(day.day())));
        }};
    kinds[random() % kinds.size()]();
    const auto value = ArrayOf(type, "[" + (random() % 30 == 0 ? "null" : json) + "]");
    const auto folders = Must(
        hudi::TimeFolders::Make(written, Must(TimeZone::Find(one_of(zones))), random() % 2 == 0));
    std::string folder;
    if (!folders.Append(*value->data(), 0, folder)) continue;

    hudi::Properties recorded = written;
    for (const char* name : {"timestamp.type", "timestamp.scalar.time.unit"}) {
      if (random() % 2 == 0) recorded.erase(TimeKey(name));
    }
    const hudi::TimeRanges ranges = Must(hudi::TimeRanges::Make(recorded));
    std::string path;
    for (const std::string& level : Split(folder, '/')) {
      path += (path.empty() ? "" : "/") + level;
      ASSERT_TRUE(Holds(ranges.BoundsOf(path, *type), *value))
          << value->ToString() << " in " << path << " with " << hudi::FormatProperties(recorded);
    }
    const sql::Bounds bounds = ranges.BoundsOf(folder, *type);
    bounded += !bounds.ranges.empty() && bounds.ranges[0].min ? 1 : 0;
  }
  EXPECT_GT(bounded, rounds / 3);
}

}  // namespace
}  // namespace weir::test
