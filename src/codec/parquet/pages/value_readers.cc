#include "codec/parquet/pages/value_readers.h"

#include <parquet/schema.h>

#include "base/varint.h"
#include "codec/parquet/pages/page_source.h"
#include "memory/byte_buffer.h"

namespace weir::pq {
namespace {

void CheckIndices(std::span<const uint32_t> indices, size_t entries) {
  uint32_t greatest = 0;
#pragma GCC unroll 8
  for (const uint32_t index : indices) greatest = std::max(greatest, index);
  if (greatest >= entries) OrThrow(UnusualPage());
}

class FixedReader final : public ValueReader {
 public:
  enum class Stored : uint8_t { kAsItIs, kLittleEndianDecimal, kBigEndianDecimal };

  FixedReader(Stored stored, size_t stored_width, size_t width, arrow::MemoryPool* pool)
      : stored_(stored),
        stored_width_(stored_width),
        width_(width),
        dictionary_(pool),
        values_(pool) {}

  void SetDictionary(std::string_view page, size_t entries) override {
    Convert(page, entries, dictionary_);
  }

  void Start(size_t rows) override { values_.Reserve(rows * width_); }

  void AppendPlain(std::string_view& page, size_t count) override { Convert(page, count, values_); }

  void AppendIndexed(std::span<const uint32_t> indices) override {
    CheckIndices(indices, dictionary_.size() / width_);
    WithWidth(width_, [&](auto width) {
      const uint8_t* entries = dictionary_.data();
      uint8_t* out = values_.Reserve(indices.size() * width);
      for (const uint32_t index : indices) {
        std::memcpy(out, entries + (index * width), width);
        out += width;
      }
    });
    values_.Advance(indices.size() * width_);
  }

  void Spread(size_t count, std::span<const uint32_t> definitions) override {
    values_.AppendZeros((definitions.size() - count) * width_);
    WithWidth(width_, [&](auto width) {
      uint8_t* first = values_.data() + values_.size() - (definitions.size() * width);
      for (size_t slot = definitions.size(); slot-- > count;) {
        if (definitions[slot] == 0) {
          std::memset(first + (slot * width), 0, width);
        } else {
          std::memcpy(first + (slot * width), first + (--count * width), width);
        }
      }
    });
  }

  void Finish(arrow::BufferVector& buffers) override { buffers.push_back(values_.Finish()); }

 private:
  void Convert(std::string_view& page, size_t count, ByteBuffer& out) const {
    if (count * stored_width_ > page.size()) OrThrow(UnusualPage());
    if (stored_ == Stored::kAsItIs) {
      out.Append(page.substr(0, count * width_));
    } else {
      out.Reserve(count * width_);
      for (size_t i = 0; i < count; ++i) out.AppendValue(DecimalOf(page.substr(i * stored_width_)));
    }
    page.remove_prefix(count * stored_width_);
  }

  // The decimal that `bytes` begin with.
  Int128 DecimalOf(std::string_view bytes) const {
    if (stored_ == Stored::kLittleEndianDecimal) {
      return stored_width_ == 4 ? LoadAt<int32_t>(bytes.data()) : LoadAt<int64_t>(bytes.data());
    }
    const Uint128 leading = Uint128{KeyPrefix(bytes, 0)} << 64 | KeyPrefix(bytes, 8);
    return static_cast<Int128>(leading) >> (8 * (sizeof(Int128) - stored_width_));
  }

  Stored stored_;
  size_t stored_width_;
  size_t width_;
  ByteBuffer dictionary_;
  ByteBuffer values_;
};

class TextReader final : public ValueReader {
 public:
  TextReader(size_t usual_bytes, arrow::MemoryPool* pool)
      : usual_bytes_(usual_bytes), dictionary_(pool), values_(pool) {}

  void SetDictionary(std::string_view page, size_t entries) override {
    if (entries > page.size() / sizeof(uint32_t)) OrThrow(UnusualPage());
    dictionary_.Start(entries, page.size() - (entries * sizeof(uint32_t)));
    dictionary_.AppendPlain(page, entries);
    entries_ = entries;
  }

  void Start(size_t rows) override { values_.Start(rows, rows * usual_bytes_); }

  void AppendPlain(std::string_view& page, size_t count) override {
    values_.AppendPlain(page, count);
  }

  void AppendIndexed(std::span<const uint32_t> indices) override {
    CheckIndices(indices, entries_);
    const int32_t* starts = dictionary_.offsets_end() - entries_ - 1;
    const char* entries = dictionary_.text.view().data();
    const uint32_t* index = indices.data();
    values_.Append(indices.size(), entries + dictionary_.text.size() + kShortValueBytes, [&] {
      const int32_t* start = starts + *index++;
      return std::string_view(entries + start[0], start[1] - start[0]);
    });
  }

  void Spread(size_t count, std::span<const uint32_t> definitions) override {
    values_.offsets.AppendZeros((definitions.size() - count) * sizeof(int32_t));
    int32_t* before = values_.offsets_end() - definitions.size() - 1;
    for (size_t slot = definitions.size(); slot > count; --slot) {
      before[slot] = before[count];
      count -= definitions[slot - 1];
    }
  }

