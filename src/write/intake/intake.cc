#include "write/intake/intake.h"

#include <arrow/record_batch.h>

#include <ranges>
#include <unordered_map>

#include "base/mutex.h"
#include "base/text.h"
#include "columns/chunk.h"
#include "hudi/keys/automatic_keys.h"
#include "hudi/keys/record_key.h"
#include "write/commit_size.h"
#include "write/intake/conform.h"
#include "write/intake/delete_notes.h"
#include "write/intake/repeat_filter.h"
#include "write/intake/row_checks.h"
#include "write/intake/schema_change.h"

namespace weir::write {
namespace {

class Intake {
 public:
  Intake(const Context& context, const scan::Snapshot& snapshot, const IntakeRules& rules)
      : context_(context),
        config_(snapshot.config),
        rule_(snapshot.merge_rule()),
        operation_(rules.operation),
        is_partial_(rules.is_partial),
        bad_rows_(rules.bad_rows),
        prepare_(rules.prepare),
        pool_(context.pool()),
        delete_notes_(context, snapshot, rules.operation),
        destinations_(*context.budget, config_) {
    AddLayout(snapshot.schema.data);
    if (config_.key.empty()) {
      automatic_keys_.emplace(context);
      result_.may_repeat_keys = false;
    } else if (operation_ != Operation::kUpsert && operation_ != Operation::kDelete) {
      repeats_ = std::make_shared<RepeatFilter>(context.work);
    }
  }

  // Thread-safe.
  Status Add(const InputBatch& batch, const RowSurvey& instead = nullptr) {
    Status status = Guarded([&] { return Insert(batch, instead); });
    if (bad_rows_ != nullptr && FailedRow(status)) {
      status = Guarded([&] {
        const RowSurvey only_check = [](const hudi::RowPartitions&, const Strings&) {};
        const auto check = [&](const InputBatch& part) { return Insert(part, only_check); };
        ARROW_ASSIGN_OR_RAISE(const InputBatch good,
                              WithoutBadRows(context_, batch, check, *bad_rows_));
        return good.rows->num_rows() > 0 ? Insert(good, instead) : Status::OK();
      });
    }
    const std::optional<int64_t> row = FailedRow(status);
    return At(row ? PlaceOfRow(batch, *row) : batch.file, status);
  }

  Result<SortedInput> Finish(int workers) {
    const MutexLock lock(mutex_);
    if (repeats_) ARROW_RETURN_NOT_OK(repeats_->MayRepeat(workers).Value(&result_.may_repeat_keys));
    repeats_.reset();
    const Layout& last = layouts_.back();
    for (const Layout& layout : layouts_ | std::views::take(layouts_.size() - 1)) {
      ARROW_RETURN_NOT_OK(layout.spine->MoveInto(*last.spine, [&](const Chunk& versions) {
        return ConvertPayload(versions, rule_, layout.columns, last.columns, pool_);
      }));
    }
    result_.spine = last.spine;
    ARROW_RETURN_NOT_OK(delete_notes_.Finish(result_));
    result_.columns = last.columns;
    return std::move(result_);
  }

 private:
  // The rows of a spine must be alike, so each change of the columns starts another.
  struct Layout {
    ColumnsPtr columns;
    input::InputExpectation expected;
    std::shared_ptr<spine::Spine> spine;
  };

  void AddLayout(const ColumnsPtr& columns) REQUIRES(mutex_) {
    layouts_.push_back({columns, ExpectInput(config_, *columns, operation_),
                        std::make_shared<spine::Spine>(rule_, context_.work)});
    layouts_.back().expected.note_absent = [this](const std::string& path) {
      const MutexLock lock(mutex_);
      result_.absent.insert(path);
    };
  }

  Result<const Layout*> LayoutFor(const InputBatch& batch) {
    MutexLock lock(mutex_);
    while (operation_ != Operation::kDelete) {
      const Layout& seen = layouts_.back();
      lock.unlock();
      ARROW_ASSIGN_OR_RAISE(
          const ColumnsPtr needed,
          WidenForBatch(seen.columns, *batch.rows, batch.origins != nullptr, seen.expected, pool_));
      if (needed == seen.columns) return &seen;
      lock.lock();
      if (&seen != &layouts_.back()) continue;
      AddLayout(needed);
      break;
    }
    return &layouts_.back();
  }

