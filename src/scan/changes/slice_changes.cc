#include "scan/changes/slice_changes.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include <array>

#include "hudi/key_cursor.h"
#include "scan/slice/base_file.h"
#include "scan/slice/log_merge.h"
#include "scan/slice/slice_reader.h"
#include "spine/spine.h"

namespace weir::scan {
namespace {

using Stream = std::unique_ptr<ChunkStream>;
using Blocks = std::vector<LocatedBlock>;

// A set of keys in fixed memory, which may hold some that were never added.
class KeySieve {
 public:
  explicit KeySieve(const Context& context)
      : context_(context),
        bits_(MakePoolVector<uint8_t>(context.pool(), context.sizes().chunk / 2 + 1)) {}

  void Add(std::string_view key) { arrow::bit_util::SetBit(bits_.data(), BitOf(key)); }

  Result<Chunk> Keep(const Chunk& versions) const {
    const Strings keys(*versions[hudi::kKeyColumn]);
    Picks picks(context_.pool());
    for (int64_t row = 0; row < RowCount(versions); ++row) {
      if (arrow::bit_util::GetBit(bits_.data(), BitOf(keys[row]))) picks.Add(0, row);
    }
    if (picks.rows() == 0) return Chunk{versions[0]->Slice(0, 0)};
    return Gather(std::array{&versions}, picks, *context_.executor, context_.pool());
  }

 private:
  int64_t BitOf(std::string_view key) const {
    return static_cast<int64_t>(std::hash<std::string_view>()(key) % (8 * bits_.size()));
  }

  const Context& context_;
  PoolVector<uint8_t> bits_;
};

// Those of the versions whose keys are in the first column of `keys`. Both are sorted.
Stream OnlyKeys(const Context& context, Stream versions, Stream keys) {
  return MapChunks(std::move(versions),
                   [&context, wanted = std::make_shared<hudi::KeyCursor>(std::move(keys))](
                       const Chunk& chunk) -> Result<Chunk> {
                     const Strings own(*chunk[hudi::kKeyColumn]);
                     Picks picks(context.pool());
                     for (int64_t row = 0; row < RowCount(chunk); ++row) {
                       ARROW_ASSIGN_OR_RAISE(const bool is_wanted, wanted->Has(own[row]));
                       if (is_wanted) picks.Add(0, row);
                     }
                     if (picks.rows() == 0) return Chunk{chunk[0]->Slice(0, 0)};
                     return Gather(std::array{&chunk}, picks, *context.executor, context.pool());
                   });
}

bool HasOlderRecords(const LocatedBlock& located) {
  const auto name = hudi::DataFileName::Parse(NameOf(located.path));
  return name && name->log_tier() > 0;
}

class ChangeReader {
 public:
  ChangeReader(const Context& context, const GroupStep& step, const Selection& query)
      : context_(context),
        step_(step),
        query_(query),
        snapshot_(step.after.snapshot),
        rule_(snapshot_.merge_rule()) {}

  Result<Stream> Read() {
    const std::optional<FileSlice>& before = step_.before.slice;
    const std::optional<FileSlice>& after = step_.after.slice;
    const auto base_of = [](const std::optional<FileSlice>& slice) {
      return slice && slice->base ? slice->base->name.ToString() : "";
    };
    const bool only_appends = before && after && base_of(before) == base_of(after);
    ARROW_RETURN_NOT_OK(FindBlocks(only_appends));
    ARROW_RETURN_NOT_OK(Project());
    Result<Stream> changes = Stream(new EmptyStream());
    if (only_appends && after) {
      changes = DiffTouchedKeys(*after);
    } else if (before && after) {
      changes = DiffWhole(*before, *after);
    } else if (after) {
      changes = Label(*after, new_blocks_, "insert");
    } else if (before) {
      changes = Label(*before, old_blocks_, "delete");
    }
    ARROW_RETURN_NOT_OK(changes);
    return MakeStream([kept = projection_, rows = std::move(*changes)] { return rows->Next(); });
  }

 private:
  Status FindBlocks(bool only_appends) {
    if (const auto& slice = step_.after.slice; only_appends && slice && step_.history != nullptr) {
      ARROW_ASSIGN_OR_RAISE(
          auto split,
          step_.history->Between(context_, *slice, step_.before.snapshot, step_.after.snapshot));
      if (split) {
        blocks_in_history_ = split->earlier;
        new_blocks_ = std::move(split->own);
        return Status::OK();
      }
    }
    ARROW_ASSIGN_OR_RAISE(new_blocks_, BlocksOf(step_.after));
    const auto hides_older = [&](const LocatedBlock& located) {
      return IsOwn(located) && HasOlderRecords(located);
    };
    if (!only_appends || std::ranges::any_of(new_blocks_, hides_older))
      return BlocksOf(step_.before).Value(&old_blocks_);
    std::ranges::remove_copy_if(new_blocks_, std::back_inserter(old_blocks_),
                                [&](const LocatedBlock& located) { return IsOwn(located); });
    return Status::OK();
  }

