#include "ingest/table_sink.h"

#include "adopt/adoption.h"
#include "base/interrupt.h"
#include "base/profile.h"
#include "ingest/batch_write.h"
#include "ingest/cdc/change_merger.h"
#include "publish/publish.h"
#include "txn/refusals.h"
#include "write/intake/schema_change.h"

namespace weir::ingest {
namespace {

// `all` has those too that the table remembers.
Status CheckRulesOfChanges(const IngestOptions& given, const IngestOptions& all,
                           bool has_tombstones) {
  if (all.envelope != Envelope::kDebezium && (!given.placeholder.empty() || given.merge_tables))
    return InvalidInput(Option("placeholder"), " and ", Option("merge_tables"), " are for ",
                        Option("envelope", "debezium"));
  if (given.remember_deletes && !HasChanges(all) && !has_tombstones)
    return InvalidInput(Option("remember_deletes"), " is for a stream of changes; give ",
                        Option("envelope"), " or ", Option("op_column"));
  return Status::OK();
}

}  // namespace

TableSink::TableSink(engine::Engine table, std::string source, IngestOptions options)
    : table_(std::move(table)),
      source_(std::move(source)),
      options_(std::move(options)),
      context_(table_.context().WithWorkspace()) {}

Status TableSink::Open(bool has_tombstones) {
  ARROW_RETURN_NOT_OK(LoadCheckpoint());
  const IngestOptions given = options_;
  RecallOptions(checkpoint_, source_, options_);
  ARROW_RETURN_NOT_OK(CheckRulesOfChanges(given, options_, has_tombstones));
  return table_.spark_job().CheckOperation("UPSERT") & TableToWrite().status();
}

Status TableSink::LoadTable() {
  ARROW_ASSIGN_OR_RAISE(stored_, txn::LoadUnlessVacant(context_));
  if (!stored_) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(txn::Job job, table_.StartJob());
  if (!stored_->config.created_by_weir && !std::exchange(is_adopted_, true)) {
    ARROW_RETURN_NOT_OK(adopt::Adopt(job, options_.write.dry_run));
    ARROW_ASSIGN_OR_RAISE(stored_, job.Load());
  }
  if (txn::IsView(stored_->config))
    return InvalidInput(context_.storage->Describe(""), " is a view; ingest into its tables");
  return At(
      context_.storage->Describe(""),
      txn::CheckWritable(stored_->config) & txn::CheckOptionsMatch(job.options(), stored_->config));
}

Status TableSink::LoadCheckpoint() {
  ARROW_RETURN_NOT_OK(LoadTable());
  checkpoint_ = state::Checkpoint();
  if (!stored_) return Status::OK();
  return table_.WithSnapshot([&](const scan::Snapshot& now) {
    return state::Checkpoint::Load(context_, now.config, now.timeline).Value(&checkpoint_);
  });
}

Status TableSink::CatchUpForms(Status& failure) {
  if (!stored_ || (stored_->config.published.empty() && options_.write.publish.empty()))
    return Status::OK();
  ARROW_ASSIGN_OR_RAISE(txn::Job job, table_.StartJob());
  ARROW_RETURN_NOT_OK(publish::CheckFormats(job, options_.write.publish));
  ARROW_ASSIGN_OR_RAISE(const bool syncs, table_.SyncsAfterWrite(job, options_.write));
  failure = table_.Announce(job, syncs, options_.write).failure;
  return Status::OK();
}

Result<engine::Engine> TableSink::TableToWrite() const {
  if (!HasChanges(options_)) return table_;
  const auto config = stored_ ? std::optional(stored_->config) : std::nullopt;
  ARROW_ASSIGN_OR_RAISE(TableOptions options, table_.spark_job().OptionsFor(config));
  ARROW_ASSIGN_OR_RAISE(options, OptionsForChanges(options, stored_, options_));
  return engine::Engine::Open(context_, table_.default_name(), options);
}

Result<std::optional<WriteResult>> TableSink::Write(const Offer& offer, state::Checkpoint& next) {
  ARROW_RETURN_NOT_OK(LoadTable());
  ARROW_ASSIGN_OR_RAISE(const engine::Engine table, TableToWrite());
  BeginStage(JobStage::kInput);
  ++next.generation;
  state::Checkpoint::SourceState& own = next.sources[source_];
  own.options = OptionsToRemember(options_);
  const auto seal = [&](write::WriteRequest& request,
                        std::function<Result<bool>(const scan::Snapshot&)> check) {
    if (options_.write.dry_run) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(own.position, offer.position_after(next.generation));
    const auto still_applies =
        [this, check = std::move(check)](const scan::Snapshot& now) -> Result<bool> {
      if (stored_ && !write::CheckSameColumns(*stored_, now).ok()) return false;
      ARROW_ASSIGN_OR_RAISE(const state::Checkpoint latest,
                            state::Checkpoint::Load(context_, now.config, now.timeline));
      return latest.instant == checkpoint_.instant ? check(now) : false;
    };
    request.state_change = {state::kCheckpointState, next.Serialize(), still_applies};
    return Status::OK();
  };
  const Messages* messages = offer.batch.messages;
  // An upsert that creates a table would give it the column that flags tombstones.
  const bool creates_keyed_table = !stored_ && !table.options().key.empty() &&
                                   options_.write.missing_columns != MissingColumns::kKeep;
  const bool folds_messages =
      messages != nullptr && (messages->have_positions() || creates_keyed_table);
  const bool folds =
      offer.batch.rows ? offer.batch.rows->are_events : HasChanges(options_) || folds_messages;
  return (folds ? WriteChanges
                : WriteRows)({table, options_, stored_, offer.batch, offer.is_last_chance,
                              offer.may_grow, next, own, seal});
}

Result<TableSink::Receipt> TableSink::Commit(const Offer& offer) {
  constexpr int kMostLossesInARow = 10;
  state::Checkpoint next = checkpoint_;
  std::optional<WriteResult> written;
  Profile profile;
  const Status status =
      RunProfiled([&] { return Write(offer, next); }, [&](auto&) -> Profile& { return profile; })
          .Value(&written);
  if (status.ok() && !written) return Receipt{Outcome::kTooLittle};
  WriteResult result = std::move(written).value_or(WriteResult());
  result.profile = std::move(profile);
  if (result.repeated || Is(ErrorKind::kConflict, status) || scan::LacksFile(status)) {
    const std::string before = checkpoint_.instant;
    ARROW_RETURN_NOT_OK(LoadCheckpoint());
    // A rival may have swept away the files of the checkpoint that we had.
    if (scan::LacksFile(status) && checkpoint_.instant == before) return status;
    if (++losses_ > kMostLossesInARow)
      return status & Conflict("other writers keep coming first; try again");
    ARROW_RETURN_NOT_OK(Pause(std::chrono::milliseconds(context_.random->NextBits() %
                                                        (uint64_t{10} << std::min(losses_, 8)))));
    return Receipt{Outcome::kSuperseded};
  }
  ARROW_RETURN_NOT_OK(status);
  losses_ = 0;
  if (options_.write.dry_run) return Receipt{Outcome::kCommitted, std::move(result)};
  next.instant = result.instant;
  checkpoint_ = std::move(next);
  const bool has_ledgers = !offer.batch.rows || !offer.batch.rows->ordered;
  if (options_.write.services && has_ledgers) {
    result.service_error &= table_.WithSnapshot([&](const scan::Snapshot& now) {
      return state::SweepLedgers(context_, now.config, now.timeline);
    });
  }
  return Receipt{Outcome::kCommitted, std::move(result)};
}

}  // namespace weir::ingest