  Status Insert(InputBatch batch, const RowSurvey& instead) {
    if (prepare_) ARROW_RETURN_NOT_OK(prepare_(batch).Value(&batch.rows));
    ARROW_ASSIGN_OR_RAISE(const Layout* layout, LayoutFor(batch));
    ARROW_ASSIGN_OR_RAISE(const auto rows,
                          Conform(*batch.rows, config_, layout->expected, is_partial_, pool_));
    ARROW_ASSIGN_OR_RAISE(const Chunk versions, ToVersions(*rows, *layout->columns));
    ARROW_RETURN_NOT_OK(is_partial_ ? CheckPartial(versions) : CheckOrdering(config_, versions));
    ARROW_RETURN_NOT_OK(CheckRowSizes(context_, rule_, versions));
    ARROW_ASSIGN_OR_RAISE(hudi::RowPartitions partitions,
                          hudi::MakePartitionPaths(config_, *rows, pool_));
    if (config_.rows_can_move() && operation_ != Operation::kDelete) {
      if (!instead) ARROW_RETURN_NOT_OK(CountPartitions(partitions));
      partitions.paths = {""};
      std::ranges::fill(partitions.path_of_row, 0);
    }
    if (instead) {
      instead(partitions, Strings(*versions[hudi::kKeyColumn]));
      return Status::OK();
    }
    ARROW_ASSIGN_OR_RAISE(PoolVector<spine::Placement> placements, Place(versions, partitions));
    ARROW_RETURN_NOT_OK(delete_notes_.Add(versions, placements, batch.arrival));
    if (repeats_)
      ARROW_RETURN_NOT_OK(repeats_->Add(Strings(*versions[hudi::kKeyColumn]), placements));
    return layout->spine->Insert(versions, placements, batch.arrival);
  }

  Result<Chunk> ToVersions(const arrow::RecordBatch& rows, const arrow::Schema& columns) {
    const bool is_delete = operation_ == Operation::kDelete;
    Chunk versions(hudi::kFirstOrderingColumn);
    ARROW_ASSIGN_OR_RAISE(versions[hudi::kKeyColumn],
                          automatic_keys_ ? automatic_keys_->Next(rows.num_rows())
                                          : hudi::MakeRecordKeys(config_, rows, pool_));
    ARROW_ASSIGN_OR_RAISE(versions[hudi::kOpColumn],
                          is_delete ? hudi::MakeOps(hudi::RowOp::kDelete, rows.num_rows(), pool_)
                                    : hudi::OpsFromDeleteFlags(rows, pool_));
    for (const std::string& path : config_.ordering) {
      ARROW_ASSIGN_OR_RAISE(ColumnPtr column, schema::ColumnAtPath(rows, path, pool_));
      if (column != nullptr) {
        versions.push_back(std::move(column));
      } else {
        const auto field = arrow::field(path, schema::TypeAtPath(columns, path));
        ARROW_RETURN_NOT_OK(AppendNullColumns({field}, versions, pool_));
      }
    }
    for (int i = 0; !is_delete && i < columns.num_fields(); ++i) {
      versions.push_back(rows.column_data(i));
    }
    return versions;
  }

  // The input is reduced to one row for each key, which would lose what a delete, or a row that
  // always applies, does between two others.
  Status CheckPartial(const Chunk& versions) {
    for (int64_t row = 0; row < RowCount(versions); ++row) {
      if (hudi::IsDelete(hudi::OpsOf(versions)[row])) {
        return RowError(row, "a write that updates some columns cannot delete; do that in another");
      }
      for (size_t i = 0; i < config_.ordering.size(); ++i) {
        std::atomic<bool>& seen = versions[hudi::kFirstOrderingColumn + i]->IsNull(row)
                                      ? has_null_ordering_
                                      : has_ordering_;
        if (seen) continue;
        seen = true;
        if (!has_null_ordering_ || !has_ordering_) continue;
        return RowError(row,
                        "only some rows have values in " + Join(config_.ordering, ", ") +
                            "; to update some columns, give all rows ordering values, or none");
      }
    }
    return Status::OK();
  }

  Status CountPartitions(const hudi::RowPartitions& partitions) {
    const MutexLock lock(mutex_);
    for (const std::string& path : partitions.paths) ARROW_RETURN_NOT_OK(destinations_.Add({path}));
    return Status::OK();
  }

