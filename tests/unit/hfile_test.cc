#include <arrow/io/memory.h>

#include "codec/hfile/layout.h"
#include "codec/hfile/reader.h"
#include "codec/hfile/writer.h"
#include "support.h"

namespace weir::test {
namespace {

using HFileCells = std::map<std::string, std::string>;

std::string HFileOf(const HFileCells& cells) {
  const auto out = Must(arrow::io::BufferOutputStream::Create());
  hfile::Writer writer(*out, arrow::default_memory_pool());
  for (const auto& [key, value] : cells) Must(writer.Add(key, value));
  const int64_t size = Must(writer.Finish("the schema", TimePoint()));
  std::string bytes = Must(out->Finish())->ToString();
  EXPECT_EQ(size, std::ssize(bytes));
  return bytes;
}

Result<HFileCells> CellsOfHFile(const std::string& bytes) {
  ARROW_ASSIGN_OR_RAISE(hfile::Reader reader,
                        hfile::Reader::Open(arrow::io::BufferReader::FromString(bytes),
                                            arrow::default_memory_pool()));
  EXPECT_EQ(reader.schema(), "the schema");
  for (HFileCells cells;;) {
    ARROW_ASSIGN_OR_RAISE(const auto cell, reader.Next());
    if (!cell) return cells;
    cells.emplace(cell->key, cell->value);
  }
}

TEST(HFile, ChecksumIsCastagnolis) { EXPECT_EQ(hfile::Crc32c("123456789"), 0xE3069283); }

TEST(HFile, GivesBackCellsOfAnySize) {
  std::mt19937_64 random = SeededRandom();
  HFileCells cells;
  for (int i = 0; i < 300; ++i) {
    std::string& value = cells[std::string(random() % 400, 'k') + std::to_string(i)];
    value.resize(random() % (i % 50 == 0 ? 600'000 : 100));
    std::ranges::generate(value, [&] { return static_cast<char>(random()); });
  }
  EXPECT_EQ(Must(CellsOfHFile(HFileOf(cells))), cells);
}

TEST(HFile, NoDamageGivesOtherCells) {
  const HFileCells cells = {{"a", "1"}, {"b", ""}, {"c", "333"}};
  const std::string sound = HFileOf(cells);
  int refused = 0;
  for (size_t at = 0; at < sound.size(); ++at) {
    std::string damaged = sound;
    damaged[at] ^= 0x11;
    for (const Result<HFileCells>& read :
         {CellsOfHFile(damaged), CellsOfHFile(sound.substr(0, at))}) {
      if (read.ok()) {
        EXPECT_EQ(*read, cells) << "byte " << at;
        continue;
      }
      ++refused;
      EXPECT_THAT(KindOf(read.status()),
                  ::testing::AnyOf(ErrorKind::kCorrupt, ErrorKind::kUnsupported))
          << read.status();
    }
  }
  EXPECT_GT(refused, std::ssize(sound));
}

}  // namespace
}  // namespace weir::test
