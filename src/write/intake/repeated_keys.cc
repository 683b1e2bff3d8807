#include "base/text.h"
#include "columns/row_codec.h"
#include "write/intake/input_reading.h"

namespace weir::write {
namespace {

// Follows the versions of one shard, in the order of key and arrival.
class TieFinder {
 public:
  // Without `trusts_ordering`, any two rows of a key tie.
  TieFinder(hudi::MergeRule rule, bool trusts_ordering)
      : rule_(rule), trusts_ordering_(trusts_ordering) {}

  // The first key whose winner has tied with a different row.
  Result<std::optional<std::string>> Find(ChunkStream& versions) {
    while (true) {
      ARROW_RETURN_NOT_OK(CheckNotStopped());
      ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> next, versions.Next());
      if (!next) return has_tie_ ? std::optional<std::string>(winner_.key()) : std::nullopt;
      const auto payload = next->begin() + static_cast<int64_t>(rule_.first_payload_column());
      const auto rows = std::make_shared<const Rows>(*next, RowEncoder({payload, next->end()}));
      for (Row row{rows, 0}; row.number < RowCount(*next); ++row.number) {
        if (winner_.rows != nullptr && winner_.key() == row.key()) {
          Meet(row);
        } else if (has_tie_) {
          return std::string(winner_.key());
        } else {
          winner_ = row;
        }
      }
    }
  }

 private:
  struct Rows {
    Chunk versions;
    RowEncoder payload;
  };
  struct Row {
    std::shared_ptr<const Rows> rows;
    int64_t number = 0;

    std::string_view key() const { return Strings(*rows->versions[hudi::kKeyColumn])[number]; }
    bool deletes() const { return hudi::IsDelete(hudi::OpsOf(rows->versions)[number]); }
    std::string values() const {
      std::string bytes;
      rows->payload.Append(number, bytes);
      return bytes;
    }
  };

  bool Supersedes(const Row& later, const Row& earlier) const {
    return !trusts_ordering_ ||
           rule_(later.rows->versions, later.number, earlier.rows->versions, earlier.number);
  }

  void Meet(const Row& row) {
    if (!Supersedes(row, winner_)) return;
    const bool ties = !row.deletes() && !winner_.deletes() && Supersedes(winner_, row);
    has_tie_ = ties && (has_tie_ || row.values() != winner_.values());
    winner_ = row;
  }

  hudi::MergeRule rule_;
  bool trusts_ordering_;
  Row winner_;
  bool has_tie_ = false;
};

Status RefuseTie(const hudi::TableConfig& config, const WriteRequest& request,
                 const std::string& partition, const std::string& key) {
  const std::string what = Concat("the input has different rows with the key ", Quoted(key),
                                  partition.empty() ? "" : " in " + partition);
  if (!request.repeated_key_remedy.empty())
    return InvalidInput(what, "; ", request.repeated_key_remedy);
  if (!config.ordering.empty()) {
    return InvalidInput(what, " and the same ", Join(config.ordering, ", "),
                        ", and the table can hold only one; drop the other, or upsert to keep the ",
                        "later");
  }
  return InvalidInput(what, ", and the table can hold only one; drop the other, or upsert to keep ",
                      "the later. A new table can have a key that tells them apart (--key), or a ",
                      "column that says which wins (--ordering-by)");
}

}  // namespace

Status CheckRepeatedKeys(const Context& context, const scan::Snapshot& snapshot,
                         const WriteRequest& request, const SortedInput& input) {
  const bool is_strict = !request.repeated_key_remedy.empty();
  if (input.rows < 2 || request.is_refresh || request.operation == Operation::kDelete ||
      (request.operation == Operation::kUpsert && !is_strict)) {
    return Status::OK();
  }
  std::vector<std::pair<const std::string*, uint32_t>> shards;
  for (const auto& [destination, bound] : input.shards) {
    if (input.spine->CountRows(bound.shard) > 1)
      shards.emplace_back(&destination.partition, bound.shard);
  }
  if (shards.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const Lease lease, context.work->Admit(shards.size()));
  return context.executor->ParallelFor(shards.size(), lease.tasks(), [&](size_t i) {
    const auto& [partition, shard] = shards[i];
    ARROW_ASSIGN_OR_RAISE(const bool repeats, input.spine->RepeatsKey(shard));
    if (!repeats) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const std::optional<std::string> key,
                          TieFinder(snapshot.merge_rule(), /*trusts_ordering=*/!is_strict)
                              .Find(*input.spine->ScanAll(shard, context.sizes().chunk)));
    return key ? RefuseTie(snapshot.config, request, *partition, *key) : Status::OK();
  });
}

}  // namespace weir::write