  void Finish(arrow::BufferVector& buffers) override {
    const size_t rows = (values_.offsets.size() / sizeof(int32_t)) - 1;
    // A huge value says nothing about the next ones.
    usual_bytes_ =
        std::min((values_.text.size() / std::max<size_t>(rows, 1)) + 1, 2 * usual_bytes_);
    buffers.push_back(values_.offsets.Finish());
    buffers.push_back(values_.text.Finish());
  }

 private:
  // The text always has kShortValueBytes of room after it.
  struct Column {
    explicit Column(arrow::MemoryPool* pool) : offsets(pool), text(pool) {}

    int32_t* offsets_end() { return reinterpret_cast<int32_t*>(offsets.data() + offsets.size()); }

    void Start(size_t rows, size_t bytes) {
      offsets.Reserve((rows + 1) * sizeof(int32_t));
      offsets.AppendValue<int32_t>(0);
      text.Reserve(bytes + kShortValueBytes);
    }

    // `next` gives each value, from a buffer that ends at `end`.
    template <typename Next>
    void Append(size_t count, const char* end, const Next& next) {
      int32_t* offset = offsets_end();
      uint8_t* bytes = text.data();
      size_t size = text.size();
      size_t room = text.capacity() - kShortValueBytes;
      for (size_t i = 0; i < count; ++i) {
        const std::string_view value = next();
        if (size + value.size() > room) [[unlikely]] {
          text.Advance(size - text.size());
          text.Reserve(value.size() + kShortValueBytes);
          bytes = text.data();
          room = text.capacity() - kShortValueBytes;
        }
        CopyValue(value, end, bytes + size);
        size += value.size();
        *offset++ = static_cast<int32_t>(size);
      }
      if (!std::in_range<int32_t>(size)) OrThrow(UnusualPage());
      text.Advance(size - text.size());
      offsets.Advance(count * sizeof(int32_t));
    }

    void AppendPlain(std::string_view& page, size_t count) {
      const char* at = page.data();
      const char* end = at + page.size();
      Append(count, end, [&] {
        const int64_t left = end - at - static_cast<int64_t>(sizeof(uint32_t));
        if (left < 0 || left < LoadAt<uint32_t>(at)) [[unlikely]]
          OrThrow(UnusualPage());
        const std::string_view value(at + sizeof(uint32_t), LoadAt<uint32_t>(at));
        at = value.data() + value.size();
        return value;
      });
      page = {at, end};
    }

    ByteBuffer offsets;
    ByteBuffer text;
  };

  size_t usual_bytes_;
  size_t entries_ = 0;
  Column dictionary_;
  Column values_;
};

// Whether Arrow has the very bytes that Parquet stores.
bool IsStoredAsItIs(parquet::Type::type stored, arrow::Type::type type) {
  using arrow::Type;
  switch (stored) {
    case parquet::Type::INT32:
      return type == Type::INT32 || type == Type::DATE32;
    case parquet::Type::INT64:
      return type == Type::INT64 || type == Type::TIMESTAMP;
    case parquet::Type::FLOAT:
      return type == Type::FLOAT;
    case parquet::Type::DOUBLE:
      return type == Type::DOUBLE;
    default:
      return stored == parquet::Type::FIXED_LEN_BYTE_ARRAY && type == Type::FIXED_SIZE_BINARY;
  }
}

}  // namespace

std::unique_ptr<ValueReader> ValueReader::Make(const parquet::ColumnDescriptor& leaf,
                                               const arrow::DataType& type,
                                               int64_t usual_text_bytes, arrow::MemoryPool* pool) {
  using Stored = FixedReader::Stored;
  const parquet::Type::type stored = leaf.physical_type();
  if (stored == parquet::Type::BYTE_ARRAY) {
    if (type.id() != arrow::Type::STRING && type.id() != arrow::Type::BINARY) return nullptr;
    return std::make_unique<TextReader>(usual_text_bytes + 1, pool);
  }
  const bool is_bytes = stored == parquet::Type::FIXED_LEN_BYTE_ARRAY;
  const int width = is_bytes ? leaf.type_length() : parquet::GetTypeByteSize(stored);
  if (IsStoredAsItIs(stored, type.id()) && width > 0 && width == type.byte_width()) {
    return std::make_unique<FixedReader>(Stored::kAsItIs, width, width, pool);
  }
  const bool is_integer = stored == parquet::Type::INT32 || stored == parquet::Type::INT64;
  if (type.id() != arrow::Type::DECIMAL128 || !(is_bytes || is_integer) || width < 1 ||
      width > type.byte_width()) {
    return nullptr;
  }
  return std::make_unique<FixedReader>(
      is_bytes ? Stored::kBigEndianDecimal : Stored::kLittleEndianDecimal, width, type.byte_width(),
      pool);
}

}  // namespace weir::pq
