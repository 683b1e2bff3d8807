#include "columns/row_codec.h"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "base/bytes.h"

namespace weir::inline columns {
namespace {

// A value's first byte. That of an exact one says its sign and how many bytes follow.
constexpr uint8_t kEndTag = 0;
constexpr uint8_t kValueTag = 1;
constexpr uint8_t kMinusOneTag = 0x7F;
constexpr uint8_t kZeroTag = 0x80;
constexpr uint8_t kNullTag = 0xFF;

// In a text, the bytes 0 and 1 are this and then 1 or 2.
constexpr char kTextEscape = 1;
constexpr uint64_t kTopBit = uint64_t{1} << 63;

void EncodeText(std::string_view text, std::string& out) {
  out += static_cast<char>(kValueTag);
  uint8_t least = 0xFF;
  for (const char c : text) least = std::min(least, static_cast<uint8_t>(c));
  if (least > kTextEscape) {
    out += text;
  } else {
    for (const char c : text) {
      const bool is_escaped = static_cast<uint8_t>(c) <= kTextEscape;
      if (is_escaped) out += kTextEscape;
      out += is_escaped ? static_cast<char>(c + 1) : c;
    }
  }
  out += static_cast<char>(kEndTag);
}

std::string_view TakeEscapedText(ByteCursor& bytes) {
  const std::string_view text = bytes.Take(bytes.rest().find(static_cast<char>(kEndTag)));
  bytes.Byte();
  return text;
}

void DecodeText(ByteCursor& bytes, ColumnWriter& out) {
  ByteCursor text(TakeEscapedText(bytes));
  for (size_t escape = 0; (escape = text.rest().find(kTextEscape)) != std::string_view::npos;) {
    out.AppendText(text.Take(escape));
    const char plain = static_cast<char>(text.Take(2)[1] - 1);
    out.AppendText({&plain, 1});
  }
  out.Text(text.rest());
}

size_t DigitsAfter(uint8_t tag) { return tag >= kZeroTag ? tag - kZeroTag : kMinusOneTag - tag; }

void SkipValue(const arrow::DataType& type, ByteCursor& bytes) {
  const uint8_t tag = bytes.Byte();
  if (tag == kNullTag) return;
  switch (ValueKindOf(type)) {
    case ValueKind::kExact:
      bytes.Take(DigitsAfter(tag));
      return;
    case ValueKind::kReal:
      bytes.Take(sizeof(double));
      return;
    case ValueKind::kText:
      TakeEscapedText(bytes);
      return;
    case ValueKind::kStruct:
      for (const auto& field : type.fields()) SkipValue(*field->type(), bytes);
      return;
    case ValueKind::kList:
      while (bytes.Byte() != kEndTag) SkipValue(*type.field(0)->type(), bytes);
  }
}

}  // namespace

void EncodeNull(std::string& out) { out += static_cast<char>(kNullTag); }

void EncodeExact(Int128 value, std::string& out) {
  const auto size = static_cast<Uint128>(value < 0 ? ~value : value);
  const auto high = static_cast<uint64_t>(size >> 64);
  const auto bits = static_cast<int>(high != 0 ? 64 + std::bit_width(high)
                                               : std::bit_width(static_cast<uint64_t>(size)));
  const int digits = (bits + 7) / 8;
  std::array<char, 17> bytes{};
  StoreBigEndian(static_cast<uint64_t>(value >> 64), &bytes[1]);
  StoreBigEndian(static_cast<uint64_t>(value), &bytes[9]);
  bytes[16 - digits] = static_cast<char>(value < 0 ? kMinusOneTag - digits : kZeroTag + digits);
  out.append(&bytes[16 - digits], digits + 1);
}

void EncodeReal(double value, std::string& out) {
  const auto bits =
      std::bit_cast<uint64_t>(std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value);
  out += static_cast<char>(kValueTag);
  AppendBigEndian((bits & kTopBit) != 0 ? ~bits : bits | kTopBit, out);
}

void EncodeValue(const ColumnValues& column, int64_t row, std::string& out) {
  if (column.IsNull(row)) return EncodeNull(out);
  switch (column.kind()) {
    case ValueKind::kExact:
      return EncodeExact(column.Exact(row), out);
    case ValueKind::kReal:
      return EncodeReal(column.Real(row), out);
    case ValueKind::kText:
      return EncodeText(column.Text(row), out);
    case ValueKind::kStruct:
      out += static_cast<char>(kValueTag);
      for (const ColumnValues& field : column.children()) EncodeValue(field, column.At(row), out);
      return;
    case ValueKind::kList:
      out += static_cast<char>(kValueTag);
      for (auto [item, end] = column.Items(row); item < end; ++item) {
        out += static_cast<char>(kValueTag);
        EncodeValue(column.children()[0], item, out);
      }
      out += static_cast<char>(kEndTag);
  }
}

void DecodeValue(ByteCursor& bytes, ColumnWriter& out) {
  const uint8_t tag = bytes.Byte();
  if (tag == kNullTag) return out.Null();
  switch (out.kind()) {
    case ValueKind::kExact: {
      Uint128 value = tag < kZeroTag ? ~Uint128{0} : 0;
      for (const char digit : bytes.Take(DigitsAfter(tag)))
        value = (value << 8) | static_cast<uint8_t>(digit);
      return out.Exact(static_cast<Int128>(value));
    }
    case ValueKind::kReal: {
      const auto bits = LoadBigEndian<uint64_t>(bytes.Take(sizeof(double)).data());
      return out.Real(std::bit_cast<double>((bits & kTopBit) != 0 ? bits ^ kTopBit : ~bits));
    }
    case ValueKind::kText:
      return DecodeText(bytes, out);
    case ValueKind::kStruct:
      for (ColumnWriter& field : out.children()) DecodeValue(bytes, field);
      return out.EndValue();
    case ValueKind::kList:
      while (bytes.Byte() != kEndTag) DecodeValue(bytes, out.children()[0]);
      return out.EndValue();
  }
}

size_t EncodedLength(const arrow::DataTypeVector& types, std::string_view row) {
  ByteCursor bytes(row);
  for (const auto& type : types) SkipValue(*type, bytes);
  return row.size() - bytes.rest().size();
}

Chunk RowDecoder::Finish() {
  Chunk chunk;
  for (ColumnWriter& column : columns_) chunk.push_back(column.Finish());
  return chunk;
}

}  // namespace weir::inline columns
