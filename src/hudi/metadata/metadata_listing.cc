#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include <ranges>
#include <set>

#include "codec/hfile/reader.h"
#include "hudi/log/delete_block.h"
#include "hudi/log/log_block.h"
#include "hudi/metadata/metadata_table.h"
#include "storage/positional_file.h"

namespace weir::hudi {
namespace {

using MetadataBytes = std::shared_ptr<arrow::io::RandomAccessFile>;

// A base file, or a block of a log: records, or else keys whose records are deleted.
struct ListingSource {
  std::string description;
  std::string instant;
  std::optional<hfile::Reader> records;
  std::shared_ptr<const ListingCodec> codec;
  std::optional<hfile::Reader::Cell> cell;  // The next.
  std::set<std::string> deleted;

  Status Advance() { return records ? At(description, records->Next()).Value(&cell) : Status(); }
};

// A log is small, and one that is in memory keeps no file open.
Result<MetadataBytes> FetchMetadataLog(const Context& context, const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(const auto file, context.storage->Open(path));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file->GetSize());
  ARROW_ASSIGN_OR_RAISE(auto bytes, file->ReadAt(0, size));
  return std::make_shared<arrow::io::BufferReader>(std::move(bytes));
}

class ListingMerger {
 public:
  explicit ListingMerger(const MetadataTable& table) : table_(table), context_(table.context) {}

  Status Open(const MetadataSlice& slice) {
    Storage& storage = *context_.storage;
    if (slice.base) {
      ARROW_ASSIGN_OR_RAISE(const auto file, storage.Open(slice.base->path));
      ListingSource& base = sources_.emplace_back(storage.Describe(slice.base->path));
      ARROW_RETURN_NOT_OK(At(base.description, OpenRecords(file, "", base)));
    }
    std::vector<MetadataBytes> logs(slice.logs.size());
    ARROW_RETURN_NOT_OK(context_.fetcher->ParallelFor(
        logs.size(), storage.is_object_store() ? context_.fetcher->threads() : 1,
        [&](size_t i) { return FetchMetadataLog(context_, slice.logs[i].path).Value(&logs[i]); }));
    for (size_t i = 0; i < logs.size(); ++i) {
      const std::string description = storage.Describe(slice.logs[i].path);
      ARROW_RETURN_NOT_OK(At(description, AddLog(description, slice.logs[i], logs[i])));
    }
    for (ListingSource& source : sources_) ARROW_RETURN_NOT_OK(source.Advance());
    return Status::OK();
  }

  Status Run(const ListingVisitor& visit) {
    while (const std::optional<std::string> key = NextKey()) {
      Listing listing;
      Reservation memory(*context_.budget);
      for (ListingSource& source : sources_) {
        if (source.deleted.contains(*key)) listing.clear();
        while (source.cell && source.cell->key == *key) {
          ARROW_RETURN_NOT_OK(
              At(source.description, Apply(*source.codec, source.cell->value, listing, memory)));
          ARROW_RETURN_NOT_OK(source.Advance());
        }
      }
      ARROW_RETURN_NOT_OK(visit(*key, listing));
    }
    return Status::OK();
  }

 private:
  Status OpenRecords(MetadataBytes file, std::string schema, ListingSource& source) {
    ARROW_ASSIGN_OR_RAISE(hfile::Reader records,
                          hfile::Reader::Open(std::move(file), context_.pool()));
    if (schema.empty()) schema = records.schema();
    if (codec_ == nullptr || codec_->schema_text() != schema) {
      ARROW_ASSIGN_OR_RAISE(ListingCodec codec, ListingCodec::Make(std::move(schema)));
      codec_ = std::make_shared<const ListingCodec>(std::move(codec));
    }
    source.codec = codec_;
    source.records = std::move(records);
    return Status::OK();
  }

  Status ReadDeletedKeys(const MetadataBytes& log, const LogBlock& block,
                         ListingSource& source) const {
    constexpr int64_t kChunkRows = 1024;
    ARROW_ASSIGN_OR_RAISE(const auto deletes,
                          ReadDeleteBlock(log, block, {}, kChunkRows, context_.pool()));
    return ForEachChunk(*deletes, [&](const Chunk& versions) {
      const Strings keys(*versions[kKeyColumn]);
      for (int64_t row = 0; row < RowCount(versions); ++row) source.deleted.emplace(keys[row]);
      return Status::OK();
    });
  }

