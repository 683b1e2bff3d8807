#include "write/intake/repeat_filter.h"

#include "columns/string_column.h"
#include "support.h"

namespace weir::test {
namespace {

using PlacedKey = std::pair<uint32_t, std::string>;

class RepeatFilterTest : public TableTest {
 protected:
  // In batches of any size.
  bool MayRepeat(std::span<const PlacedKey> rows) {
    const auto work = std::make_shared<Workspace>(budget_, executor_);
    const auto filter = std::make_shared<write::RepeatFilter>(work);
    while (!rows.empty()) {
      StringColumnBuilder keys(budget_.pool());
      std::vector<spine::Placement> placements;
      for (const auto& [shard, key] : rows.first(1 + (random_() % ((rows.size() + 3) / 4)))) {
        keys.Append(key);
        placements.push_back({shard, static_cast<uint32_t>(placements.size())});
      }
      Must(filter->Add(Strings(*keys.Finish()), placements));
      rows = rows.subspan(placements.size());
    }
    spilled_ = work->spill_file().bytes_written() > 0;
    return Must(filter->MayRepeat(2));
  }

  // Each key is in both shards.
  static std::vector<PlacedKey> DistinctRows(uint32_t count) {
    std::vector<PlacedKey> rows(count);
    for (uint32_t i = 0; i < count; ++i) rows[i] = {i % 2, std::to_string(i / 2)};
    return rows;
  }

  Executor executor_{2};
  std::mt19937_64 random_ = SeededRandom();
  bool spilled_ = false;
};

TEST_F(RepeatFilterTest, FindsOneRepeatInMemoryAndOnDisk) {
  for (const Pressure pressure : {Pressure::kLow, Pressure::kHigh}) {
    budget_.Override({.pressure = pressure, .task_bytes = 64 * kKiB});
    for (int round = 0; round < 10; ++round) {
      std::vector<PlacedKey> rows = DistinctRows(2000 + (random_() % 5000));
      EXPECT_FALSE(MayRepeat(rows));
      EXPECT_EQ(spilled_, pressure == Pressure::kHigh);
      rows.push_back(rows[random_() % rows.size()]);
      std::ranges::shuffle(rows, random_);
      EXPECT_TRUE(MayRepeat(rows));
    }
  }
}

TEST_F(RepeatFilterTest, RulesNothingOutThatItHasNoRoomFor) {
  budget_.Override({.pressure = Pressure::kLow, .task_bytes = kKiB});
  EXPECT_TRUE(MayRepeat(DistinctRows(50'000)));
}

}  // namespace
}  // namespace weir::test
