#include "spine/spine.h"

#include <arrow/array/concatenate.h>

#include "columns/gather.h"
#include "columns/string_column.h"
#include "support.h"

namespace weir::test {
namespace {

// The key, and the number of the row in arrival order.
using Row = std::pair<std::string, std::string>;

std::string RandomKey(std::mt19937_64& random, const std::string& shared) {
  std::string key = shared;
  // Zero bytes and 0xFF look like the padding of a short key and like the end of a run.
  for (auto length = random() % 12; length > 0; --length) key += "\0\0a\xFF\xFF"[random() % 5];
  return key;
}

std::vector<Row> Drain(ChunkStream& stream, int64_t most_rows) {
  std::vector<Row> rows;
  Must(ForEachChunk(stream, [&](const Chunk& chunk) {
    EXPECT_LE(RowCount(chunk), most_rows);
    for (int64_t row = 0; row < RowCount(chunk); ++row) {
      rows.emplace_back(Strings(*chunk[0])[row], Strings(*chunk[1])[row]);
    }
    return Status::OK();
  }));
  return rows;
}

// A fold that is not associative, so that it matters in which order all versions meet.
bool NumberSupersedes(std::string_view later, std::string_view earlier) {
  return (later.back() + earlier.back()) % 3 != 0;
}

bool RowSupersedes(const Chunk& later, int64_t l, const Chunk& earlier, int64_t e) {
  return NumberSupersedes(Strings(*later[1])[l], Strings(*earlier[1])[e]);
}

std::vector<Row> Winners(const std::vector<Row>& sorted) {
  std::vector<Row> winners;
  for (const Row& row : sorted) {
    if (winners.empty() || winners.back().first != row.first) {
      winners.push_back(row);
    } else if (NumberSupersedes(row.second, winners.back().second)) {
      winners.back() = row;
    }
  }
  return winners;
}

class SpineTest : public TableTest {
 protected:
  std::shared_ptr<Workspace> NewWork() { return std::make_shared<Workspace>(budget_, executor_); }

  // Inserts rows for shard 0 whose keys count up from `first` by `step`.
  void Insert(spine::Spine& spine, int first, int step, const std::vector<int64_t>& value_sizes) {
    StringColumnBuilder keys(budget_.pool());
    StringColumnBuilder values(budget_.pool());
    std::vector<spine::Placement> placements;
    for (uint32_t row = 0; row < value_sizes.size(); ++row) {
      keys.Append(std::to_string(1'000'000 + first + (row * step)));
      values.Append(std::string(value_sizes[row], 'x'));
      placements.push_back({0, row});
    }
    Must(spine.Insert({keys.Finish(), values.Finish()}, placements, arrivals_++));
  }

  // Chunks of random rows, in another order than that of their arrival.
  struct Input {
    struct Part {
      Chunk rows;
      std::vector<spine::Placement> placements;
      int arrival;

      Status InsertInto(spine::Spine& spine) { return spine.Insert(rows, placements, arrival); }
    };
    std::vector<Part> parts;
    std::map<uint32_t, std::vector<Row>> sorted;  // By shard.
  };

  Input RandomInput(int chunks, int most_rows, size_t shared_bytes, uint32_t shards) {
    Input input;
    for (int arrival = 0, number = 0; arrival < chunks; ++arrival) {
      StringColumnBuilder keys(budget_.pool());
      StringColumnBuilder numbers(budget_.pool());
      std::vector<spine::Placement> placements(random_() % most_rows);
      for (uint32_t row = 0; row < placements.size(); ++row) {
        placements[row] = {static_cast<uint32_t>(random_() % shards * 1000), row};
        const Row& added = input.sorted[placements[row].shard].emplace_back(
            RandomKey(random_, std::string(shared_bytes, 's')), std::to_string(number++));
        keys.Append(added.first);
        numbers.Append(added.second);
      }
      input.parts.push_back({{keys.Finish(), numbers.Finish()}, placements, arrival});
    }
    std::ranges::shuffle(input.parts, random_);
    for (auto& [shard, rows] : input.sorted) std::ranges::stable_sort(rows, {}, &Row::first);
    return input;
  }

