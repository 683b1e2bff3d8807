#include "codec/bloom/filter.h"
#include "columns/string_column.h"
#include "support.h"

namespace weir::test {
namespace {

ColumnPtr NumberedKeys(const std::string& prefix, int count) {
  StringColumnBuilder keys(arrow::default_memory_pool());
  for (int i = 0; i < count; ++i) keys.Append(prefix + std::to_string(i));
  return keys.Finish();
}

int64_t CountMaybe(const bloom::BloomFilter& filter, const ColumnPtr& keys) {
  std::vector<uint8_t> maybe(keys->length);
  filter.Test(Strings(*keys), 0, maybe);
  return std::ranges::count(maybe, 1);
}

TEST(BloomFilter, HashesAsHudiDoes) {
  // The first two hashes that Hudi 1.2.0 gives.
  const std::vector<std::array<int64_t, 2>> hashes = {{1228156847, 121740187},
                                                      {1525573013, -1464330887},
                                                      {1775488903, 1492699528},
                                                      {-384040333, 1849032984},
                                                      {-423827508, -1276249376}};
  const auto keys = ArrayOf(arrow::utf8(), R"(["1", "ab", "abc", "é", "key-日本"])");
  // 1228156847 is a multiple of itself, where a rounded quotient would be off by one.
  for (const int bits : {2587966, 8, 49, 1228156847}) {
    std::array<bloom::BloomLanes, 2> positions{};
    bloom::BloomPositions(Strings(*keys->data()), 0, 5, bits, positions);
    for (size_t key = 0; key < hashes.size(); ++key) {
      EXPECT_EQ(positions[0][key], std::abs(hashes[key][0] % bits));
      EXPECT_EQ(positions[1][key], std::abs(hashes[key][1] % bits));
    }
  }
}

TEST(BloomFilter, IsSizedToItsKeysWhateverWasExpected) {
  constexpr int kKeys = 20'000;
  const ColumnPtr keys = NumberedKeys("in", kKeys);
  for (const int64_t expected : {kKeys, 3 * kKeys, 100'000'000}) {
    bloom::BloomFilterBuilder builder(expected, arrow::default_memory_pool());
    builder.Add(Strings(*keys), kKeys);
    const std::string text = builder.Finish();
    EXPECT_LT(text.size(), kKeys * 7U);
    const bloom::BloomFilter filter = Must(bloom::BloomFilter::Parse(text, /*dynamic=*/false));
    EXPECT_EQ(CountMaybe(filter, keys), kKeys);
    EXPECT_LE(CountMaybe(filter, NumberedKeys("out", 200'000)), 40);
  }
}

TEST(BloomFilter, RefusesDamage) {
  const std::string text = bloom::BloomFilterBuilder(0, arrow::default_memory_pool()).Finish();
  EXPECT_TRUE(bloom::BloomFilter::Parse(text, /*dynamic=*/false).ok());
  EXPECT_FALSE(bloom::BloomFilter::Parse(text, /*dynamic=*/true).ok());
  EXPECT_FALSE(bloom::BloomFilter::Parse(text.substr(4), /*dynamic=*/false).ok());
}

}  // namespace
}  // namespace weir::test
