#include "codec/parquet/pages/chunk_encoder.h"

#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>
#include <parquet/schema.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>

#include <ranges>

#include "base/varint.h"
#include "codec/parquet/pages/dictionary_builder.h"
#include "codec/parquet/pages/hybrid.h"
#include "codec/parquet/pages/page_store.h"
#include "codec/parquet/pages/value_bounds.h"

namespace weir::pq {
namespace {

// A read by key decodes at least a page of each column.
constexpr int64_t kMostPageSlots = 8192;
// Few repeats among so many values mean that there are more distinct ones than a dictionary holds.
constexpr int64_t kSampleValues = 4096;
// A column with no repeat at all among its first so many values gets no dictionary.
constexpr int64_t kFirstSampleValues = 1024;

std::unique_ptr<arrow::util::Codec> MakeCodec(arrow::Compression::type type) {
  // Arrow's default level for gzip is several times slower, for files that are barely smaller.
  return type == arrow::Compression::GZIP ? parquet::GetCodec(type, 6) : parquet::GetCodec(type);
}

const char* BoolsAsBytes(const arrow::ArraySpan& values, ByteBuffer& out) {
  uint8_t* bytes = out.Reserve(values.length);
  for (int64_t row = 0; row < values.length; ++row) bytes[row] = BoolAt(values, row);
  return reinterpret_cast<const char*>(bytes);
}

// Big-endian, in `width` bytes.
const char* DecimalsAsBytes(const arrow::ArraySpan& values, size_t width, ByteBuffer& out) {
  uint8_t* bytes = out.Reserve((values.length * width) + sizeof(Uint128));
  for (int64_t row = 0; row < values.length; ++row) {
    const Uint128 number = LoadAt<Uint128>(FixedAt(values, row, sizeof(Uint128)).data())
                           << (8 * (sizeof(Uint128) - width));
    StoreBigEndian(static_cast<uint64_t>(number >> 64), bytes + (row * width));
    StoreBigEndian(static_cast<uint64_t>(number), bytes + (row * width) + sizeof(uint64_t));
  }
  return reinterpret_cast<const char*>(bytes);
}

class Encoder final : public ChunkEncoder {
 public:
  Encoder(const parquet::ColumnDescriptor& leaf, const ChunkEncoding& encoding, PageIndex index,
          arrow::MemoryPool* pool)
      : leaf_(leaf),
        encoding_(encoding),
        index_(index),
        pool_(pool),
        // So that a page's levels and indices take no more than its values may.
        most_slots_(std::clamp<int64_t>(encoding.page_bytes / 8, 128, kMostPageSlots)),
        codec_(MakeCodec(encoding.codec)),
        dictionary_page_(codec_.get(), encoding.least_saving, pool),
        pages_(codec_.get(), encoding.least_saving, pool),
        bounds_(leaf),
        sizes_(parquet::SizeStatistics::Make(&leaf)),
        definitions_(leaf.max_definition_level(), leaf.max_definition_level(), pool),
        repetitions_(leaf.max_repetition_level(), 0, pool),
        indices_(PoolAllocator<uint32_t>(pool)),
        plain_(pool),
        page_bounds_(leaf) {
    if (encoding.dictionary_bytes > 0 && leaf.physical_type() != parquet::Type::BOOLEAN) {
      dictionary_.emplace(is_text(), encoding.dictionary_bytes, pool);
    }
  }

  void Add(const LeafSlots& slots) override {
    const arrow::ArrayData& values = *slots.values;
    if (is_text()) return AddSlots(slots, Strings(values));
    ByteBuffer converted(pool_);
    size_t width = values.type->byte_width();
    const char* bytes = nullptr;
    if (values.type->id() == arrow::Type::BOOL) {
      width = 1;
      bytes = BoolsAsBytes(values, converted);
    } else if (values.type->id() == arrow::Type::DECIMAL128) {
      width = leaf_.type_length();
      bytes = DecimalsAsBytes(values, width, converted);
    } else {
      bytes = values.GetValues<char>(1, static_cast<int64_t>(values.offset * width));
    }
    WithWidth(width, [&](auto known) { AddSlots(slots, FixedValues{bytes, known}); });
  }

