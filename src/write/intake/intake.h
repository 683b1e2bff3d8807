#pragma once

#include <map>

#include "hudi/keys/partition_path.h"
#include "scan/snapshot.h"
#include "spine/spine.h"
#include "write/intake/batch_feed.h"
#include "write/operation.h"

namespace weir::write {

// Where input rows are bound for.
struct Destination {
  std::string partition;  // A pattern, if the input of a delete does not give all of it.
  std::optional<int> bucket;

  auto operator<=>(const Destination&) const = default;
};

// A delete without an ordering value always takes effect, even if a later row of the input
// supersedes it. So such rows are also kept in a shard of their own, beside their destination's.
constexpr uint32_t UnorderedDeletesOf(uint32_t shard) { return shard | 1U << 31; }

struct InputShard {
  uint32_t shard = 0;
  bool has_deletes = false;
  bool has_unordered_deletes = false;
};

// Versions that are edits say what happens to their keys, and no merge rule judges them.
enum class Edits : uint8_t {
  kNone,
  kByKey,
  // A last column has the sequence number of the stored row, which tells the copies of a key apart.
  kByCopy,
};

// The checked input as versions, whose payload is the data columns, or nothing for a delete.
struct SortedInput {
  std::shared_ptr<spine::Spine> spine;
  std::map<Destination, InputShard> shards;
  int64_t rows = 0;
  bool may_repeat_keys = true;  // Within a shard.
  Edits edits = Edits::kNone;
  // The edits undo writes. A delete in a log would leave the undone row's ordering value behind,
  // and Hudi would hold that against the row's correction.
  bool is_undo = false;
  // The table's data columns, with what the input has added to them.
  std::shared_ptr<arrow::Schema> columns;
  std::set<std::string> absent;   // The paths that some of the input lacks.
  std::set<std::string> untyped;  // Paths that are left out for want of a type.
  // The deletes that have ordering values, by shard, and perhaps other deletes too. Null if there
  // are none.
  std::shared_ptr<spine::Spine> ordered_deletes;
  // No row, deletes aside, has ordering values that are encoded as less. Empty if none has any.
  std::optional<std::string> oldest;

  int64_t bytes() const {
    int64_t sum = 0;
    for (const auto& [destination, shard] : shards) sum += spine->CountBytes(shard.shard);
    return sum;
  }

  // The partitions of all destinations. For a delete, some may be patterns.
  std::set<std::string> Partitions() const {
    std::set<std::string> partitions;
    for (const auto& [destination, shard] : shards) partitions.insert(destination.partition);
    return partitions;
  }
};

struct IntakeRules {
  Operation operation;
  // The input may lack ordering values, and columns that cannot be null.
  bool is_partial = false;
  input::BadRows* bad_rows = nullptr;
  // If given, it changes each batch first, and may refuse a row by a RowError. Thread-safe.
  std::function<Result<std::shared_ptr<arrow::RecordBatch>>(const InputBatch&)> prepare;
};

// Reads all of the input, with `workers` threads, starting with a batch that the caller has taken
// from the feed. Every check on the rows is made here, so bad input fails before anything is
// written. Rows that can move between partitions all get the same, empty destination.
Result<SortedInput> TakeInput(const Context& context, const scan::Snapshot& snapshot,
                              const IntakeRules& rules, InputBatch first, BatchFeed& feed,
                              int workers);

// Gets the partitions and the keys of a batch's rows.
using RowSurvey = std::function<void(const hudi::RowPartitions&, const Strings& keys)>;

// Checks the input as TakeInput does, in order and on this thread, but keeps none of it. Returns
// the columns that it needs.
Result<std::shared_ptr<arrow::Schema>> SurveyInput(const Context& context,
                                                   const scan::Snapshot& snapshot,
                                                   const IntakeRules& rules, BatchFeed& feed,
                                                   const RowSurvey& survey);

}  // namespace weir::write
