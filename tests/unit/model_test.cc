// Random writes must leave the table that a plain map leaves, and a past that agrees with it.

#include <arrow/io/file.h>
#include <arrow/ipc/writer.h>

#include <ranges>

#include "base/text.h"
#include "support.h"

namespace weir::test {
namespace {

struct Event {
  std::string id;
  int part = 0;
  std::optional<int64_t> ts;  // Only a delete may lack it.
  int64_t value = 0;
  bool is_delete = false;
};

struct Counts {
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
};

enum class Placing : uint8_t { kByLookup, kByBuckets, kByGlobalKey };

struct Variant {
  TableType type;
  bool event_time;
  Placing placing;
  int threads;
  bool spills;
};

// The rules of docs/reference/writing.md, as plainly as they can be put. It knows neither the
// table's type, nor when that is compacted.
class Model {
 public:
  Model(bool event_time, bool global_key) : event_time_(event_time), global_key_(global_key) {}

  Counts Apply(const std::vector<Event>& events) {
    std::map<Key, Event> winners;
    std::set<Key> erased;
    for (const Event& event : events) {
      const auto [known, is_new] = winners.try_emplace(KeyOf(event), event);
      if (Beats(event, known->second)) known->second = event;
      if (!event.ts) erased.insert(known->first);
    }
    Counts counts;
    for (const auto& [key, event] : winners) {
      const std::optional<int64_t> before = LiveValue(key);
      if (erased.contains(key)) rows_.erase(key);
      ApplyOne(key, event);
      const std::optional<int64_t> after = LiveValue(key);
      if (before != after)
        ++(!before ? counts.inserted : (after ? counts.updated : counts.deleted));
    }
    for (const Event& event : events) {
      if (event.is_delete && event.ts && event_time_) deletes_[KeyOf(event)].insert(*event.ts);
    }
    return counts;
  }

  // What an overwrite does before its rows are applied.
  void Clear(const std::function<bool(int)>& is_in_scope) {
    std::erase_if(rows_, [&](const auto& entry) { return is_in_scope(entry.first.first); });
    std::erase_if(deletes_, [&](const auto& entry) { return is_in_scope(entry.first.first); });
  }

  std::vector<std::string> Rows() const {
    std::vector<std::string> rows;
    rows.reserve(rows_.size());
    for (const auto& [key, row] : rows_)
      rows.push_back(Concat(row.id, " ", row.part, " ", row.ts.value_or(0), " ", row.value));
    std::ranges::sort(rows);
    return rows;
  }

 private:
  using Key = std::pair<int, std::string>;

  Key KeyOf(const Event& event) const { return {global_key_ ? 0 : event.part, event.id}; }

  bool Beats(const Event& later, const Event& earlier) const {
    return !event_time_ || !later.ts || !earlier.ts || later.ts >= earlier.ts;
  }

  // No two events have the same value.
  std::optional<int64_t> LiveValue(const Key& key) const {
    const auto found = rows_.find(key);
    return found == rows_.end() ? std::nullopt : std::optional(found->second.value);
  }

  void ApplyOne(const Key& key, const Event& event) {
    const bool loses = rows_.contains(key)
                           ? !Beats(event, rows_[key])
                           : deletes_.contains(key) && event.ts < *deletes_[key].rbegin();
    if (loses) return;
    if (event.is_delete) {
      rows_.erase(key);
    } else {
      rows_[key] = event;
    }
  }

  bool event_time_;
  bool global_key_;
  std::map<Key, Event> rows_;
  std::map<Key, std::set<int64_t>> deletes_;
};

using ModelCase = std::tuple<TableType, bool, Placing, int, bool>;

class ModelTest : public TableTest, public ::testing::WithParamInterface<ModelCase> {
 protected:
  static constexpr int kPartitions = 3;

  int Below(int limit) { return static_cast<int>(random_() % limit); }

  Event RandomEvent(int round) {
    // Shared beginnings and endings of many lengths, to strain the sort.
    const int number = Below(150 + (10 * round));
    return {.id = Concat(std::string(number % 19, 'k'), number % 3 == 0 ? "é" : "", number),
            .part = Below(kPartitions),
            .ts = (round / 3) + Below(4) - 2,
            .value = next_value_++};
  }