  void Add(const StoredPages& stored) override {
    EndPage();
    EndDictionary();
    WEIR_ASSERT(!stored.dictionary || done_.slots == 0);
    if (stored.dictionary) dictionary_page_.Add(*stored.dictionary);
    for (const StoredPage& page : stored.pages) {
      const parquet::EncodedStatistics& statistics = page.statistics;
      page_ = {page.header.values, page.header.values - statistics.null_count, page.rows};
      if (statistics.has_min)
        page_bounds_.Widen(std::array<std::string_view, 2>{statistics.min(), statistics.max()}, 0,
                           2);
      const int64_t start = pages_.stored_bytes();
      pages_.Add(page);
      IndexPage(start, page.sizes);
    }
  }

  int64_t EstimatedBytes() const override {
    size_t open =
        leaf_.physical_type() == parquet::Type::BOOLEAN ? plain_.size() / 8 : plain_.size();
    if (dictionary_) {
      open += dictionary_->page().size() + (indices_.size() * BitsFor(dictionary_->size()) / 8);
    }
    return dictionary_page_.stored_bytes() + pages_.stored_bytes() + static_cast<int64_t>(open);
  }

  bool rarely_repeats() const override { return rarely_repeats_; }

  void Finish() override {
    EndPage();
    EndDictionary();
    if (index_.bounds != nullptr) index_.bounds->Finish();
  }

  Result<int64_t> WriteTo(arrow::io::OutputStream& sink,
                          parquet::ColumnChunkMetaDataBuilder& metadata) override {
    ARROW_ASSIGN_OR_RAISE(const int64_t start, sink.Tell());
    ARROW_RETURN_NOT_OK(dictionary_page_.WriteTo(sink));
    ARROW_RETURN_NOT_OK(pages_.WriteTo(sink));
    const bool has_dictionary = dictionary_page_.stored_bytes() > 0;
    const int64_t data_start = start + dictionary_page_.stored_bytes();
    const int64_t unpacked = dictionary_page_.unpacked_bytes() + pages_.unpacked_bytes();
    if (index_.offsets != nullptr) index_.offsets->Finish(data_start);
    if (encoding_.has_bounds) metadata.SetStatistics(Statistics(bounds_, done_));
    if (sizes_->is_set()) metadata.SetSizeStatistics(*sizes_);
    metadata.Finish(done_.slots, has_dictionary ? start : 0, /*index_page_offset=*/-1, data_start,
                    dictionary_page_.stored_bytes() + pages_.stored_bytes(), unpacked,
                    has_dictionary, has_dictionary && pages_.pages_by_encoding().size() > 1,
                    dictionary_page_.pages_by_encoding(), pages_.pages_by_encoding());
    return unpacked;
  }

 private:
  struct Counts {
    int64_t slots = 0;
    int64_t values = 0;
    int64_t rows = 0;

    void operator+=(const Counts& more) {
      slots += more.slots;
      values += more.values;
      rows += more.rows;
    }
  };

  bool is_text() const { return leaf_.physical_type() == parquet::Type::BYTE_ARRAY; }

  template <typename Values>
  void AddSlots(const LeafSlots& slots, const Values& values) {
    const int64_t count =
        slots.definitions.empty() ? slots.values->length : std::ssize(slots.definitions);
    for (Counts at; at.slots < count;) {
      const int64_t most_slots = std::min(most_slots_ - page_.slots, count - at.slots);
      const int64_t left = std::min(most_slots, slots.values->length - at.values);
      const Counts step =
          WholeRows(slots, at.slots, most_slots, FittingValues(values, at.values, left));
      if (!AddValues(values, at.values, at.values + step.values)) {
        EndPage();
        EndDictionary();
        continue;
      }
      definitions_.Add(slots.definitions, at.slots, step.slots);
      repetitions_.Add(slots.repetitions, at.slots, step.slots);
      page_ += step;
      at += step;
      if (IsSampling() &&
          (page_.values >= kSampleValues ||
           (page_.values >= kFirstSampleValues && std::cmp_equal(DictionarySize(), page_.values))))
        JudgeDictionary();
      if (page_.slots >= most_slots_ ||
          std::cmp_greater_equal(plain_.size(), encoding_.page_bytes)) {
        EndPage();
      }
    }
  }

