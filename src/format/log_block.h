#pragma once

#include <arrow/io/type_fwd.h>

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/errors.h"

// The framing of log files. What is inside a block is the business of other files.
namespace weir {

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

struct LogBlock {
  LogBlockType type = LogBlockType::kCommand;
  LogHeader header;  // Without the schema, which is long, and repeated in every block.
  int64_t schema_offset = 0;
  int64_t schema_size = 0;
  int64_t content_offset = 0;
  int64_t content_size = 0;

  // Empty if the header lacks the key.
  std::string Header(LogHeaderKey key) const;
};

// Decides which blocks of a slice count, given all of them in order.
class BlockSieve {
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
};

// Reads the headers, but no content.
Result<LogFileIndex> IndexLogFile(arrow::io::RandomAccessFile& file);

Result<std::string> ReadSchemaText(arrow::io::RandomAccessFile& file, const LogBlock& block);

// The content is the parts of `content`, run together.
Status WriteLogBlock(arrow::io::OutputStream& file, LogBlockType type, const LogHeader& header,
                     std::span<const std::string_view> content);

}  // namespace weir