  void ExpectSortedAndFolded(size_t shared_bytes, uint32_t shards) {
    const auto work = NewWork();
    spine::Spine all(nullptr, work);
    spine::Spine folded(RowSupersedes, work);
    Input input = RandomInput(23, 900, shared_bytes, shards);
    for (Input::Part& part : input.parts) Must(part.InsertInto(all) & part.InsertInto(folded));
    Must(all.Seal(2));
    Must(folded.Seal(2));
    for (const auto& [shard, rows] : input.sorted) {
      EXPECT_EQ(Drain(*all.Scan(shard, 6000), 100), rows);
      EXPECT_EQ(Drain(*folded.Scan(shard, 6000), 100), Winners(rows));
    }
    EXPECT_THAT(Drain(*all.Scan(7, 6000), 0), IsEmpty());
  }

 private:
  std::mt19937_64 random_ = SeededRandom();
  Executor executor_{2};
  int64_t arrivals_ = 0;
};

TEST_F(SpineTest, SortsStablyAndFoldsInArrivalOrder) {
  for (const size_t shared_bytes : {0, 5, 8, 300}) ExpectSortedAndFolded(shared_bytes, 3);
}

TEST_F(SpineTest, FindsOneRepeatedKeyWhereverItIs) {
  constexpr int kRows = 300;
  for (const Pressure pressure : {Pressure::kLow, Pressure::kHigh}) {
    budget_.Override({.pressure = pressure, .task_bytes = 8 * kKiB});
    // The keys of the two runs leave out -1 and 2 * kRows.
    for (int extra = -1; extra <= 2 * kRows; ++extra) {
      spine::Spine spine(nullptr, NewWork());
      Insert(spine, 0, 2, std::vector<int64_t>(kRows, 20));
      Insert(spine, 1, 2, std::vector<int64_t>(kRows, 20));
      Insert(spine, extra, 1, {20});
      Must(spine.Seal());
      ASSERT_EQ(Must(spine.RepeatsKey(0)), extra >= 0 && extra < 2 * kRows) << extra;
    }
  }
}

TEST_F(SpineTest, DoesTheSameOnDisk) {
  for (const int64_t task_bytes : {8 * kKiB, 128 * kKiB, 64 * kMiB}) {
    budget_.Override({.pressure = Pressure::kHigh, .task_bytes = task_bytes});
    ExpectSortedAndFolded(0, 3);
    ExpectSortedAndFolded(300, 1);
    ExpectSortedAndFolded(5, 500);
  }
}

TEST_F(SpineTest, DoesTheSameWithRunsMergedOnTheirWayToDiskAndThenMoved) {
  for (const uint32_t shards : {1, 3, 100}) {
    budget_.Override({.task_bytes = 128 * kKiB});
    const auto work = NewWork();
    spine::Spine spine(RowSupersedes, work);
    Input input = RandomInput(240, 40, 300, shards);
    const auto spilled_by_inserting = [&](size_t first, Pressure pressure) {
      budget_.Override({.pressure = pressure, .task_bytes = 128 * kKiB});
      const int64_t before = work->spill_file().bytes_written();
      Must(work->executor().ParallelFor(
          80, [&](size_t i) { return input.parts[first + i].InsertInto(spine); }));
      return work->spill_file().bytes_written() - before;
    };
    const int64_t one_by_one = spilled_by_inserting(0, Pressure::kHigh);
    EXPECT_EQ(spilled_by_inserting(80, Pressure::kLow), 0);
    // At this pressure, no run so small goes to disk by itself.
    EXPECT_GT(spilled_by_inserting(160, Pressure::kModerate), one_by_one);

    spine::Spine wide(RowSupersedes, work);
    Must(spine.MoveInto(wide, [](const Chunk& rows) { return Chunk{rows[0], rows[1], rows[1]}; }));
    Must(wide.Seal(2));
    for (const auto& [shard, rows] : input.sorted) {
      EXPECT_EQ(wide.CountRows(shard), std::ssize(rows));
      EXPECT_EQ(Drain(*wide.ScanAll(shard, 6000), 100), rows);
      EXPECT_EQ(Drain(*wide.Scan(shard, 6000), 100), Winners(rows));
    }
  }
}

TEST_F(SpineTest, BoundsChunksByBytesWhenRowsDifferInSize) {
  std::vector<int64_t> sizes(5000, 1);
  std::fill_n(sizes.begin(), 20, 100'000);
  spine::Spine spine(nullptr, NewWork());
  Insert(spine, 0, 1, sizes);
  EXPECT_EQ(RowCount(Must(Must(spine.Scan(0, 250'000)->Next()))), 3);
}

TEST_F(SpineTest, EachPressureLevelSpillsWhatTheRuleSays) {
  using enum Pressure;
  constexpr int64_t kUnder = spine::kMinStorageBytes - 100;
  const std::vector<std::tuple<Pressure, int64_t, bool>> cases = {
      {kLow, kUnder, false},
      {kLow, spine::kMinStorageBytes, false},
      {kLow, 100 * kMiB, false},
      {kModerate, kUnder, false},
      {kModerate, spine::kMinStorageBytes, true},
      {kHigh, 1, true},
      {kHigh, kUnder, true},
      {kHigh, spine::kMinStorageBytes, true},
      {kCritical, kUnder, true},
      {kCritical, spine::kMinStorageBytes, true}};
  EXPECT_EQ(spine::kMinStorageBytes, 10 * kMiB);
  for (const auto& [pressure, bytes, spills] : cases) {
    SCOPED_TRACE(Concat("level ", static_cast<int>(pressure), ", ", bytes, " bytes"));
    budget_.Override({.pressure = pressure});
    const auto work = NewWork();
    spine::Spine spine(nullptr, work);
    Insert(spine, 0, 1, {bytes});
    EXPECT_EQ(work->spill_file().bytes_written() > bytes, spills);
    EXPECT_EQ(budget_.used_bytes() < 8 * kKiB, spills);
    EXPECT_EQ(Drain(*spine.Scan(0, 1), 1).at(0).second.size(), bytes);
  }
}

TEST_F(SpineTest, RealPressureStartsTheSpilling) {
  Must(budget_.Configure({.memory_bytes = 128 * kMiB}));
  const auto work = NewWork();
  spine::Spine spine(nullptr, work);
  const std::vector<int64_t> mebibyte(16, 64 * kKiB);
  for (int i = 0; i < 76; ++i) Insert(spine, i, 1000, mebibyte);
  EXPECT_EQ(work->spill_file().bytes_written(), 0);
  for (int i = 76; i < 176; ++i) Insert(spine, i, 1000, mebibyte);
  EXPECT_GT(work->spill_file().bytes_written(), 90 * kMiB);
  EXPECT_LT(budget_.peak_bytes(), 91 * kMiB);
}

TEST_F(SpineTest, RunsMayBeSpilledUnderAScan) {
  Must(budget_.Configure({.memory_bytes = 128 * kMiB}));
  spine::Spine spine(nullptr, NewWork());
  for (int i = 0; i < 8; ++i) Insert(spine, i, 8, std::vector<int64_t>(4000, 1000));
  const auto rows = spine.Scan(0, kMiB);
  int64_t next = 1'000'000 + RowCount(Must(Must(rows->Next())));
  Must(Reservation(budget_).Resize(86 * kMiB));
  for (const Row& row : Drain(*rows, 2000)) ASSERT_EQ(row.first, std::to_string(next++));
  EXPECT_EQ(next, 1'032'000);
}

TEST_F(SpineTest, AScanHoldsLittleHoweverManyRunsAndVersionsThereAre) {
  budget_.Override({.pressure = Pressure::kHigh, .task_bytes = kMiB});
  const auto work = NewWork();
  spine::Spine spine([](const auto&...) { return true; }, work);
  for (int run = 0; run < 10; ++run) Insert(spine, 0, 0, std::vector<int64_t>(50, 1000));
  const int64_t ten_runs = work->spill_file().bytes_written();
  Must(spine.Seal());
  EXPECT_EQ(work->spill_file().bytes_written(), ten_runs) << "so few runs need no early merge";
  for (int run = 0; run < 600; ++run) Insert(spine, 0, run % 2, std::vector<int64_t>(50, 1000));
  Must(spine.Seal());
  EXPECT_EQ(Drain(*spine.Scan(0, 32 * kKiB), 50).size(), 50U);
  EXPECT_LT(budget_.peak_bytes(), 3 * kMiB) << "the rows take 30 MB";
  EXPECT_LT(budget_.spill_space().used_bytes(), 70 * ten_runs)
      << "merged runs give their disk back";
}

TEST_F(SpineTest, ALargeInputIsWrittenAboutOnceAndCanStillBeMoved) {
  constexpr int kRuns = 700;
  constexpr int kRows = 250;
  constexpr int kValueBytes = 1000;
  Must(budget_.Configure({.memory_bytes = 128 * kMiB}));
  budget_.Override({.task_bytes = 4 * kMiB});
  Reservation others(budget_);
  Must(others.Resize(60 * kMiB));
  const auto work = NewWork();
  const auto fill = [&](spine::Spine& spine) {
    // Each key comes twice, and the size of its value tells which came later.
    for (int run = 0; run < kRuns; ++run)
      Insert(spine, run / 2, kRuns / 2, std::vector<int64_t>(kRows, kValueBytes + (run % 2)));
  };
  const auto expect_later_versions = [&](spine::Spine& spine) {
    EXPECT_EQ(spine.CountRows(0), kRuns * kRows);
    int64_t next = 1'000'000;
    Must(ForEachChunk(*spine.Scan(0, 128 * kKiB), [&](const Chunk& chunk) {
      for (int64_t row = 0; row < RowCount(chunk); ++row) {
        if (Strings(*chunk[0])[row] != std::to_string(next++) ||
            Strings(*chunk[1])[row].size() != kValueBytes + 1)
          return Status::Invalid("the row of ", next - 1, " is wrong");
      }
      return Status::OK();
    }));
    EXPECT_EQ(next, 1'000'000 + (kRuns / 2 * kRows));
  };
  const auto later_wins = [](const auto&...) { return true; };
  {
    spine::Spine spine(later_wins, work);
    fill(spine);
    Must(spine.Seal());
    EXPECT_LT(work->spill_file().bytes_written(), 1.3 * kRuns * kRows * kValueBytes);
    expect_later_versions(spine);
  }
  spine::Spine narrow(later_wins, work);
  spine::Spine wide(later_wins, work);
  fill(narrow);
  Must(narrow.MoveInto(wide, [](const Chunk& rows) { return Chunk{rows[0], rows[1], rows[1]}; }));
  Must(wide.Seal());
  EXPECT_EQ(Must(Must(wide.Scan(0, 1)->Next())).size(), 3U);
  expect_later_versions(wide);
}

TEST(Gather, EqualsSlicingAndConcatenating) {
  std::mt19937_64 random = SeededRandom();
  const auto inner = arrow::struct_({{"b", arrow::boolean()}, {"l", arrow::list(arrow::utf8())}});
  const arrow::ArrayVector samples = {
      ArrayOf(arrow::boolean(), "[true, null, false, true, true, false]"),
      ArrayOf(arrow::decimal128(5, 1), R"(["1.5", "-2.0", null, "0.0", "9.9", "3.3"])"),
      ArrayOf(arrow::fixed_size_binary(3), R"(["abc", "def", "ghi", null, "jkl", "mno"])"),
      ArrayOf(arrow::utf8(), R"(["", "a", null, ")" + std::string(99, 'x') + R"(", "bc", ""])"),
      ArrayOf(inner,
              R"([[true, ["a"]], null, [null, []], [false, null], [true, [null, "b"]], null])"),
      ArrayOf(
          arrow::map(arrow::utf8(), inner),
          R"([[["k", [true, ["v"]]]], [], null, [["a", null], ["b", [false, []]]], [], null])")};
  for (const auto& sample : samples) {
    const arrow::ArrayVector sources = {sample, sample->Slice(1),
                                        Must(arrow::MakeArrayOfNull(sample->type(), 6))};
    Picks picks(arrow::default_memory_pool());
    arrow::ArrayVector pieces;
    for (int i = 0; i < 200; ++i) {
      const size_t source = random() % sources.size();
      const auto row = static_cast<int64_t>(random() % 3);
      const auto count = static_cast<int64_t>(random() % 3);
      picks.Add(source, row, count);
      pieces.push_back(sources[source]->Slice(row, count));
    }
    std::vector<const arrow::ArrayData*> data;
    for (const auto& source : sources) data.push_back(source->data().get());
    const auto gathered =
        arrow::MakeArray(Must(GatherColumn(data, picks, arrow::default_memory_pool())));
    Must(gathered->ValidateFull());
    EXPECT_TRUE(gathered->Equals(Must(arrow::Concatenate(pieces)))) << *sample->type();
  }
}

}  // namespace
}  // namespace weir::test
