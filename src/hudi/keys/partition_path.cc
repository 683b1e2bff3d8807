#include "hudi/keys/partition_path.h"

#include <arrow/record_batch.h>

#include <format>
#include <unordered_map>

#include "base/arrow_internal.h"
#include "base/text.h"
#include "hudi/keys/time_folders.h"
#include "hudi/keys/time_ranges.h"
#include "hudi/keys/value_text.h"
#include "schema/table_schema.h"

namespace weir::hudi {
namespace {

constexpr size_t kMaxFolderNameBytes = 255;
// Stands for any value in a pattern. No path can hold it.
constexpr char kAnyValue = '\0';

class PathMaker {
 public:
  PathMaker(const TableConfig& config, const std::vector<ColumnPtr>& columns) : config_(config) {
    for (const ColumnPtr& column : columns) {
      columns_.push_back(column ? arrow::ArraySpan(*column) : arrow::ArraySpan());
    }
  }

  // Text that is cheaper to make than the path; rows with equal text have the same path.
  std::string_view Identify(int64_t row) {
    if (columns_.size() == 1 && IsPresent(0, row) && config_.TimeFoldersOf(0) == nullptr &&
        columns_[0].type->id() == arrow::Type::STRING) {
      return Strings(columns_[0])[row];
    }
    scratch_.clear();
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (i > 0) scratch_ += '\xFF';  // Never part of UTF-8.
      if (!AppendRemembered(i, row)) scratch_ += '\xFE';
    }
    return scratch_;
  }

  Result<std::string> Path(int64_t row) const {
    std::vector<std::string> folders(columns_.size(), std::string(1, kAnyValue));
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].type == nullptr) continue;
      std::string value;
      if (!AppendValue(i, row, value)) return NoTime(i, row);
      ARROW_ASSIGN_OR_RAISE(folders[i], PartitionFolder(config_, i, value, row));
    }
    return Join(folders, "/");
  }

 private:
  // As AppendValue to the scratch text, but it formats a time only once for each hour or date.
  bool AppendRemembered(size_t column, int64_t row) {
    const std::optional<TimePartition>& time = config_.time_partition;
    if (!time || time->column != column || !IsPresent(column, row) ||
        !CanPartitionByTime(*columns_[column].type))
      return AppendValue(column, row, scratch_);
    const arrow::ArraySpan& values = columns_[column];
    const int64_t step = values.type->id() == arrow::Type::DATE32
                             ? values.GetValues<int32_t>(1)[row]
                             : FloorDivide(values.GetValues<int64_t>(1)[row] / 1000, 3'600'000);
    std::string& folder = time_folders_[step];
    if (folder.empty() && !AppendValue(column, row, folder)) return false;
    scratch_ += folder;
    return true;
  }

  // Returns false if it is no time, and must be.
  bool AppendValue(size_t column, int64_t row, std::string& out) const {
    const TimeFolders* folders = config_.TimeFoldersOf(column);
    // An overwrite may have given the column another type, which Spark's generator cannot read.
    if (folders != nullptr && config_.time_partition && columns_[column].type != nullptr &&
        !CanPartitionByTime(*columns_[column].type))
      return false;
    if (folders != nullptr && columns_[column].type != nullptr)
      return folders->Append(columns_[column], row, out);
    if (!IsPresent(column, row)) return true;
    if (!config_.has_sql_timestamp_paths || columns_[column].type->id() != arrow::Type::TIMESTAMP) {
      AppendSpelled(config_, columns_[column], row, out);
      return true;
    }
    std::string text;
    AppendTimestampText(config_, columns_[column], row, text);
    text.erase(text.rfind('.'));
    out += config_.url_encode_partitions ? text : EscapeFolderName(text);
    return true;
  }

  Status NoTime(size_t column, int64_t row) const {
    std::string value;
    if (IsPresent(column, row)) AppendJavaText(columns_[column], row, value);
    if (config_.time_partition) {
      return RowError(row,
                      Concat(config_.PartitionTerms()[column], " has no folder for ", Quoted(value),
                             "; give a timestamp or date of the years 1 to 9999"));
    }
    return RowError(row,
                    Concat("partition column ", config_.partition[column], " holds ", Quoted(value),
                           ", which the table's timestamp key generator cannot read as a time ",
                           "of the years 1 to 9999; give it in the table's format or unit"));
  }

  bool IsPresent(size_t column, int64_t row) const {
    return columns_[column].type != nullptr && !IsNullAt(columns_[column], row);
  }

  const TableConfig& config_;
  std::vector<arrow::ArraySpan> columns_;  // Without a type where the batch lacks the column.
  std::string scratch_;
  std::unordered_map<int64_t, std::string> time_folders_;
};

}  // namespace