  // What the history has of these keys. Blocks that it had no room for join those that are read.
  Result<std::optional<Chunk>> TakeFromHistory(const spine::Spine& keys) {
    if (blocks_in_history_ == 0) return std::nullopt;
    size_t known = blocks_in_history_;
    ARROW_ASSIGN_OR_RAISE(auto winners,
                          step_.history->Winners(context_, *projection_, keys, known));
    const auto rest = step_.history->blocks().subspan(known, blocks_in_history_ - known);
    for (Blocks* blocks : {&old_blocks_, &new_blocks_})
      blocks->insert(blocks->begin(), rest.begin(), rest.end());
    return winners;
  }

  Result<Blocks> BlocksOf(const GroupStep::State& state) const {
    return state.slice ? LiveBlocks(context_, state.snapshot, *state.slice) : Blocks();
  }

  bool IsOwn(const LocatedBlock& located) const {
    return step_.instants.contains(located.block.Header(hudi::LogHeaderKey::kInstant));
  }

  // A row that is carried over keeps its sequence number. Without that, or where a late partial
  // update can change a row under its old number, the values themselves must be compared.
  Status Project() {
    std::vector<std::string> identity = {schema::kSequenceColumn, schema::kCommitTimeColumn};
    if (!snapshot_.config.has_meta_columns ||
        std::ranges::any_of(new_blocks_, &LocatedBlock::is_partial)) {
      std::ranges::copy(snapshot_.schema.data->field_names(), std::back_inserter(identity));
    }
    std::vector<std::string> payload = query_.columns();
    for (size_t i = 0; i < payload.size(); ++i)
      layout_.output.push_back(rule_.first_payload_column() + i);
    if (!step_.before.slice || !step_.after.slice) identity.resize(payload.empty() ? 1 : 0);
    for (const std::string& name : identity) {
      const size_t index = std::ranges::find(payload, name) - payload.begin();
      if (index == payload.size()) payload.push_back(name);
      layout_.identity.push_back(rule_.first_payload_column() + index);
    }
    ARROW_ASSIGN_OR_RAISE(Projection projection, Projection::Make(snapshot_, payload));
    ARROW_ASSIGN_OR_RAISE(projection, projection.InPartition(snapshot_.config, step_.partition));
    projection_ = std::make_shared<const Projection>(std::move(projection));
    return Status::OK();
  }

  Result<Stream> ReadWhole(const FileSlice& slice, const Blocks& blocks,
                           hudi::VersionMerger::Output output) const {
    ARROW_ASSIGN_OR_RAISE(const std::optional<BaseFile> file, OpenBase(context_, slice, query_));
    if (file && blocks.empty() && output == hudi::VersionMerger::Output::kPayload) {
      return file->ReadPayload(*projection_);
    }
    const auto open_base = [&] {
      return file ? file->ReadSorted(*projection_, context_.sizes().chunk)
                  : Stream(new EmptyStream());
    };
    return MergeLogs(context_, rule_, *projection_,
                     {.blocks = blocks, .open_base = open_base, .output = output});
  }

  // All rows of a group that is new, or has been replaced.
  Result<Stream> Label(const FileSlice& slice, const Blocks& blocks, const char* kind) const {
    ARROW_ASSIGN_OR_RAISE(Stream rows,
                          ReadWhole(slice, blocks, hudi::VersionMerger::Output::kPayload));
    return MapChunks(std::move(rows),
                     [kind, columns = layout_.output.size(),
                      pool = context_.pool()](Chunk chunk) -> Result<Chunk> {
                       ARROW_ASSIGN_OR_RAISE(const auto kinds,
                                             arrow::MakeArrayFromScalar(arrow::StringScalar(kind),
                                                                        RowCount(chunk), pool));
                       chunk.resize(columns);
                       chunk.insert(chunk.begin(), kinds->data());
                       return chunk;
                     });
  }

  Result<Stream> DiffWhole(const FileSlice& before, const FileSlice& after) const {
    ARROW_ASSIGN_OR_RAISE(Stream old_rows,
                          ReadWhole(before, old_blocks_, hudi::VersionMerger::Output::kVersions));
    ARROW_ASSIGN_OR_RAISE(Stream new_rows,
                          ReadWhole(after, new_blocks_, hudi::VersionMerger::Output::kVersions));
    return DiffRows(context_, std::move(old_rows), std::move(new_rows), layout_);
  }