  // As several files, so that threads read them side by side and the spine gets several runs.
  Input WriteInput(const std::vector<Event>& events, const std::vector<std::string>& columns) {
    const arrow::FieldVector fields = {
        arrow::field("id", arrow::utf8()), arrow::field("part", arrow::int32()),
        arrow::field("ts", arrow::int64()), arrow::field("value", arrow::int64()),
        arrow::field("_hoodie_is_deleted", arrow::boolean())};
    std::vector<int> chosen;
    chosen.reserve(columns.size());
    for (const auto& name : columns) chosen.push_back(arrow::schema(fields)->GetFieldIndex(name));
    std::vector<std::string> paths;
    for (size_t next = 0; next < events.size();) {
      std::vector<std::string> rows;
      for (int left = 1 + Below(80); left > 0 && next < events.size(); --left) {
        const Event& e = events[next++];
        rows.push_back(Concat("[\"", e.id, "\",", e.part, ",", e.ts ? Concat(*e.ts) : "null", ",",
                              e.value, ",", e.is_delete ? "true" : "false", "]"));
      }
      const BatchPtr batch =
          Must(BatchOf(fields, "[" + Join(rows, ",") + "]")->SelectColumns(chosen));
      paths.push_back(folder_ / Concat(paths.size(), ".arrow"));
      const auto file = Must(arrow::io::FileOutputStream::Open(paths.back()));
      Must(arrow::ipc::WriteRecordBatchStream({batch}, arrow::ipc::IpcWriteOptions::Defaults(),
                                              file.get()));
    }
    return Input::FromFiles(paths);
  }

  // Returns the events that the model must apply.
  std::pair<WriteResult, std::vector<Event>> RandomWrite(const Table& table, int round) {
    std::vector<Event> events(1 + Below(round % 4 == 0 ? 400 : 40));
    std::ranges::generate(events, [&] { return RandomEvent(round); });
    if (Below(4) != 0) {
      for (Event& event : events) {
        event.is_delete = Below(5) == 0;
        if (event.is_delete && Below(3) == 0) event.ts.reset();
      }
      const Input input = WriteInput(events, {"value", "ts", "_hoodie_is_deleted", "part", "id"});
      return {Must(table.Upsert(input, kNoServices)), events};
    }
    const bool has_ts = Below(2) == 0;
    const bool has_part = Below(2) == 0;
    std::vector<std::string> columns = {"id", "value"};
    if (has_ts) columns.emplace_back("ts");
    if (has_part) columns.emplace_back("part");
    std::vector<Event> deletes;
    for (Event event : events) {
      event.is_delete = true;
      if (!has_ts) event.ts.reset();
      for (int part = 0; part < kPartitions; ++part) {
        if (!has_part || part == event.part) deletes.emplace_back(event).part = part;
      }
    }
    return {Must(table.Delete(WriteInput(events, columns), kNoServices)), deletes};
  }

  WriteResult RandomOverwrite(const Table& table, Model& model, int round, bool is_whole) {
    const int part = Below(kPartitions);
    std::map<std::string, Event> by_id;
    while (by_id.size() < 30) {
      const Event event = RandomEvent(round);
      if (is_whole || event.part == part) by_id[event.id] = event;
    }
    const std::vector<Event> events = EventsOf(by_id);
    model.Clear([&](int other) { return is_whole || other == part; });
    model.Apply(events);
    return Must(table.Overwrite(WriteInput(events, {"id", "part", "ts", "value"}),
                                is_whole ? OverwriteScope::kTable : OverwriteScope::kPartitions,
                                kNoServices));
  }

  static std::vector<Event> EventsOf(const std::map<std::string, Event>& by_id) {
    const auto events = std::views::values(by_id);
    return {events.begin(), events.end()};
  }

  // The model's rows after a commit.
  struct Moment {
    std::string time;
    std::vector<std::string> rows;
  };

  void CheckThePast(const Table& table, const std::vector<Moment>& moments) {
    const int first = Below(static_cast<int>(moments.size()));
    const Moment& from = moments[first];
    const Moment& to = moments[std::min<size_t>(first + 1 + Below(4), moments.size() - 1)];
    EXPECT_EQ(RowsOf(table, {.as_of = from.time}), from.rows);
    std::vector<std::string> written;
    std::ranges::set_difference(to.rows, from.rows, std::back_inserter(written));
    const ReadOptions range{.since = from.time, .until = to.time};
    EXPECT_EQ(RowsOf(table, range), written);

    std::set<std::string> rows(from.rows.begin(), from.rows.end());
    std::string last_kind;
    for (const std::string& change : RowsOf(*Must(table.Changes(range)))) {
      const std::vector<std::string> cells = Split(change, ' ');
      const std::string& kind = cells[0];
      const std::string row = Join({cells.begin() + 3, cells.end()}, " ");
      ASSERT_EQ(kind == "update_after", std::exchange(last_kind, kind) == "update_before");
      const bool adds = kind == "insert" || kind == "update_after";
      ASSERT_TRUE(adds ? rows.insert(row).second : rows.erase(row) == 1) << change;
    }
    EXPECT_EQ(std::vector(rows.begin(), rows.end()), to.rows);
  }

