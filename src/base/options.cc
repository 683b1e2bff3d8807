#include "base/options.h"

#include <algorithm>
#include <functional>

#include "base/text.h"

namespace weir {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kMaxBuckets = 99'999'999;  // A file id has eight digits for the bucket.

// One entry of the registry. Defaults are the initial values in Options and Tuning.
struct Setting {
  std::vector<std::string_view> keys;  // Hudi's current name, then its aliases.
  std::string_view expected;           // What a value looks like, for the error message.
  // Returns false for a bad value, or one that contradicts what was set another way.
  std::function<bool(std::string_view, Options&)> apply;
};

template <typename T>
std::optional<T> OneOf(std::string_view text,
                       std::initializer_list<std::pair<std::string_view, T>> choices) {
  for (const auto& [word, value] : choices) {
    if (ToLower(text) == word) return value;
  }
  return std::nullopt;
}

std::optional<bool> ParseBool(std::string_view text) {
  return OneOf<bool>(text, {{"true", true}, {"false", false}});
}

std::optional<int64_t> ParseBytes(std::string_view text, int64_t least, int64_t most) {
  const std::optional<int64_t> bytes = ParseByteSize(text);
  return bytes >= least && bytes <= most ? bytes : std::nullopt;
}

std::optional<double> ParseFraction(std::string_view text) {
  const auto fraction = ParseNumber<double>(text);
  return fraction > 0.0 && fraction <= 1.0 ? fraction : std::nullopt;
}

template <typename T>
bool Store(std::optional<T> parsed, T& field) {
  if (parsed) field = *parsed;
  return parsed.has_value();
}

template <typename T>
bool Store(std::optional<T> parsed, std::optional<T>& field) {
  if (!parsed || (field && field != parsed)) return false;
  field = std::move(parsed);
  return true;
}

Setting ColumnList(std::vector<std::string_view> keys,
                   std::vector<std::string> TableOptions::* field) {
  return {std::move(keys), "column names, separated by commas", [field](auto text, Options& o) {
            std::vector<std::string>& columns = o.table.*field;
            if (columns.empty()) columns = SplitList(text);
            return columns == SplitList(text);
          }};
}

Setting Size(std::string_view key, int64_t Tuning::* field) {
  return {{key}, "a size from 1K to 1024G, such as 128M", [field](auto text, Options& o) {
            return Store(ParseBytes(text, 1024, kMiB * kMiB), o.tuning.*field);
          }};
}

Setting Flag(std::string_view key, std::optional<bool> Options::* field) {
  return {{key}, "true or false", [field](auto text, Options& o) {
            return Store(ParseBool(text), o.*field);
          }};
}

std::vector<Setting> Registry() {
  using arrow::Compression;
  return {
      ColumnList({"hoodie.datasource.write.recordkey.field"}, &TableOptions::key),
      ColumnList({"hoodie.datasource.write.partitionpath.field"}, &TableOptions::partition_by),
      ColumnList({"hoodie.table.ordering.fields", "hoodie.datasource.write.precombine.field"},
                 &TableOptions::ordering_by),
      {{"hoodie.datasource.write.table.type", "hoodie.table.type"},
       "MERGE_ON_READ or COPY_ON_WRITE",
       [](auto text, Options& o) {
         return Store(OneOf<TableType>(text, {{"merge_on_read", TableType::kMergeOnRead},
                                              {"copy_on_write", TableType::kCopyOnWrite}}),
                      o.table.table_type);
       }},
      {{"hoodie.write.table.version"},
       "6, 8 or 9",
       [](auto text, Options& o) { return Store(ParseNumber<int>(text), o.table.table_version); }},
      {{"hoodie.bucket.index.num.buckets"},
       "a number",
       [](auto text, Options& o) { return Store(ParseNumber<int>(text), o.table.buckets); }},
      {{"hoodie.table.name"},
       "a name",
       [](auto text, Options& o) {
         return !text.empty() && Store(std::optional<std::string>(text), o.table_name);
       }},
      {{"hoodie.write.record.merge.mode", "hoodie.record.merge.mode"},
       "EVENT_TIME_ORDERING or COMMIT_TIME_ORDERING",
       [](auto text, Options& o) {
         return Store(
             OneOf<bool>(text, {{"event_time_ordering", true}, {"commit_time_ordering", false}}),
             o.event_time_ordering);
       }},
      Flag("hoodie.datasource.write.hive_style_partitioning", &Options::hive_style_partitions),
      Flag("hoodie.datasource.write.partitionpath.urlencode", &Options::url_encode_partitions),
      Size("hoodie.parquet.max.file.size", &Tuning::target_file_bytes),
      Size("hoodie.parquet.block.size", &Tuning::row_group_bytes),
      Size("hoodie.logfile.data.block.max.size", &Tuning::log_block_bytes),
      Size("hoodie.logfile.max.size", &Tuning::log_file_bytes),
      {{"hoodie.memory.logfile.append.fraction"},
       "a number above 0 and up to 1, such as 0.6",
       [](auto text, Options& o) {
         return Store(ParseFraction(text), o.tuning.log_append_fraction);
       }},
      {{"hoodie.parquet.small.file.limit"},
       "a size such as 8M, or 0 to fill no files",
       [](auto text, Options& o) {
         return Store(ParseBytes(text, 0, kMiB * kMiB), o.tuning.small_file_bytes);
       }},
      {{"hoodie.plan.listing.parallelism"},
       "a number from 1 to 256",
       [](auto text, Options& o) {
         const auto number = ParseNumber<int>(text);
         return number >= 1 && number <= 256 && Store(number, o.tuning.listing_parallelism);
       }},
      {{"hoodie.parquet.compression.codec"},
       "snappy, zstd, gzip or uncompressed",
       [](auto text, Options& o) {
         return Store(OneOf<Compression::type>(text, {{"snappy", Compression::SNAPPY},
                                                      {"zstd", Compression::ZSTD},
                                                      {"gzip", Compression::GZIP},
                                                      {"uncompressed", Compression::UNCOMPRESSED}}),
                      o.tuning.codec);
       }},
  };
}

Status CheckRanges(const TableOptions& options) {
  const int version = options.table_version.value_or(8);
  if (version != 6 && version != 8 && version != 9) {
    return InvalidInput("table version ", version, " is not supported; choose 6, 8 or 9");
  }
  if (options.buckets && (*options.buckets < 1 || *options.buckets > kMaxBuckets)) {
    return InvalidInput("the number of buckets must be from 1 to ", kMaxBuckets);
  }
  if (options.threads < 0 || options.threads > kMaxThreads) {
    return InvalidInput("the number of threads must be from 1 to ", kMaxThreads);
  }
  return Status::OK();
}

}  // namespace

Result<Options> ParseOptions(const TableOptions& options) {
  Options parsed{.table = options};
  const std::vector<Setting> registry = Registry();
  for (const auto& [key, value] : options.settings) {
    const auto setting = std::ranges::find_if(registry, [&](const Setting& candidate) {
      return std::ranges::count(candidate.keys, key) > 0;
    });
    if (setting == registry.end()) {
      return InvalidInput("unknown option ", Quoted(key), "; docs/options.md lists the options");
    }
    if (!setting->apply(Trim(value), parsed)) {
      return InvalidInput("option ", key, " cannot be ", Quoted(value), "; give ",
                          setting->expected, ", in agreement with the other options");
    }
  }
  ARROW_RETURN_NOT_OK(CheckRanges(parsed.table));
  return parsed;
}

}  // namespace weir