  // Only the keys in the writes' own blocks can have changed.
  Result<Stream> DiffTouchedKeys(const FileSlice& slice) {
    KeySieve sieve(context_);
    spine::Spine touched(/*supersedes=*/nullptr, context_.work);
    int64_t arrival = 0;
    ARROW_RETURN_NOT_OK(ForEachChunkOfTouchedKeys([&](const ColumnPtr& column) {
      const Strings keys(*column);
      for (int64_t row = 0; row < column->length; ++row) sieve.Add(keys[row]);
      return touched.InsertWhole({column}, arrival++);
    }));
    ARROW_RETURN_NOT_OK(touched.Seal());
    const auto narrow = [&](BaseFile& file) {
      return file.NarrowToKeys(*touched.Scan(0, context_.sizes().chunk));
    };

    const auto keep = [&](const Chunk& versions) { return sieve.Keep(versions); };
    spine::Spine base_rows(/*supersedes=*/nullptr, context_.work);
    ARROW_ASSIGN_OR_RAISE(std::optional<BaseFile> file, OpenBase(context_, slice, query_));
    if (file) {
      ARROW_RETURN_NOT_OK(narrow(*file));
      ARROW_ASSIGN_OR_RAISE(Stream all, file->ReadAllVersions(*projection_, context_.sizes().run));
      ARROW_RETURN_NOT_OK(base_rows.InsertAll(*MapChunks(std::move(all), keep)));
    }
    ARROW_ASSIGN_OR_RAISE(const std::optional<Chunk> earlier, TakeFromHistory(touched));
    const auto read = [&](const Blocks& blocks) -> Result<Stream> {
      ARROW_ASSIGN_OR_RAISE(
          Stream rows,
          MergeLogs(context_, rule_, *projection_,
                    {.earlier = earlier,
                     .blocks = blocks,
                     .narrow = narrow,
                     .screen = keep,
                     .open_base = [&] { return base_rows.Scan(0, context_.sizes().chunk); },
                     .output = hudi::VersionMerger::Output::kVersions}));
      return OnlyKeys(context_, std::move(rows), touched.Scan(0, context_.sizes().chunk));
    };
    ARROW_ASSIGN_OR_RAISE(Stream old_rows, read(old_blocks_));
    ARROW_ASSIGN_OR_RAISE(Stream new_rows, read(new_blocks_));
    return DiffRows(context_, std::move(old_rows), std::move(new_rows), layout_);
  }

  Status ForEachChunkOfTouchedKeys(const std::function<Status(const ColumnPtr&)>& visit) const {
    for (const LocatedBlock& located : new_blocks_) {
      if (!IsOwn(located)) continue;
      const bool has_older = HasOlderRecords(located);
      std::vector<std::string> payload;
      if (has_older) payload.emplace_back(schema::kCommitTimeColumn);
      ARROW_ASSIGN_OR_RAISE(Projection narrow, Projection::Make(snapshot_, payload));
      ARROW_ASSIGN_OR_RAISE(narrow, narrow.InPartition(snapshot_.config, step_.partition));
      auto versions = ReadBlocks(context_, {&located, 1}, narrow, context_.sizes().chunk);
      if (has_older)
        versions =
            MapChunks(std::move(versions), [this](const Chunk& all) { return OwnKeys(all); });
      ARROW_RETURN_NOT_OK(ForEachChunk(
          *versions, [&](const Chunk& chunk) { return visit(chunk[hudi::kKeyColumn]); }));
    }
    return Status::OK();
  }

  // The versions end with their commit times. A delete has none, and so may be the writes' own.
  Result<Chunk> OwnKeys(const Chunk& versions) const {
    const Strings times(*versions.back());
    Picks own(context_.pool());
    for (int64_t row = 0; row < RowCount(versions); ++row) {
      if (versions.back()->IsNull(row) || step_.instants.contains(std::string(times[row])))
        own.Add(0, row);
    }
    const Chunk keys = {versions[hudi::kKeyColumn]};
    if (own.rows() == 0) return Chunk{keys[0]->Slice(0, 0)};
    return Gather(std::array{&keys}, own, *context_.executor, context_.pool());
  }

  const Context& context_;
  const GroupStep& step_;
  const Selection& query_;
  const Snapshot& snapshot_;
  hudi::MergeRule rule_;
  size_t blocks_in_history_ = 0;  // Those come before the old blocks and the new.
  Blocks old_blocks_;
  Blocks new_blocks_;
  std::shared_ptr<const Projection> projection_;
  DiffLayout layout_;
};

}  // namespace

Result<std::unique_ptr<ChunkStream>> ReadSliceChanges(const Context& context, const GroupStep& step,
                                                      const Selection& query) {
  return ChangeReader(context, step, query).Read();
}

}  // namespace weir::scan
