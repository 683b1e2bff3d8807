#include <arrow/array/concatenate.h>
#include <arrow/compute/cast.h>
#include <arrow/io/memory.h>
#include <parquet/arrow/writer.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include "codec/parquet/page_sizes.h"
#include "codec/parquet/reader.h"
#include "columns/chunk.h"
#include "support.h"

namespace weir::test {
namespace {

using FilePtr = std::shared_ptr<arrow::io::RandomAccessFile>;
using Properties = parquet::WriterProperties::Builder;

FilePtr ToParquet(const arrow::Table& table, Properties& properties) {
  const auto sink = Must(arrow::io::BufferOutputStream::Create());
  Must(parquet::arrow::WriteTable(
      table, arrow::default_memory_pool(), sink, table.num_rows(),
      properties.write_batch_size(4)->build(),
      parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  return std::make_shared<arrow::io::BufferReader>(Must(sink->Finish()));
}

// Stretches of 2,000 tiny values and of 200 large ones that are all the same, by turns.
std::shared_ptr<arrow::Table> UnevenRows(bool as_lists) {
  arrow::Int32Builder numbers;
  arrow::StringBuilder texts;
  for (int row = 0; row < 7000; ++row) {
    Must(numbers.Append(row));
    Must(texts.Append(row % 2200 >= 2000 ? std::string(50'000, 'x') : std::to_string(row % 7)));
  }
  const std::shared_ptr<arrow::Array> offsets = Must(numbers.Finish());
  std::shared_ptr<arrow::Array> values = Must(texts.Finish());
  if (as_lists) values = Must(arrow::ListArray::FromArrays(*offsets, *values));
  return arrow::Table::Make(arrow::schema({{"n", offsets->type()}, {"v", values->type()}}),
                            arrow::ArrayVector{offsets->Slice(0, values->length()), values});
}

class ParquetReaderTest : public TableTest {
 protected:
  static constexpr int64_t kBatchBytes = 256 * kKiB;

  // Returns the bytes that it spilled.
  int64_t ExpectToRead(const FilePtr& file, const arrow::Table& expected, int64_t most_bytes) {
    const auto work = std::make_shared<Workspace>(budget_, executor_);
    const pq::ParquetFile parquet = Must(pq::ParquetFile::Open(file, work));
    const auto reader = Must(parquet.Read({0}, *parquet.schema(), kBatchBytes));
    int64_t rows = 0;
    while (const BatchPtr batch = Must(reader->Next())) {
      Must(batch->ValidateFull());
      int64_t bytes = 0;
      for (int i = 0; i < batch->num_columns(); ++i) {
        bytes += RangeBytes(*batch->column_data(i), 0, batch->num_rows());
        const auto wanted =
            Must(arrow::compute::Cast(*expected.column(i)->chunk(0)->Slice(rows, batch->num_rows()),
                                      batch->column(i)->type()));
        EXPECT_NE(wanted->type_id(), arrow::Type::DICTIONARY);
        EXPECT_TRUE(batch->column(i)->Equals(wanted)) << "column " << i << " from row " << rows;
      }
      EXPECT_LE(bytes, most_bytes);
      rows += batch->num_rows();
    }
    EXPECT_EQ(rows, expected.num_rows());
    return work->spill_file().bytes_written();
  }

  std::shared_ptr<arrow::Table> ReadSpans(const FilePtr& file,
                                          const std::vector<pq::RowSpan>& spans,
                                          bool fetches_ahead) {
    const auto work = std::make_shared<Workspace>(budget_, executor_);
    const pq::ParquetFile parquet =
        Must(pq::ParquetFile::Open(file, work, fetches_ahead ? &executor_ : nullptr));
    return Must(Must(parquet.ReadSpans(spans, *parquet.schema(), kBatchBytes))->ToTable());
  }

 private:
  Executor executor_{2};
};

TEST_F(ParquetReaderTest, BatchesStayBoundedWhereSmallPagesHideLargeRows) {
  budget_.Override({.task_bytes = kMiB});
  for (const bool as_lists : {false, true}) {
    const auto table = UnevenRows(as_lists);
    Properties dictionary;
    Properties plain;
    plain.disable_dictionary()->data_pagesize(64 * kKiB);
    Properties delta;
    delta.disable_dictionary()->encoding("v", parquet::Encoding::DELTA_BYTE_ARRAY);
    dictionary.set_size_statistics_level(parquet::SizeStatisticsLevel::None);
    for (Properties* properties : {&dictionary, &plain, &delta}) {
      EXPECT_EQ(ExpectToRead(ToParquet(*table, *properties), *table, 8 * kBatchBytes), 0);
    }
  }
#if defined(__SANITIZE_ADDRESS__)  // The pool then resizes no block in place.
  constexpr int64_t kMostBytes = 6 * kMiB;
#else
  constexpr int64_t kMostBytes = 5 * kMiB;
#endif
  EXPECT_LT(budget_.peak_bytes(), kMostBytes) << "one stretch of large rows takes 10 MB";
}

TEST_F(ParquetReaderTest, ColumnsWhosePagesDoNotFitTogetherGoThroughTheDisk) {
  auto table = UnevenRows(/*as_lists=*/false);
  const auto words = arrow::dictionary(arrow::int32(), arrow::utf8());
  const arrow::ArrayVector samples = {
      ArrayOf(arrow::boolean(), "[true, null]"),
      ArrayOf(arrow::null(), "[null, null]"),
      ArrayOf(arrow::large_utf8(), R"([null, "large"])"),
      ArrayOf(arrow::fixed_size_list(arrow::int8(), 2), "[[1, 2], [null, 4]]"),
      ArrayOf(arrow::struct_({{"d", arrow::decimal128(5, 1)}}), R"([["1.5"], null])"),
      Must(arrow::DictionaryArray::FromArrays(words, ArrayOf(arrow::int32(), "[0, null]"),
                                              ArrayOf(arrow::utf8(), R"(["word"])")))};
  for (const auto& sample : samples) {
    const auto column = Must(arrow::Concatenate(arrow::ArrayVector(3500, sample)));
    table = Must(table->AddColumn(1, arrow::field(sample->type()->name(), sample->type()),
                                  std::make_shared<arrow::ChunkedArray>(column)));
  }
  Properties properties;
  const FilePtr file = ToParquet(*table, properties);
  EXPECT_EQ(ExpectToRead(file, *table, 64 * kMiB), 0);
  budget_.Override({.pressure = Pressure::kHigh, .task_bytes = 64 * kKiB});
  EXPECT_GT(ExpectToRead(file, *table, 8 * kBatchBytes), 30'000'000);
}

TEST_F(ParquetReaderTest, SpansGiveTheirRowsWhereverPagesBegin) {
  auto random = SeededRandom();
  for (int round = 0; round < 24; ++round) {
    budget_.Override({.task_bytes = round % 3 == 0 ? 64 * kKiB : kMiB});
    const auto table = UnevenRows(/*as_lists=*/random() % 2 == 0);
    Properties properties;
    properties.data_pagesize(int64_t{256} << (random() % 8))
        ->dictionary_pagesize_limit(random() % 2 == 0 ? 64 : kMiB)
        ->enable_page_checksum();
    if (random() % 2 == 0) properties.data_page_version(parquet::ParquetDataPageVersion::V2);
    if (random() % 3 == 0) properties.disable_dictionary();
    std::vector<pq::RowSpan> spans;
    std::vector<std::shared_ptr<arrow::Table>> expected;
    for (auto first = static_cast<int64_t>(random() % 3); first < table->num_rows();) {
      spans.push_back(
          {0, first, std::min<int64_t>(1 + (random() % 900), table->num_rows() - first)});
      expected.push_back(table->Slice(first, spans.back().rows));
      first += spans.back().rows + static_cast<int64_t>(random() % 2500);
    }
    const auto found =
        ReadSpans(ToParquet(*table, properties), spans, /*fetches_ahead=*/round % 2 == 0);
    EXPECT_TRUE(found->Equals(*Must(arrow::ConcatenateTables(expected)))) << "round " << round;
  }
}

TEST_F(ParquetReaderTest, SpansGiveTheRowGroupOnceWherePagesCannotBeFound) {
  const auto flat = UnevenRows(/*as_lists=*/false);
  const auto pairs = Must(arrow::StructArray::Make(
      {flat->column(0)->chunk(0), flat->column(1)->chunk(0)}, flat->fields()));
  const auto nested =
      arrow::Table::Make(arrow::schema({{"pair", pairs->type()}}), arrow::ArrayVector{pairs});
  Properties with_index;
  Properties without;
  const std::vector<pq::RowSpan> spans = {{0, 5, 10}, {0, 4000, 1}};
  EXPECT_TRUE(ReadSpans(ToParquet(*nested, with_index), spans, false)->Equals(*nested));
  EXPECT_TRUE(ReadSpans(ToParquet(*flat, *without.disable_write_page_index()), spans, false)
                  ->Equals(*flat));
}

TEST(ParquetPages, AreMeasuredAsArrowReadsThem) {
  const auto table = UnevenRows(/*as_lists=*/true);
  for (const auto version :
       {parquet::ParquetDataPageVersion::V1, parquet::ParquetDataPageVersion::V2}) {
    Properties properties;
    properties.data_page_version(version)->dictionary_pagesize_limit(kKiB)->enable_page_checksum();
    const FilePtr file = ToParquet(*table, *properties.disable_write_page_index());
    const auto row_group = parquet::ParquetFileReader::Open(file);
    for (const int column : {0, 1}) {
      int64_t largest = 0;
      const auto pages = row_group->RowGroup(0)->GetColumnPageReader(column);
      while (const auto page = pages->NextPage())
        largest = std::max<int64_t>(largest, page->size());
      const auto chunk = row_group->metadata()->RowGroup(0)->ColumnChunk(column);
      EXPECT_EQ(Must(pq::MeasurePages(*file, *chunk)).unpacked, largest);
      EXPECT_GT(pq::BoundPages(*chunk).unpacked, largest);
      arrow::io::BufferReader damaged(arrow::Buffer::FromString(std::string(1 << 20, '\xFC')));
      EXPECT_EQ(Must(pq::MeasurePages(damaged, *chunk)).unpacked, pq::BoundPages(*chunk).unpacked);
    }
  }
}

}  // namespace
}  // namespace weir::test