  Result<PoolVector<spine::Placement>> Place(const Chunk& versions,
                                             const hudi::RowPartitions& partitions) {
    // Number the batch's own destinations first, so that the shared map is locked only once.
    std::vector<std::pair<Destination, InputShard>> local;
    for (const std::string& path : partitions.paths) {
      if (!config_.buckets) local.emplace_back(Destination{.partition = path}, InputShard());
    }
    std::unordered_map<uint64_t, uint32_t> local_of_bucket;
    const Strings keys(*versions[hudi::kKeyColumn]);
    const hudi::RowOp* ops = hudi::OpsOf(versions);
    auto placements = MakePoolVector<spine::Placement>(pool_, RowCount(versions));
    for (uint32_t row = 0; row < placements.size(); ++row) {
      uint32_t index = partitions.path_of_row[row];
      if (config_.buckets) {
        const int bucket = hudi::BucketOfKey(keys[row], config_);
        const auto [entry, is_new] =
            local_of_bucket.try_emplace(uint64_t{index} << 32 | bucket, local.size());
        if (is_new) local.emplace_back(Destination{partitions.paths[index], bucket}, InputShard());
        index = entry->second;
      }
      placements[row] = {index, row};
      if (!hudi::IsDelete(ops[row])) continue;
      local[index].second.has_deletes = true;
      local[index].second.has_unordered_deletes |=
          hudi::LacksOrdering(versions, row, config_.ordering.size());
    }
    ARROW_RETURN_NOT_OK(Register(local, RowCount(versions)));
    for (uint32_t row = 0; row < RowCount(versions); ++row) {
      const uint32_t shard = placements[row].shard = local[placements[row].shard].second.shard;
      if (hudi::IsDelete(ops[row]) && hudi::LacksOrdering(versions, row, config_.ordering.size())) {
        placements.push_back({UnorderedDeletesOf(shard), row});
      }
    }
    return placements;
  }

  // Gives each destination its shard of the spine.
  Status Register(std::vector<std::pair<Destination, InputShard>>& local, int64_t rows) {
    const MutexLock lock(mutex_);
    result_.rows += rows;
    for (auto& [destination, seen] : local) {
      ARROW_RETURN_NOT_OK(destinations_.Add(destination));
      const InputShard fresh{.shard = static_cast<uint32_t>(result_.shards.size())};
      InputShard& shared = result_.shards.try_emplace(destination, fresh).first->second;
      shared.has_deletes |= seen.has_deletes;
      shared.has_unordered_deletes |= seen.has_unordered_deletes;
      seen.shard = shared.shard;
    }
    return Status::OK();
  }

  const Context& context_;
  const hudi::TableConfig& config_;
  hudi::MergeRule rule_;
  Operation operation_;
  bool is_partial_;
  input::BadRows* bad_rows_;
  decltype(IntakeRules::prepare) prepare_;
  arrow::MemoryPool* pool_;
  DeleteNotes delete_notes_;
  std::optional<hudi::AutomaticKeys> automatic_keys_;
  std::shared_ptr<RepeatFilter> repeats_;  // Null where repeated keys are usual.
  std::atomic<bool> has_ordering_ = false;
  std::atomic<bool> has_null_ordering_ = false;
  Mutex mutex_;
  std::deque<Layout> layouts_ GUARDED_BY(mutex_);
  SortedInput result_ GUARDED_BY(mutex_);
  DestinationCounter destinations_ GUARDED_BY(mutex_);
};

}  // namespace

Result<SortedInput> TakeInput(const Context& context, const scan::Snapshot& snapshot,
                              const IntakeRules& rules, InputBatch first, BatchFeed& feed,
                              int workers) {
  Intake intake(context, snapshot, rules);
  const auto add = [&](const InputBatch& batch) {
    const Status status = intake.Add(batch);
    if (!status.ok()) feed.Stop(status, batch.arrival);
  };
  const auto work = [&](size_t worker) {
    if (worker == 0) add(std::exchange(first, {}));
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const std::optional<InputBatch> batch, feed.Next());
      if (!batch) return Status::OK();
      add(*batch);
    }
  };
  ARROW_RETURN_NOT_OK(context.executor->ParallelFor(workers, [&](size_t worker) {
    const Status status = Guarded([&] { return work(worker); });
    if (!status.ok()) feed.Stop(status);
    return Status::OK();
  }));
  ARROW_RETURN_NOT_OK(feed.failure());
  ARROW_ASSIGN_OR_RAISE(SortedInput input, intake.Finish(workers));
  ARROW_RETURN_NOT_OK(input.spine->Seal(workers));
  return input;
}

Result<ColumnsPtr> SurveyInput(const Context& context, const scan::Snapshot& snapshot,
                               const IntakeRules& rules, BatchFeed& feed, const RowSurvey& survey) {
  Intake intake(context, snapshot, rules);
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::optional<InputBatch> batch, feed.Next());
    if (!batch) break;
    ARROW_RETURN_NOT_OK(intake.Add(*batch, survey));
  }
  ARROW_ASSIGN_OR_RAISE(const SortedInput none, intake.Finish(1));
  return none.columns;
}

}  // namespace weir::write
