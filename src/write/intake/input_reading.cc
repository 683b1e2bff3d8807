#include "write/intake/input_reading.h"

#include <arrow/record_batch.h>

#include "base/mutex.h"
#include "base/text.h"
#include "columns/row_codec.h"
#include "input/bad_rows.h"
#include "write/intake/conform.h"
#include "write/intake/schema_change.h"
#include "write/new_table.h"

namespace weir::write {
namespace {

input::InputExpectation ExpectationOf(const txn::Job& job, const InputReading& reading) {
  const TableOptions& asked = job.options().table;
  input::InputExpectation expected = ExpectFirstInput(asked);
  if (const scan::Snapshot* table = reading.known) {
    expected = ExpectInput(table->config, *table->schema.data, reading.rules.operation);
    if (table->schema.data->num_fields() == 0) expected.columns = nullptr;
    expected.guessed_paths = GuessedPathsIn(*table);
    expected.replaces_all_rows = reading.rules.operation == Operation::kOverwriteTable;
  }
  expected.note_declared = reading.note_declared;
  if (expected.is_for_sql()) expected.identity_paths.clear();
  expected.bad_rows = reading.rules.bad_rows;
  expected.storage_options = asked.storage_options;
  return expected;
}

Result<SortedInput> ReadThrough(const Context& context, input::RowSource& source,
                                const InputReading& reading,
                                const input::InputExpectation& expected, int workers) {
  BatchFeed feed(source, *context.work, expected);
  if (reading.progress) {
    feed.OnProgress([&](int64_t rows) {
      const auto [done, all] = source.progress();
      reading.progress({.input_rows = rows, .input_bytes = all, .input_bytes_done = done});
    });
  }
  ARROW_ASSIGN_OR_RAISE(std::optional<InputBatch> first, feed.Next());
  SortedInput input;
  if (first) {
    ARROW_ASSIGN_OR_RAISE(scan::Snapshot table,
                          At(first->file, reading.table_for(*first->rows->schema())));
    if (expected.replaces_all_rows) {
      ARROW_ASSIGN_OR_RAISE(
          table.schema.data,
          At(first->file, RetypeForBatch(table.schema.data, *first->rows, first->origins != nullptr,
                                         expected, context.pool())));
    }
    ARROW_ASSIGN_OR_RAISE(
        input, TakeInput(context, table, reading.rules, std::move(*first), feed, workers));
  }
  ARROW_RETURN_NOT_OK(source.Finish());
  if (input.columns != nullptr && !expected.is_for_sql())
    input.untyped = feed.findings().Report(*input.columns);
  return input;
}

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
                      "the later. A new table can have a key that tells them apart (",
                      Option("key"), "), or a ", "column that says which wins (",
                      Option("ordering_by"), ")");
}

}  // namespace

Result<SortedInput> ReadAllInput(const txn::Job& job, input::RowSource& source,
                                 const InputReading& reading) {
  const Context& context = job.context();
  input::InputExpectation expected = ExpectationOf(job, reading);
  Mutex mutex;  // Guards `absent`.
  std::set<std::string> absent;
  expected.note_absent = [&](const std::string& name) {
    const MutexLock lock(mutex);
    absent.insert(name);
  };
  if (reading.progress) {
    expected.note_progress = [&] {
      const auto [done, all] = source.progress();
      reading.progress({.input_bytes = all, .input_bytes_done = done});
    };
  }
  ARROW_ASSIGN_OR_RAISE(const Lease lease, context.work->Admit(context.executor->threads()));
  ARROW_RETURN_NOT_OK(source.Start(context, expected));
  while (true) {
    Result<SortedInput> input = ReadThrough(context, source, reading, expected, lease.tasks());
    if (input.ok()) input->absent.merge(absent);
    if (!Is(ErrorKind::kInvalidInput, input.status())) return input;
    ARROW_ASSIGN_OR_RAISE(const bool starts_over, source.StartOver());
    if (!starts_over) return input;
    if (expected.bad_rows != nullptr) expected.bad_rows->Discard();
    absent.clear();
  }
}

Status CheckRepeatedKeys(const Context& context, const scan::Snapshot& snapshot,
                         const WriteRequest& request, const SortedInput& input) {
  const bool is_strict = !request.repeated_key_remedy.empty();
  if (input.rows < 2 || !input.may_repeat_keys || request.is_refresh ||
      request.operation == Operation::kDelete ||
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