  // How many of the `count` values from `first` on may be taken in one step; at least one.
  template <typename Values>
  int64_t FittingValues(const Values& values, int64_t first, int64_t count) const {
    if (dictionary_ && !IsSampling()) return kMostPageSlots;
    if (dictionary_)
      return (page_.values < kFirstSampleValues ? kFirstSampleValues : kSampleValues) -
             page_.values;
    const size_t room = encoding_.page_bytes - plain_.size();
    const auto counts = std::views::iota(int64_t{1}, count + 1);
    const auto fits = [&](int64_t n) {
      return values.Span(first, first + n).size() + (is_text() ? n * sizeof(uint32_t) : 0) < room;
    };
    return 1 + (std::ranges::partition_point(counts, fits) - counts.begin());
  }

  // The slots from `first` on up to either limit, and on to the end of that row.
  Counts WholeRows(const LeafSlots& slots, int64_t first, int64_t most_slots,
                   int64_t most_values) const {
    if (slots.definitions.empty()) {
      const int64_t count = std::min(most_slots, most_values);
      return {count, count, count};
    }
    const uint32_t defined = leaf_.max_definition_level();
    Counts step;
    for (size_t slot = first; slot < slots.definitions.size(); ++slot, ++step.slots) {
      const bool starts_row = slots.repetitions.empty() || slots.repetitions[slot] == 0;
      if (starts_row && (step.slots >= most_slots || step.values >= most_values)) break;
      step.rows += starts_row ? 1 : 0;
      step.values += slots.definitions[slot] == defined ? 1 : 0;
    }
    return step;
  }

  // False, with nothing added to the page, if the dictionary has no room for them.
  template <typename Values>
  bool AddValues(const Values& values, int64_t begin, int64_t end) {
    if (begin == end) return true;
    if (dictionary_) {
      indices_.resize(page_.values + (end - begin));
      if (!dictionary_->Index(values, begin, std::span(indices_).subspan(page_.values))) {
        indices_.resize(page_.values);
        return false;
      }
    } else {
      AppendPlain(values, begin, end);
      if (encoding_.has_bounds) page_bounds_.Widen(values, begin, end);
    }
    page_text_bytes_ += std::ssize(values.Span(begin, end));
    return true;
  }

  template <typename Width>
  void AppendPlain(const FixedValues<Width>& values, int64_t begin, int64_t end) {
    plain_.Append(values.Span(begin, end));
  }

  void AppendPlain(const Strings values, int64_t begin, int64_t end) {
    const std::string_view all = values.Span(begin, end);
    const size_t bytes = all.size() + ((end - begin) * sizeof(uint32_t));
    uint8_t* out = plain_.Reserve(bytes + kShortValueBytes);
    for (int64_t row = begin; row < end; ++row) {
      const std::string_view value = values[row];
      const auto size = static_cast<uint32_t>(value.size());
      std::memcpy(out, &size, sizeof size);
      CopyValue(value, all.data() + all.size(), out + sizeof size);
      out += sizeof size + size;
    }
    plain_.Advance(bytes);
  }

  bool IsSampling() const { return dictionary_ && !is_judged_; }

  // Call it only within the first page that has values.
  void JudgeDictionary() {
    is_judged_ = true;
    rarely_repeats_ = page_.values >= kSampleValues / 4 &&
                      std::cmp_greater(DictionarySize() * 100, page_.values * 99);
    if (!rarely_repeats_ || !dictionary_ || done_.slots > 0) return;
    const DictionaryBuilder& dictionary = *dictionary_;
    WidenByIndices(dictionary);
    for (const uint32_t index : indices_) plain_.Append(dictionary.Stored(index));
    indices_.clear();
    dictionary_.reset();
  }

  size_t DictionarySize() const { return dictionary_ ? dictionary_->size() : 0; }

  // Looks at each distinct value of the page once.
  void WidenByIndices(const DictionaryBuilder& dictionary) {
    if (!encoding_.has_bounds || indices_.empty()) return;
    if (dictionary.size() == 1) return page_bounds_.Widen(dictionary, 0, 1);
    auto seen = MakePoolVector<uint8_t>(pool_, dictionary.size());
    auto distinct = MakePoolVector<uint32_t>(pool_, std::min(indices_.size(), seen.size()) + 1);
    int64_t count = 0;
    for (const uint32_t index : indices_) {
      distinct[count] = index;
      count += 1 - std::exchange(seen[index], 1);
    }
    const auto value_of = [&](uint32_t index) { return dictionary[index]; };
    page_bounds_.Widen(std::span(distinct) | std::views::transform(value_of), 0, count);
  }

