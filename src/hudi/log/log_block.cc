#include "hudi/log/log_block.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <charconv>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"

// A block is
//   magic | i64 size | i32 1 | i32 type | header | i64 content size | content | footer | i64 size +
//   6
// where `size` counts all that follows it. A header or footer is an i32 count, and then for each
// entry an i32 key, an i32 length and the text.
namespace weir::hudi {
namespace {

constexpr std::string_view kMagic = "#HUDI#";
constexpr int64_t kMagicSize = kMagic.size();
constexpr int32_t kFormatVersion = 1;

// Hudi fails on a key that it does not know, and on any footer. So the checksums are the value of a
// key that it looks at only in command blocks: this tag, and then those of the schema, the content
// and the header.
constexpr LogHeaderKey kChecksumsKey = LogHeaderKey::kTargetInstant;
constexpr std::string_view kChecksumsTag = "weir.crc32.v1:";

// The block's header must not have the entry yet.
std::string ChecksumsEntry(const LogBlock& block, const LogBlockChecksums& checksums) {
  const std::string start =
      Concat(kChecksumsTag, Hex32(checksums.schema), Hex32(checksums.content));
  std::string summed = Concat(start, " ", static_cast<int32_t>(block.type), " ", block.schema_size,
                              " ", block.content_size);
  for (const auto& [key, value] : block.header)
    summed += Concat(" ", static_cast<int32_t>(key), "=", value);
  return start + Hex32(Crc32(summed));
}

Status BlockIsDamaged(std::string_view part, int64_t near) {
  return Corrupt("the ", part, " of the log block at byte ", near,
                 " does not match its checksum; restore the file from a backup");
}

// Takes them out of its header, under whichever key damage may have put them.
Status TakeChecksums(LogBlock& block, int64_t start) {
  const auto found = std::ranges::find_if(
      block.header, [](const auto& entry) { return entry.second.starts_with(kChecksumsTag); });
  if (found == block.header.end()) return Status::OK();
  const std::string entry = block.header.extract(found).mapped();
  LogBlockChecksums checksums;
  if (entry.size() == kChecksumsTag.size() + (3 * kHex32Digits)) {
    const char* digits = entry.data() + kChecksumsTag.size();
    std::from_chars(digits, digits + kHex32Digits, checksums.schema, 16);
    std::from_chars(digits + kHex32Digits, digits + (2 * kHex32Digits), checksums.content, 16);
  }
  if (entry != ChecksumsEntry(block, checksums)) return BlockIsDamaged("header", start);
  block.checksums = checksums;
  return Status::OK();
}

// Reads forward within [at, end). Running past the end sets `ok` to false and yields zeros.
struct Cursor {
  arrow::io::RandomAccessFile& file;
  int64_t at;
  int64_t end;
  bool ok = true;
  Status io;

  std::string Text(int64_t size) {
    ok = ok && size >= 0 && size <= end - at;
    if (!ok) return "";
    std::string text(size, '\0');
    io &= file.ReadAt(at, size, text.data()).status();
    at += size;
    return text;
  }

  template <typename Integer>
  Integer Number() {
    const std::string bytes = Text(sizeof(Integer));
    return ok ? LoadBigEndian<Integer>(bytes.data()) : 0;
  }
};

// Leaves `in` after the magic and size, or not ok. Returns the size.
int64_t ReadBlockSize(Cursor& in) {
  constexpr int64_t kLeastSize = 32;
  in.ok = in.Text(kMagicSize) == kMagic;
  const auto size = in.Number<int64_t>();
  in.ok = in.ok && size >= kLeastSize && size <= in.end - in.at;
  return size;
}

// Reads what lies between a block's size and its trailer, at which `in` must end.
LogBlock ReadBlock(Cursor& in) {
  LogBlock block;
  in.Number<int32_t>();
  block.type = static_cast<LogBlockType>(in.Number<int32_t>());
  for (auto entries = in.Number<int32_t>(); entries > 0 && in.ok; --entries) {
    const auto key = static_cast<LogHeaderKey>(in.Number<int32_t>());
    const auto length = in.Number<int32_t>();
    if (key != LogHeaderKey::kSchema) {
      block.header[key] = in.Text(length);
      continue;
    }
    block.schema_offset = in.at;
    block.schema_size = length;
    in.ok = in.ok && length >= 0 && length <= in.end - in.at;
    if (in.ok) in.at += length;
  }
  block.content_size = in.Number<int64_t>();
  block.content_offset = in.at;
  in.ok = in.ok && block.content_size >= 0 && block.content_size <= in.end - in.at;
  return block;
}

// `end` if it does not lie between the two.
Result<int64_t> FindInLog(arrow::io::RandomAccessFile& file, std::string_view text, int64_t from,
                          int64_t end) {
  // The window starts small, so that a search costs in proportion to how far it gets.
  constexpr int64_t kMostStep = 1 << 20;
  for (int64_t step = 64; from < end; from += step, step = std::min(step * 8, kMostStep)) {
    ARROW_ASSIGN_OR_RAISE(
        const auto window,
        file.ReadAt(from, std::min<int64_t>(step + std::ssize(text), end - from)));
    const size_t found = std::string_view(*window).find(text);
    if (found != std::string_view::npos) return from + static_cast<int64_t>(found);
  }
  return end;
}

}  // namespace

std::string LogBlock::Header(LogHeaderKey key) const {
  const auto found = header.find(key);
  return found == header.end() ? "" : found->second;
}

Result<LogFileIndex> IndexLogFile(arrow::io::RandomAccessFile& file) {
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file.GetSize());
  LogFileIndex index;
  for (int64_t start = 0; start < size;) {
    Cursor in{.file = file, .at = start, .end = size};
    const int64_t block_size = ReadBlockSize(in);
    const int64_t end = in.ok ? in.at + block_size : size;
    Cursor trailer{.file = file, .at = end - 8, .end = end, .ok = in.ok};
    in.end = trailer.at;
    // A sound file is read forward. After damage the trailer is checked first, or each of many
    // false starts could read the rest of the file as its header.
    std::optional<LogBlock> block;
    if (!index.first_damage) block = ReadBlock(in);
    const auto repeated_size = trailer.Number<int64_t>();
    const bool is_framed = trailer.ok && repeated_size == block_size + kMagicSize;
    if (is_framed && !block) block = ReadBlock(in);
    ARROW_RETURN_NOT_OK(in.io & trailer.io);
    ARROW_ASSIGN_OR_RAISE(const int64_t next,
                          is_framed ? end : FindInLog(file, kMagic, start + 1, size));
    if (block && is_framed && in.ok) {
      ARROW_RETURN_NOT_OK(TakeChecksums(*block, start));
      index.blocks.push_back(std::move(*block));
    } else {
      index.first_damage = index.first_damage.value_or(start);
      ARROW_ASSIGN_OR_RAISE(const int64_t tag, FindInLog(file, kChecksumsTag, start, next));
      index.has_own_damage |= tag < next;
    }
    start = next;
  }
  return index;
}