  Status AddLog(const std::string& description, const MetadataFile& file,
                const MetadataBytes& log) {
    ARROW_ASSIGN_OR_RAISE(const LogFileIndex index, IndexLogFile(*log));
    // Only on version 6 may a log be that of a write which failed.
    if (table_.config.version > 6 && (index.first_damage || index.blocks.empty()) &&
        table_.Counts(file.name.instant)) {
      return Corrupt("it is damaged at byte ", index.first_damage.value_or(0));
    }
    for (const LogBlock& block : index.blocks) {
      ListingSource source{description, block.Header(LogHeaderKey::kInstant)};
      if (const std::string undone = BlockFilter::UndoneBy(block); !undone.empty()) {
        std::erase_if(sources_,
                      [&](const ListingSource& earlier) { return earlier.instant == undone; });
      }
      ARROW_ASSIGN_OR_RAISE(const bool counts, sieve_.Admits(block, table_.Counts(source.instant)));
      if (!counts) continue;
      if (block.type == LogBlockType::kDelete) {
        ARROW_RETURN_NOT_OK(ReadDeletedKeys(log, block, source));
      } else if (block.type == LogBlockType::kHFile) {
        ARROW_ASSIGN_OR_RAISE(std::string schema, ReadSchemaText(*log, block));
        ARROW_RETURN_NOT_OK(OpenRecords(FileRange(log, block.content_offset, block.content_size),
                                        std::move(schema), source));
      } else {
        return Unsupported("log blocks of type ", static_cast<int>(block.type),
                           " are not supported");
      }
      sources_.push_back(std::move(source));
    }
    return Status::OK();
  }

  std::optional<std::string> NextKey() const {
    std::optional<std::string_view> least;
    for (const ListingSource& source : sources_) {
      if (source.cell && (!least || source.cell->key < *least)) least = source.cell->key;
    }
    return std::optional<std::string>(least);
  }

  static Status Apply(const ListingCodec& codec, std::string_view record, Listing& listing,
                      Reservation& memory) {
    return Guarded([&] {
      return codec.Decode(record, [&](std::string_view name, int64_t size) {
        if (size == kRemoved) {
          listing.erase(std::string(name));
          return;
        }
        const int64_t needed = (std::ssize(listing) + 1) * kListedNameBytes;
        if (needed > memory.bytes()) OrThrow(memory.Resize(needed + (needed / 8)));
        // A log grows.
        int64_t& known = listing[std::string(name)];
        known = std::max(known, size);
      });
    });
  }

  const MetadataTable& table_;
  const Context& context_;
  std::vector<ListingSource> sources_;  // Oldest first.
  BlockFilter sieve_;
  std::shared_ptr<const ListingCodec> codec_;
};

}  // namespace

Status ForEachListing(const MetadataTable& table, const MetadataSlice& slice,
                      const ListingVisitor& visit) {
  ListingMerger merger(table);
  ARROW_RETURN_NOT_OK(merger.Open(slice));
  return merger.Run(visit);
}

Result<ListingCodec> CodecOf(const MetadataTable& table, const MetadataSlice& slice) {
  Storage& storage = *table.context.storage;
  for (const MetadataFile& file : slice.logs | std::views::reverse) {
    ARROW_ASSIGN_OR_RAISE(const auto log, storage.Open(file.path));
    ARROW_ASSIGN_OR_RAISE(const LogFileIndex index, IndexLogFile(*log));
    for (const LogBlock& block : index.blocks) {
      if (block.type != LogBlockType::kHFile) continue;
      ARROW_ASSIGN_OR_RAISE(std::string schema, ReadSchemaText(*log, block));
      return At(storage.Describe(file.path), ListingCodec::Make(std::move(schema)));
    }
  }
  if (!slice.base) return Corrupt(storage.Describe(kFilesPartition), " has no records");
  const std::string description = storage.Describe(slice.base->path);
  ARROW_ASSIGN_OR_RAISE(auto base, storage.Open(slice.base->path));
  ARROW_ASSIGN_OR_RAISE(
      const hfile::Reader records,
      At(description, hfile::Reader::Open(std::move(base), table.context.pool())));
  return At(description, ListingCodec::Make(records.schema()));
}

}  // namespace weir::hudi