  parquet::EncodedStatistics Statistics(const ValueBounds& bounds, const Counts& counts) const {
    parquet::EncodedStatistics statistics;
    bounds.CopyTo(statistics);
    statistics.set_null_count(counts.slots - counts.values);
    statistics.all_null_value = counts.values == 0;
    statistics.set_is_signed(leaf_.sort_order() == parquet::SortOrder::SIGNED);
    return statistics;
  }

  void PackBools() {
    uint8_t* bytes = plain_.data();
    for (size_t i = 0; i < plain_.size(); ++i) {
      const uint8_t bit = std::exchange(bytes[i], 0);
      bytes[i / 8] |= bit << (i % 8);
    }
    plain_.Truncate((plain_.size() + 7) / 8);
  }

  void EndPage() {
    if (page_.slots == 0) return;
    if (IsSampling() && page_.values > 0) JudgeDictionary();
    PageHeader header{.values = static_cast<int32_t>(page_.slots)};
    if (dictionary_) {
      header.encoding = parquet::Encoding::RLE_DICTIONARY;
      WidenByIndices(*dictionary_);
      const int width = BitsFor(std::max<size_t>(DictionarySize(), 1) - 1);
      plain_.AppendValue(static_cast<uint8_t>(width));
      EncodeHybrid(indices_, width, plain_);
    } else if (leaf_.physical_type() == parquet::Type::BOOLEAN) {
      PackBools();
    }
    const auto sizes = parquet::SizeStatistics::Make(&leaf_);
    if (is_text()) sizes->IncrementUnencodedByteArrayDataBytes(page_text_bytes_);
    ByteBuffer levels(pool_);
    repetitions_.MoveTo(levels, sizes->repetition_level_histogram);
    definitions_.MoveTo(levels, sizes->definition_level_histogram);
    const int64_t start = pages_.stored_bytes();
    pages_.Add(header, levels.view(), plain_.view());

    IndexPage(start, *sizes);
    page_text_bytes_ = 0;
    indices_.clear();
    if (std::cmp_greater(plain_.size(), 2 * encoding_.page_bytes)) plain_ = ByteBuffer(pool_);
    plain_.Clear();
  }

  // Makes the open page a finished one. It has just been stored, from `start` on.
  void IndexPage(int64_t start, const parquet::SizeStatistics& sizes) {
    if (index_.bounds != nullptr) index_.bounds->AddPage(Statistics(page_bounds_, page_), sizes);
    if (index_.offsets != nullptr) {
      index_.offsets->AddPage(start, static_cast<int32_t>(pages_.stored_bytes() - start),
                              done_.rows, sizes.unencoded_byte_array_data_bytes);
    }
    sizes_->Merge(sizes);
    bounds_.Widen(page_bounds_);
    done_ += std::exchange(page_, {});
    page_bounds_.Clear();
  }

  // Call it between pages. Any that follow have plain values.
  void EndDictionary() {
    if (dictionary_ && done_.slots > 0) {
      dictionary_page_.Add({.type = parquet::PageType::DICTIONARY_PAGE,
                            .values = static_cast<int32_t>(dictionary_->size())},
                           {}, dictionary_->page());
    }
    dictionary_.reset();
  }

  const parquet::ColumnDescriptor& leaf_;
  ChunkEncoding encoding_;
  PageIndex index_;
  arrow::MemoryPool* pool_;
  int64_t most_slots_;
  std::unique_ptr<arrow::util::Codec> codec_;
  std::optional<DictionaryBuilder> dictionary_;  // While values go into it.
  bool is_judged_ = false;
  bool rarely_repeats_ = false;

  // Of the finished pages.
  PageStore dictionary_page_;
  PageStore pages_;
  Counts done_;
  ValueBounds bounds_;
  std::unique_ptr<parquet::SizeStatistics> sizes_;

  // Of the open page.
  Counts page_;
  PageLevels definitions_;
  PageLevels repetitions_;
  PoolVector<uint32_t> indices_;
  ByteBuffer plain_;
  ValueBounds page_bounds_;
  int64_t page_text_bytes_ = 0;
};

}  // namespace

std::unique_ptr<ChunkEncoder> ChunkEncoder::Make(const parquet::ColumnDescriptor& leaf,
                                                 const ChunkEncoding& encoding, PageIndex index,
                                                 arrow::MemoryPool* pool) {
  return std::make_unique<Encoder>(leaf, encoding, index, pool);
}

}  // namespace weir::pq