Result<std::string> ReadSchemaText(arrow::io::RandomAccessFile& file, const LogBlock& block) {
  ARROW_ASSIGN_OR_RAISE(const auto text, file.ReadAt(block.schema_offset, block.schema_size));
  if (block.checksums && Crc32(std::string_view(*text)) != block.checksums->schema)
    return BlockIsDamaged("schema", block.schema_offset);
  return text->ToString();
}

CheckedContent::CheckedContent(std::shared_ptr<RandomAccessFile> file, const LogBlock& block)
    : PositionalFile(block.content_offset + block.content_size),
      file_(std::move(file)),
      summed_to_(block.content_offset),
      end_(file_size()),
      expected_(block.checksums) {}

Result<PositionalFile::BufferPtr> CheckedContent::ReadRange(int64_t at, int64_t size) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr read, file_->ReadAt(at, size));
  if (!expected_) return read;
  if (read->size() < size) return Corrupt("a log block is cut short");
  if (at <= summed_to_ && summed_to_ < at + size) {
    crc_ = Crc32(std::string_view(*read).substr(summed_to_ - at), crc_);
    summed_to_ = at + size;
  }
  if (summed_to_ == end_ && crc_ != expected_->content) return BlockIsDamaged("content", end_ - 1);
  return read;
}

Status CheckedContent::Finish() {
  constexpr int64_t kStep = 1 << 20;
  while (expected_ && summed_to_ < end_) ARROW_RETURN_NOT_OK(ReadAt(summed_to_, kStep));
  return Status::OK();
}

Status WriteLogBlock(arrow::io::OutputStream& file, LogBlockType type, const LogHeader& header,
                     std::span<const std::string_view> content) {
  LogBlock block{.type = type, .header = header};
  LogBlockChecksums checksums;
  for (const std::string_view part : content) {
    block.content_size += std::ssize(part);
    checksums.content = Crc32(part, checksums.content);
  }
  if (const auto schema = block.header.extract(LogHeaderKey::kSchema)) {
    block.schema_size = std::ssize(schema.mapped());
    checksums.schema = Crc32(schema.mapped());
  }
  LogHeader entries = header;
  entries[kChecksumsKey] = ChecksumsEntry(block, checksums);

  std::string front;
  AppendBigEndian(kFormatVersion, front);
  AppendBigEndian(static_cast<int32_t>(type), front);
  AppendBigEndian(static_cast<int32_t>(entries.size()), front);
  for (const auto& [key, value] : entries) {
    AppendBigEndian(static_cast<int32_t>(key), front);
    AppendBigEndian(static_cast<int32_t>(value.size()), front);
    front += value;
  }
  AppendBigEndian(block.content_size, front);
  const int64_t size = std::ssize(front) + block.content_size + 4 + 8;

  std::string start(kMagic);
  AppendBigEndian(size, start);
  std::string back;
  AppendBigEndian<int32_t>(0, back);  // The footer has no entries.
  AppendBigEndian(size + kMagicSize, back);

  ARROW_RETURN_NOT_OK(file.Write(start + front));
  for (const std::string_view part : content) ARROW_RETURN_NOT_OK(file.Write(part));
  return file.Write(back);
}

Result<bool> BlockFilter::Admits(const LogBlock& block, bool is_committed) {
  instants_.insert(block.Header(LogHeaderKey::kInstant));
  if (!is_committed || block.type == LogBlockType::kCommand || block.type == LogBlockType::kCdc)
    return false;
  // Log compaction only sums up earlier blocks, which stay for as long as the slice does.
  const std::vector<std::string> summed = SplitList(block.Header(LogHeaderKey::kCompactedBlocks));
  if (!std::ranges::all_of(summed, [&](const auto& time) { return instants_.contains(time); })) {
    return Unsupported("a compacted log whose sources are gone is not supported");
  }
  return summed.empty();
}

std::string BlockFilter::UndoneBy(const LogBlock& block) {
  return block.type == LogBlockType::kCommand ? block.Header(LogHeaderKey::kTargetInstant) : "";
}

}  // namespace weir::hudi
