// Our encoder and decoder of Parquet's pages, each against Arrow's.

#include <arrow/array/concatenate.h>
#include <arrow/io/memory.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/page_index.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>

#include "codec/parquet/column_reader.h"
#include "codec/parquet/memory.h"
#include "codec/parquet/pages/hybrid.h"
#include "codec/parquet/pages/page_source.h"
#include "codec/parquet/pages/plain_values.h"
#include "codec/parquet/reader.h"
#include "codec/parquet/writer.h"
#include "random_columns.h"
#include "support.h"

namespace weir::test {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using FileBytes = std::shared_ptr<arrow::Buffer>;
using FieldPtr = std::shared_ptr<arrow::Field>;

constexpr std::array kCodecs = {arrow::Compression::UNCOMPRESSED, arrow::Compression::SNAPPY,
                                arrow::Compression::GZIP, arrow::Compression::ZSTD};

bool AreSame(const arrow::Array& left, const arrow::Array& right) {
  return left.Equals(right, arrow::EqualOptions().nans_equal(true).signed_zeros_equal(false));
}

FileBytes WriteWithArrow(const FieldPtr& field, const ArrayPtr& values,
                         parquet::WriterProperties::Builder& properties) {
  const auto sink = Must(arrow::io::BufferOutputStream::Create());
  Must(parquet::arrow::WriteTable(*arrow::Table::Make(arrow::schema({field}), {values}),
                                  arrow::default_memory_pool(), sink, values->length(),
                                  properties.build()));
  return Must(sink->Finish());
}

// One row group, given in pieces of random size.
FileBytes WriteWithOurs(const FieldPtr& field, const ArrayPtr& values,
                        const pq::ChunkEncoding& encoding, std::mt19937_64& random) {
  auto sink = Must(arrow::io::BufferOutputStream::Create());
  const auto writer = Must(pq::ParquetWriter::Open(
      arrow::schema({field}), {encoding}, /*has_page_index=*/true, [&] { return sink; },
      arrow::default_memory_pool()));
  Must(writer->StartRowGroup());
  for (int64_t row = 0, rows = 0; row < values->length(); row += rows) {
    rows = 1 + static_cast<int64_t>(random() % (random() % 2 == 0 ? 10 : 9000));
    Must(writer->Write(0, *values->Slice(row, rows)->data()));
  }
  Executor executor(1);
  Must(writer->CloseRowGroup(values->length(), executor));
  Must(writer->Finish(nullptr));
  return Must(sink->Finish());
}

std::unique_ptr<parquet::arrow::FileReader> OpenInArrow(const FileBytes& file) {
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  return Must(parquet::arrow::FileReader::Make(
      arrow::default_memory_pool(),
      parquet::ParquetFileReader::Open(std::make_shared<arrow::io::BufferReader>(file),
                                       properties)));
}

Result<ArrayPtr> ReadWithArrow(const FileBytes& file) {
  std::shared_ptr<arrow::ChunkedArray> column;
  ARROW_RETURN_NOT_OK(OpenInArrow(file)->ReadColumn(0, &column));
  return arrow::Concatenate(column->chunks());
}

// Without Arrow to fall back on.
Result<ArrayPtr> ReadWithOurs(const FileBytes& file, const FieldPtr& field,
                              std::mt19937_64& random) {
  const auto reader = OpenInArrow(file);
  const pq::ParquetSource source{reader.get(), std::make_shared<arrow::io::BufferReader>(file),
                                 int64_t{64} << (random() % 12), arrow::default_memory_pool()};
  ARROW_ASSIGN_OR_RAISE(const pq::ColumnReader read, pq::OpenUsualColumn(source, 0, {field, {0}}));
  if (!read) return Status::NotImplemented("not of the usual kind");
  arrow::ArrayVector parts;
  for (int64_t left = reader->parquet_reader()->metadata()->num_rows(); left > 0;) {
    const int64_t rows = std::min<int64_t>(left, 1 + (random() % (random() % 2 == 0 ? 10 : 5000)));
    ARROW_ASSIGN_OR_RAISE(const ColumnPtr part, read(rows));
    Must(parts.emplace_back(arrow::MakeArray(part))->Validate());
    left -= rows;
  }
  return arrow::Concatenate(parts);
}

// Every slot without a value, as parquet-java counts them. For a required field of a struct in a
// list, Arrow's own count leaves out the null and empty lists.
int64_t CountNulls(const parquet::ColumnChunkMetaData& chunk) {
  const auto sizes = chunk.size_statistics();
  if (sizes == nullptr || sizes->definition_level_histogram.empty()) return 0;
  return chunk.num_values() - sizes->definition_level_histogram.back();
}

// If all values are infinite, Arrow gives the most extreme finite number for one of the bounds.
std::string Exact(std::string bound) {
  const auto mend = [&]<typename Real>(Real) {
    if (bound.size() != sizeof(Real)) return;
    const Real number = LoadAt<Real>(bound.data());
    if (std::abs(number) != std::numeric_limits<Real>::max()) return;
    const Real infinite = number * std::numeric_limits<Real>::infinity();
    std::memcpy(bound.data(), &infinite, sizeof infinite);
  };
  mend(float{});
  mend(double{});
  return bound;
}

// Of one leaf of a file's first row group. Ours leaves out the bounds of a leaf with a NaN.
std::string StatisticsOf(const FileBytes& file, int leaf, bool may_have_nan) {
  const auto metadata = OpenInArrow(file)->parquet_reader()->metadata();
  const auto chunk = metadata->RowGroup(0)->ColumnChunk(leaf);
  const auto bounds = chunk->encoded_statistics();
  if (may_have_nan &&
      (chunk->type() == parquet::Type::FLOAT || chunk->type() == parquet::Type::DOUBLE)) {
    bounds->has_min = bounds->has_max = false;
  }
  return Concat(chunk->num_values(), " slots, ", CountNulls(*chunk), " null, from ",
                bounds->has_min ? Exact(bounds->min()) : "nothing", " to ",
                bounds->has_max ? Exact(bounds->max()) : "nothing", ", ",
                chunk->size_statistics() ? Concat(*chunk->size_statistics()) : "");
}

// Each page must have the bounds that Arrow finds for its rows.
void ExpectTruePageIndex(const FileBytes& file, const FieldPtr& field, const ArrayPtr& values,
                         std::mt19937_64& random) {
  const auto reader = OpenInArrow(file);
  const auto index = reader->parquet_reader()->GetPageIndexReader()->RowGroup(0);
  const auto pages = index->GetOffsetIndex(0)->page_locations();
  const size_t page = random() % pages.size();
  const int64_t first = pages[page].first_row_index;
  const int64_t end = page + 1 < pages.size() ? pages[page + 1].first_row_index : values->length();
  parquet::WriterProperties::Builder properties;
  const auto alone =
      OpenInArrow(WriteWithArrow(field, values->Slice(first, end - first), properties));
  const auto chunk = alone->parquet_reader()->metadata()->RowGroup(0)->ColumnChunk(0);

  const auto peek = [&](int64_t) { return std::string_view(*file).substr(pages[page].offset); };
  const pq::PageHeader header = Must(Must(pq::PageHeader::Read(peek)));
  EXPECT_EQ(header.values, chunk->num_values());
  EXPECT_EQ(header.own_bytes + header.stored_bytes, pages[page].compressed_page_size);
  const auto bounds = index->GetColumnIndex(0);
  if (bounds == nullptr) return;  // A page has a NaN, or too long a bound.
  const auto expected = chunk->encoded_statistics();
  EXPECT_EQ(bounds->null_counts()[page], CountNulls(*chunk));
  EXPECT_EQ(bounds->null_pages()[page], !expected->has_min);
  EXPECT_EQ(bounds->encoded_min_values()[page], Exact(expected->min()));
  EXPECT_EQ(bounds->encoded_max_values()[page], Exact(expected->max()));
}

int Rounds() { return IsSoak() ? 200 : 12; }

int64_t RandomRows(std::mt19937_64& random) {
  return 1 + static_cast<int64_t>(random() % std::array{10, 1500, 6000, 25'000}[random() % 4]);
}

TEST(Pages, ArrowReadsWhatWeEncodeAndFindsTheSameStatistics) {
  auto random = SeededRandom();
  arrow::DataTypeVector types = FlatTypes();
  std::ranges::copy(NestedTypes(), std::back_inserter(types));
  for (int round = 0; round < Rounds(); ++round) {
    for (const auto& type : types) {
      SCOPED_TRACE(Concat("round ", round, ", ", *type));
      const FieldPtr field = arrow::field("v", type, random() % 4 != 0);
      const ArrayPtr values = RandomColumn(*field, RandomRows(random), random);
      const pq::ChunkEncoding encoding{kCodecs[random() % kCodecs.size()], kKiB << (random() % 11),
                                       random() % 4 == 0 ? 0 : kKiB << (random() % 11)};
      const FileBytes ours = WriteWithOurs(field, values, encoding, random);
      ASSERT_TRUE(AreSame(*Must(ReadWithArrow(ours)), *values));
      parquet::WriterProperties::Builder properties;
      const FileBytes theirs = WriteWithArrow(field, values, properties);
      for (int leaf = 0; leaf < pq::CountLeaves(*type); ++leaf) {
        // Of several leaves, the NaN may be in any.
        const bool has_nan = !values->Equals(*values);
        EXPECT_EQ(StatisticsOf(ours, leaf, has_nan && type->num_fields() > 0),
                  StatisticsOf(theirs, leaf, has_nan));
        const auto metadata = OpenInArrow(ours)->parquet_reader()->metadata();
        const auto chunk = metadata->RowGroup(0)->ColumnChunk(leaf);
        EXPECT_EQ(chunk->encoded_statistics()->null_count, CountNulls(*chunk));
      }
      ExpectTruePageIndex(ours, field, values, random);
      if (type->num_fields() > 0 || type->id() == arrow::Type::BOOL) continue;
      EXPECT_TRUE(AreSame(*Must(ReadWithOurs(ours, field, random)), *values));
    }
  }
}

TEST(Pages, ANullInARequiredFieldIsRefusedAtAnyDepth) {
  const FieldPtr inner = arrow::field("inner", arrow::int32(), /*nullable=*/false);
  const ArrayPtr null = Must(arrow::MakeArrayOfNull(arrow::int32(), 1));
  const ArrayPtr outer = Must(arrow::StructArray::Make({null}, arrow::FieldVector{inner}));
  const auto write = [](const ArrayPtr& values, const FieldPtr& field) {
    return pq::ForEachLeaf(*values->data(), *field, arrow::default_memory_pool(),
                           [](const auto&) {});
  };
  for (const Status& status : {write(null, inner), write(outer, arrow::field("v", outer->type()))})
    EXPECT_THAT(status.message(), ::testing::HasSubstr("inner is required"));
}

TEST(Pages, WeDecodeWhatArrowEncodes) {
  auto random = SeededRandom();
  for (int round = 0; round < Rounds(); ++round) {
    for (const auto& type : FlatTypes()) {
      if (type->id() == arrow::Type::BOOL) continue;
      SCOPED_TRACE(Concat("round ", round, ", ", *type));
      const FieldPtr field = arrow::field("v", type, random() % 4 != 0);
      const ArrayPtr values = RandomColumn(*field, RandomRows(random), random);
      parquet::WriterProperties::Builder properties;
      properties.compression(kCodecs[random() % kCodecs.size()])
          ->data_pagesize(int64_t{64} << (random() % 15))
          ->dictionary_pagesize_limit(int64_t{64} << (random() % 15))
          ->write_batch_size(1 + static_cast<int64_t>(random() % 2000));
      if (random() % 4 == 0) properties.disable_dictionary();
      if (random() % 2 == 0) properties.enable_page_checksum();
      if (random() % 2 == 0) properties.enable_store_decimal_as_integer();
      if (random() % 2 == 0) properties.disable_write_page_index();  // Headers then have bounds.
      if (random() % 2 == 0) properties.version(parquet::ParquetVersion::PARQUET_1_0);
      const FileBytes file = WriteWithArrow(field, values, properties);
      EXPECT_TRUE(AreSame(*Must(ReadWithOurs(file, field, random)), *values));
    }
  }
}

TEST(Pages, ADictionaryIsKeptOnlyWhereValuesRepeat) {
  auto random = SeededRandom();
  const FieldPtr field = arrow::field("v", arrow::int64());
  for (const uint64_t distinct : {uint64_t{1}, uint64_t{50'000}, UINT64_MAX}) {
    arrow::Int64Builder values;
    for (int row = 0; row < 200'000; ++row)
      Must(values.Append(static_cast<int64_t>(random() % distinct)));
    const FileBytes file = WriteWithOurs(field, Must(values.Finish()),
                                         {.page_bytes = kMiB, .dictionary_bytes = kMiB}, random);
    const auto chunk = OpenInArrow(file)->parquet_reader()->metadata()->RowGroup(0)->ColumnChunk(0);
    EXPECT_EQ(chunk->has_dictionary_page(), distinct != UINT64_MAX);
    EXPECT_LT(file->size(), distinct == 1 ? 2500 : distinct == 50'000 ? 820'000 : 1'610'000);
  }
}

TEST(Pages, DamageIsLeftToArrowOrDecodedAsArrowDoes) {
  auto random = SeededRandom();
  int refused = 0;
  int agreed = 0;
  for (int round = 0; round < 300 * Rounds(); ++round) {
    const FieldPtr field =
        arrow::field("v", FlatTypes()[1 + (random() % (FlatTypes().size() - 1))]);
    parquet::WriterProperties::Builder properties;
    properties.data_pagesize(64)->dictionary_pagesize_limit(128)->write_batch_size(20);
    const FileBytes whole = WriteWithArrow(field, RandomColumn(*field, 100, random), properties);
    const auto metadata = OpenInArrow(whole)->parquet_reader()->metadata();
    std::string bytes = whole->ToString();
    bytes[4 + (random() % metadata->RowGroup(0)->total_compressed_size())] ^= 1 << (random() % 8);
    const FileBytes damaged = arrow::Buffer::FromString(bytes);
    const Result<ArrayPtr> ours = ReadWithOurs(damaged, field, random);
    if (!ours.ok()) {
      ASSERT_TRUE(pq::IsUnusualPage(ours.status())) << ours.status();
      ++refused;
    } else if (const auto theirs = Guarded([&] { return ReadWithArrow(damaged); }); theirs.ok()) {
      ASSERT_TRUE(AreSame(**ours, **theirs)) << "round " << round;
      ++agreed;
    }
  }
  EXPECT_GT(refused, 100);
  EXPECT_GT(agreed, 100);
}

TEST(Pages, AWrongChecksumIsNeverDecoded) {
  auto random = SeededRandom();
  const FieldPtr field = arrow::field("v", arrow::int64(), /*nullable=*/false);
  std::string bytes =
      WriteWithOurs(field, RandomColumn(*field, 100, random), {.page_bytes = kMiB}, random)
          ->ToString();
  bytes[400] ^= 1;
  const FileBytes damaged = arrow::Buffer::FromString(bytes);
  EXPECT_TRUE(pq::IsUnusualPage(ReadWithOurs(damaged, field, random).status()));
  MemoryBudget budget;
  Executor executor(1);
  const pq::ParquetFile file =
      Must(pq::ParquetFile::Open(std::make_shared<arrow::io::BufferReader>(damaged),
                                 std::make_shared<Workspace>(budget, executor)));
  EXPECT_THAT(Must(file.Read({0}, *file.schema(), kMiB))->Next().status().message(),
              ::testing::HasSubstr("CRC checksum verification failed"));
}

TEST(Pages, NumbersOfEveryWidthComeBackInAnySteps) {
  auto random = SeededRandom();
  for (int width = 1; width <= 32; ++width) {
    std::vector<uint32_t> numbers;
    while (numbers.size() < 5000) {
      numbers.insert(numbers.end(), random() % 600 == 0 ? random() % 40 : 1,
                     random() >> (64 - width));
    }
    ByteBuffer bytes(arrow::default_memory_pool());
    pq::EncodeHybrid(numbers, width, bytes);
    pq::HybridDecoder decoder(bytes.view(), width);
    std::vector<uint32_t> read(numbers.size());
    for (std::span rest(read); !rest.empty();) {
      const size_t step = std::min(rest.size(), 1 + (random() % 100));
      ASSERT_TRUE(decoder.Read(rest.first(step)));
      rest = rest.subspan(step);
    }
    EXPECT_EQ(read, numbers) << width << " bits";
    EXPECT_FALSE(decoder.Read(std::span(read).first(8)));
  }
}

TEST(Pages, ARunsHeaderHasAtMostFiveBytesAnd32Bits) {
  const auto is_read = [](std::string header) {
    header += '\x07';
    uint32_t number = 0;
    return pq::HybridDecoder(header, 8).Read({&number, 1}) && number == 7;
  };
  EXPECT_TRUE(is_read("\x02"));
  EXPECT_TRUE(is_read({"\x82\x80\x80\x80\x00", 5}));
  EXPECT_TRUE(is_read("\xFE\xFF\xFF\xFF\x0F"));
  EXPECT_FALSE(is_read({"\x82\x80\x80\x80\x80\x00", 6}));
  EXPECT_FALSE(is_read("\x82\x80\x80\x80\x10"));
}

}  // namespace
}  // namespace weir::test
