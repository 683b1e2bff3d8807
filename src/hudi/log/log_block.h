#pragma once

#include <arrow/io/type_fwd.h>

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/errors.h"
#include "storage/positional_file.h"

// The framing of log files. What is inside a block is the business of other files.
namespace weir::hudi {

// NOLINTBEGIN(performance-enum-size): a file may hold any 32-bit value.
enum class LogBlockType : int32_t {
  kCommand = 0,
  kDelete = 1,
  kAvro = 3,
  kHFile = 4,
  kParquet = 5,
  kCdc = 6
};

enum class LogHeaderKey : int32_t {
  kInstant = 0,
  kTargetInstant = 1,
  kSchema = 2,
  kCompactedBlocks = 4,
  kIsPartial = 7,
};
// NOLINTEND(performance-enum-size)

using LogHeader = std::map<LogHeaderKey, std::string>;

// The version that the content of Avro and delete blocks starts with.
constexpr int32_t kLogContentVersion = 3;

// Only Weir's blocks have checksums. That of the header is verified when the block is indexed.
struct LogBlockChecksums {
  uint32_t schema = 0;
  uint32_t content = 0;
};

struct LogBlock {
  LogBlockType type = LogBlockType::kCommand;
  LogHeader header;  // Without the schema, which is long, and repeated in every block.
  int64_t schema_offset = 0;
  int64_t schema_size = 0;
  int64_t content_offset = 0;
  int64_t content_size = 0;
  std::optional<LogBlockChecksums> checksums;

  // Empty if the header lacks the key.
  std::string Header(LogHeaderKey key) const;
};

// Decides which blocks of a slice count, given all of them in order.
class BlockFilter {
 public:
  // Whether its records apply. `is_committed` is about its instant.
  Result<bool> Admits(const LogBlock& block, bool is_committed);

  // The instant whose earlier blocks it takes back. Empty for any other kind of block.
  static std::string UndoneBy(const LogBlock& block);

 private:
  std::set<std::string> instants_;
};

struct LogFileIndex {
  std::vector<LogBlock> blocks;
  // Where the first bytes lie that are not a whole block. Such bytes are skipped, as in Hudi.
  std::optional<int64_t> first_damage;
  // Whether some such bytes were a block of ours. Once committed, none of those is ever torn.
  bool has_own_damage = false;
};

// Reads the headers, but no content. Fails if one does not match its checksum.
Result<LogFileIndex> IndexLogFile(arrow::io::RandomAccessFile& file);

Result<std::string> ReadSchemaText(arrow::io::RandomAccessFile& file, const LogBlock& block);

// A log file, through which one block's content is verified as it is read from its start on. The
// read that reaches the content's end fails if it does not match.
class CheckedContent : public PositionalFile {
 public:
  CheckedContent(std::shared_ptr<RandomAccessFile> file, const LogBlock& block);

  // Reads what no read has reached yet.
  Status Finish();

 private:
  Result<BufferPtr> ReadRange(int64_t at, int64_t size) override;

  std::shared_ptr<RandomAccessFile> file_;
  int64_t summed_to_;
  int64_t end_;
  uint32_t crc_ = 0;
  std::optional<LogBlockChecksums> expected_;
};

// The content is the parts of `content`, run together. It cannot write a command block.
Status WriteLogBlock(arrow::io::OutputStream& file, LogBlockType type, const LogHeader& header,
                     std::span<const std::string_view> content);

}  // namespace weir::hudi
