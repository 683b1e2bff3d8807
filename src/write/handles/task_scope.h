#pragma once

#include "config/options.h"
#include "hudi/version_merger.h"
#include "txn/transaction.h"

namespace weir::write {

// What one task has written.
struct TaskOutput {
  std::vector<hudi::WriteStat> stats;
  hudi::ChangeCounts counts;
  bool filled_log_block = false;  // A log block has reached its cap.
};

// What the handles of one task share. A task runs on one thread at a time.
struct TaskScope {
  const Context& context;
  const scan::Snapshot& snapshot;
  const Tuning& tuning;
  txn::InstantWriter& transaction;
  size_t number;
  // A service leaves these three unset.
  int64_t log_block_cap = 0;
  std::shared_ptr<arrow::Schema> input_columns;
  std::span<const std::string> update_columns;

  bool is_crowded = false;  // As in WriteTask.
  int64_t rows_stamped = 0;
  TaskOutput output;

  // Small against a file, since a file can end only between chunks.
  int64_t ChunkBytes() const {
    return std::min(context.sizes().chunk, tuning.target_file_bytes / 16);
  }
  std::string WriteToken() const { return Concat(number, "-0-", transaction.run()); }

  void Record(hudi::WriteStat stat, const hudi::ChangeCounts& counts) {
    stat.inserts = counts.inserts;
    stat.updates = counts.updates;
    stat.deletes = counts.deletes;
    output.stats.push_back(std::move(stat));
    output.counts += counts;
  }
};

}  // namespace weir::write