  void RunHistory(const Variant& variant, int version) {
    TableOptions options{.key = {"id"}, .partition_by = {"part"}, .table_type = variant.type};
    options.table_version = version;
    options.threads = variant.threads;
    if (variant.event_time) options.ordering_by = {"ts"};
    if (variant.placing == Placing::kByBuckets) options.buckets = 2;
    options.global_key = variant.placing == Placing::kByGlobalKey;
    options.settings = {{"hoodie.parquet.max.file.size", "8K"},
                        {"hoodie.parquet.block.size", "1K"},
                        {"hoodie.logfile.data.block.max.size", "1K"},
                        {"hoodie.logfile.max.size", "4K"}};
    // So little for a task that runs have many pages, and take several passes to merge.
    if (variant.spills) budget_.Override({.pressure = Pressure::kHigh, .task_bytes = 16 * kKiB});
    const Table table = Open(options);
    Model model(variant.event_time, options.global_key);

    std::map<std::string, Event> by_id;
    while (by_id.size() < 120) {
      const Event event = RandomEvent(0);
      by_id[event.id] = event;
    }
    const std::vector<Event> load = EventsOf(by_id);
    const WriteResult loaded = Must(table.Append(WriteInput(load, {"id", "part", "ts", "value"})));
    model.Apply(load);
    std::vector<Moment> moments = {{loaded.completion_time, model.Rows()}};
    for (int round = 0; round < (IsSoak() ? 150 : 16); ++round) {
      SCOPED_TRACE(Concat("version ", version, ", round ", round));
      const auto [result, events] = RandomWrite(table, round);
      const Counts counts = model.Apply(events);
      EXPECT_EQ(result.spilled_bytes > 0, variant.spills);
      ASSERT_EQ(RowsOf(table), model.Rows());
      if (!result.instant.empty()) moments.push_back({result.completion_time, model.Rows()});
      if (Below(5) == 0) {
        Must(table.Compact());
        if (!options.buckets && Below(2) == 0) Must(table.Cluster({.sort_by = {"value"}}));
        ASSERT_EQ(RowsOf(table, {.read_optimized = true}), model.Rows());
      }
      if (round % 8 == 7) CheckThePast(table, moments);
      if (round % 10 == 9) {
        const bool is_whole = options.global_key || Below(4) == 0;
        const WriteResult replaced = RandomOverwrite(table, model, round, is_whole);
        moments.push_back({replaced.completion_time, model.Rows()});
      }
      if (options.buckets && !result.inserted) continue;  // A bucket's log takes rows unseen.
      EXPECT_EQ(result.inserted, counts.inserted);
      EXPECT_EQ(result.updated, counts.updated);
      EXPECT_EQ(result.deleted, counts.deleted);
    }
  }

 private:
  std::mt19937_64 random_ = SeededRandom();
  int64_t next_value_ = 0;
};

TEST_P(ModelTest, RandomWritesGiveTheModelsTable) {
  for (const int version : {6, 8, 9}) {
    std::filesystem::remove_all(root_);
    ASSERT_NO_FATAL_FAILURE(RunHistory(std::make_from_tuple<Variant>(GetParam()), version));
  }
}

std::string NameOfModelCase(const ::testing::TestParamInfo<ModelCase>& info) {
  const auto variant = std::make_from_tuple<Variant>(info.param);
  constexpr std::array kPlacings = {"", "Buckets", "GlobalKey"};
  return Concat(variant.type == TableType::kMergeOnRead ? "Mor" : "Cow",
                variant.event_time ? "EventTime" : "CommitTime",
                kPlacings.at(static_cast<size_t>(variant.placing)), variant.threads, "Threads",
                variant.spills ? "Spilling" : "");
}

// Each shape of table meets one and four threads, with and without spilling. Only the soak has all
// four pairs for each.
std::vector<ModelCase> ModelCases() {
  std::vector<ModelCase> cases;
  int shape = 0;
  for (const TableType type : {TableType::kMergeOnRead, TableType::kCopyOnWrite}) {
    for (const bool event_time : {true, false}) {
      for (const Placing placing :
           {Placing::kByLookup, Placing::kByBuckets, Placing::kByGlobalKey}) {
        const bool threads_spill = shape++ % 2 == (type == TableType::kMergeOnRead ? 0 : 1);
        for (const int threads : {1, 4}) {
          const bool spills = (threads > 1) == threads_spill;
          cases.emplace_back(type, event_time, placing, threads, spills);
          if (IsSoak()) cases.emplace_back(type, event_time, placing, threads, !spills);
        }
      }
    }
  }
  return cases;
}

INSTANTIATE_TEST_SUITE_P(All, ModelTest, ::testing::ValuesIn(ModelCases()), NameOfModelCase);

}  // namespace
}  // namespace weir::test