std::string EscapeFolderName(std::string_view value) {
  constexpr std::string_view kEscaped = "\"#%'*/:=?\\{[]^\x7F";
  std::string escaped;
  for (const char c : value) {
    if (static_cast<uint8_t>(c) < 0x20 || kEscaped.find(c) != std::string_view::npos) {
      escaped += std::format("%{:02X}", static_cast<int>(c));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

bool PassesForTimeFolder(const TableConfig& config, size_t column, std::string_view value) {
  if (!config.time_partition || config.time_partition->column != column + 1) return false;
  const TimeRanges* ranges = config.TimeRangesOf(column + 1);
  const std::vector<std::string> parts = Split(value, '/');
  return ranges != nullptr &&
         std::ranges::any_of(parts | std::views::drop(1),
                             [&](const auto& part) { return ranges->Names(part); });
}

Result<std::string> PartitionFolder(const TableConfig& config, size_t column,
                                    std::string_view value, int64_t row) {
  const std::string& field = config.partition[column];
  std::string text(value.empty() ? kDefaultPartition : value);
  if (config.url_encode_partitions) text = EscapeFolderName(text);
  if (config.slashes_dates && config.TimeFoldersOf(column) == nullptr)
    std::ranges::replace(text, '-', '/');
  const std::string prefix = config.hive_style_partitions ? field + "=" : "";
  const auto refuse = [&](std::string_view why) {
    return RowError(row, Concat("partition column ", field, " holds ", Quoted(value), ", which ",
                                why, "; change the value, or partition by another column"));
  };
  for (const std::string& part : Split(text, '/')) {
    if (part.empty() || part == "." || part == ".." || part.find(kAnyValue) != std::string::npos ||
        (prefix.empty() && part.starts_with(".hoodie"))) {
      return refuse("cannot be the name of a folder");
    }
    if (prefix.size() + part.size() > kMaxFolderNameBytes) {
      return refuse(Concat("makes a folder name of more than ", kMaxFolderNameBytes, " bytes"));
    }
  }
  if (!prefix.empty() && column + 1 < config.partition.size() &&
      text.find("/" + config.partition[column + 1] + "=") != std::string::npos) {
    return refuse("would pass for the folder of the next partition column");
  }
  if (config.time_partition && text.find(':') != std::string::npos)
    return refuse("has a ':', and Spark would take its unescaped folder for a URI");
  if (PassesForTimeFolder(config, column, text))
    return refuse("would pass for the folder of the next partition column");
  return prefix + text;
}

Result<RowPartitions> MakePartitionPaths(const TableConfig& config, const arrow::RecordBatch& batch,
                                         arrow::MemoryPool* pool) {
  std::vector<ColumnPtr> columns(config.partition.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(columns[i], schema::ColumnAtPath(batch, config.partition[i], pool));
  }
  PathMaker maker(config, columns);
  RowPartitions result{.path_of_row = MakePoolVector<uint32_t>(pool, batch.num_rows())};
  BinaryMemoTable<arrow::BinaryBuilder> seen(pool);
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    int32_t index = 0;
    ARROW_RETURN_NOT_OK(seen.GetOrInsert(maker.Identify(row), &index));
    if (std::cmp_equal(index, result.paths.size())) {
      ARROW_RETURN_NOT_OK(maker.Path(row).Value(&result.paths.emplace_back()));
    }
    result.path_of_row[row] = index;
  }
  return result;
}

bool IsPartitionPattern(std::string_view path) {
  return path.find(kAnyValue) != std::string_view::npos;
}

bool MatchesPartitionPattern(std::string_view pattern, std::string_view path) {
  const size_t any = pattern.find(kAnyValue);
  if (any == std::string_view::npos) return pattern == path;
  if (!path.starts_with(pattern.substr(0, any))) return false;
  // An unescaped value may span folders, so try every folder boundary as its end.
  for (size_t end = any + 1; end <= path.size(); ++end) {
    if ((end == path.size() || path[end] == '/') &&
        MatchesPartitionPattern(pattern.substr(any + 1), path.substr(end))) {
      return true;
    }
  }
  return false;
}

std::string PartitionMetadata(const std::string& path, const std::string& instant) {
  return FormatProperties(
      {{"commitTime", instant}, {"partitionDepth", std::to_string(Split(path, '/').size())}});
}

}  // namespace weir::hudi
