#include "spine/spine.h"

#include <arrow/array/concatenate.h>

#include "memory/string_column.h"
#include "spine/gather.h"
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

TEST(Spine, SortsStablyAndFoldsInArrivalOrder) {
  std::mt19937_64 random = SeededRandom();
  Executor executor(2);
  arrow::MemoryPool* pool = arrow::default_memory_pool();
  for (const size_t shared_bytes : {0, 5, 8, 300}) {
    Spine all(nullptr, executor, pool);
    Spine last([](const auto&...) { return true; }, executor, pool);
    std::map<uint32_t, std::vector<Row>> expected;
    std::vector<std::tuple<Chunk, std::vector<Placement>, int>> chunks;
    for (int arrival = 0, number = 0; arrival < 13; ++arrival) {
      StringColumnBuilder keys(pool);
      StringColumnBuilder numbers(pool);
      std::vector<Placement> placements(random() % 900);
      for (uint32_t row = 0; row < placements.size(); ++row) {
        placements[row] = {static_cast<uint32_t>(random() % 3 * 1000), row};
        const Row& added = expected[placements[row].shard].emplace_back(
            RandomKey(random, std::string(shared_bytes, 's')), std::to_string(number++));
        keys.Append(added.first);
        numbers.Append(added.second);
      }
      chunks.emplace_back(Chunk{keys.Finish(), numbers.Finish()}, placements, arrival);
    }
    std::ranges::shuffle(chunks, random);
    for (auto& [chunk, placements, arrival] : chunks) {
      Must(all.Insert(chunk, placements, arrival));
      Must(last.Insert(chunk, placements, arrival));
    }
    for (auto& [shard, rows] : expected) {
      std::ranges::stable_sort(rows, {}, &Row::first);
      EXPECT_EQ(Drain(*all.Scan(shard, 900), 100), rows);
      const std::map<std::string, std::string> newest(rows.rbegin(), rows.rend());
      EXPECT_EQ(Drain(*last.Scan(shard, 900), 100), std::vector<Row>(newest.begin(), newest.end()));
    }
    EXPECT_THAT(Drain(*all.Scan(7, 900), 0), IsEmpty());
  }
}

TEST(Spine, BoundsChunksByBytesWhenRowsDifferInSize) {
  Executor executor(1);
  arrow::MemoryPool* pool = arrow::default_memory_pool();
  StringColumnBuilder keys(pool);
  StringColumnBuilder values(pool);
  std::vector<Placement> placements;
  for (uint32_t row = 0; row < 5000; ++row) {
    keys.Append(std::to_string(10000 + row));
    values.Append(std::string(row < 20 ? 100'000 : 1, 'x'));
    placements.push_back({0, row});
  }
  Spine spine(nullptr, executor, pool);
  Must(spine.Insert({keys.Finish(), values.Finish()}, placements, 0));
  EXPECT_EQ(RowCount(Must(Must(spine.Scan(0, 250'000)->Next()))), 3);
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
