#include "ingest/kafka/topic_feed.h"

#include <numeric>

#include "base/log.h"
#include "base/text.h"
#include "ingest/batch_write.h"
#include "ingest/cdc/change_merger.h"
#include "input/types/column_plan.h"
#include "schema/column_names.h"

namespace weir::ingest::kafka {
namespace {

int64_t CountBetween(const Offsets& from, const Offsets& to) {
  return std::transform_reduce(to.begin(), to.end(), from.begin(), int64_t{0}, std::plus(),
                               std::minus());
}

bool WritesSomeColumns(const WriteOptions& options) {
  return !options.update_columns.empty() || options.missing_columns == MissingColumns::kKeep;
}

// The key of an event must name columns of its row.
std::vector<std::string> KeyOfSample(const Sample& sample, bool are_events) {
  std::vector<std::string> key;
  for (const KeyPart& part : sample.key) {
    if (!part.name.empty()) key.push_back(schema::StoredName(part.name));
    if (part.name.empty() && !are_events) key.emplace_back(kMessageKeyColumn);
  }
  return key;
}

// A key column that the values lack would pass for a name for the message's key, which many rows
// may share.
Status CheckKeyIsNoSlip(const std::vector<std::string>& key, const Sample& sample,
                        const InputOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector declared,
                        input::ParseDeclaredTypes(options.schema));
  schema::NameIndex known(sample.columns);
  for (const KeyPart& part : sample.key) known.Add(part.name, 0);
  for (const std::string& column : key) {
    if (sample.columns.empty() || known.Has(schema::RootOfPath(column)) || known.Has(column) ||
        input::FieldLike(declared, column) != nullptr)
      continue;
    return InvalidInput("the values have no key column ", Quoted(column),
                        DidYouMean(column, sample.columns),
                        "; if that is to be the message's key, give its type, as in ",
                        Option("schema", column + " string"));
  }
  return Status::OK();
}

}  // namespace

TopicFeed::TopicFeed(engine::Engine table, std::string topic, const IngestOptions& options,
                     Consumer& consumer, Registry& registry, std::function<void()> on_backlog)
    : table_(std::move(table)),
      name_(std::move(topic)),
      options_(options),
      consumer_(consumer),
      registry_(registry),
      on_backlog_(std::move(on_backlog)) {}

Status TopicFeed::Open() {
  ARROW_RETURN_NOT_OK(OpenSink(table_, options_));
  ARROW_RETURN_NOT_OK(CheckKeyFormat());
  return sink_->CatchUpForms(catching_up_);
}

// In another format, each key would come to be a second row.
Status TopicFeed::CheckKeyFormat() const {
  const auto own = sink_->checkpoint().sources.find(SourceName());
  if (own == sink_->checkpoint().sources.end() || own->second.position.mark.is_null())
    return Status::OK();
  IngestOptions before;
  RecallOptions(sink_->checkpoint(), SourceName(), before);
  if (before.kafka.key_format == sink_->options().kafka.key_format) return Status::OK();
  return InvalidInput("the table has read the topic's keys in another format; leave out ",
                      Option("key_format"), ", or ingest into a new table");
}

// What would leave wrong rows in a table with a key, though each message is good.
Status TopicFeed::CheckSuitsTable(const MessageBatch& batch) const {
  if (target_.key.empty()) return Status::OK();
  const std::optional<scan::Snapshot>& stored = sink_->stored();
  if (stored && stored->config.ordering.empty() && !batch.late_message().empty() &&
      !options_.kafka.keys_keep_partition) {
    return InvalidInput(
        batch.late_message(), ": it is older than what the table has had from another ",
        "partition, and the table has no ordering column to tell which is newer; if ",
        "no key has moved between partitions, give ", Option("keys_keep_partition"),
        ", and otherwise ingest into a new table");
  }
  if (HasChanges(sink_->options())) return Status::OK();
  return batch.CheckHasNoChanges(std::bind_front(&TopicFeed::Expects, this));
}

bool TopicFeed::Expects(const std::string& column) const {
  const std::optional<scan::Snapshot>& stored = sink_->stored();
  return (stored && input::FieldLike(stored->schema.data->fields(), column) != nullptr) ||
         input::FieldLike(
             input::ParseDeclaredTypes(options_.input.schema).ValueOr(arrow::FieldVector()),
             column) != nullptr;
}

// The source's name has no broker in it, since a cluster has many, and they change.
std::string TopicFeed::SourceName() const {
  return options_.checkpoint.empty() ? "kafka:" + name_ : options_.checkpoint;
}

Status TopicFeed::OpenSink(const engine::Engine& table, const IngestOptions& options) {
  auto sink = std::make_unique<TableSink>(table, SourceName(), options);
  ARROW_RETURN_NOT_OK(sink->Open(/*has_tombstones=*/true));
  needs_look_ |= sink_ != nullptr && sink->checkpoint().instant != sink_->checkpoint().instant;
  sink_ = std::move(sink);
  return Status::OK();
}

// A rival has come first, and may have made the table in another way.
Status TopicFeed::StartAgain() {
  needs_look_ = true;
  return is_committed_ ? Status::OK() : OpenSink(table_, options_);
}

// Whatever names the table has known the topic by, it goes on from the furthest that it has come.
Status TopicFeed::Recall(const Topic& topic) {
  ARROW_ASSIGN_OR_RAISE(position_, TopicPosition::Parse(sink_->position()));
  for (const auto& [name, source] : sink_->checkpoint().sources) {
    const Result<TopicPosition> other = TopicPosition::Parse(source.position);
    if (!other.ok() || other->topic_id != topic.id) continue;
    if (position_.topic_id != topic.id || other->sum() > position_.sum()) position_ = *other;
  }
  is_committed_ = !position_.topic_id.empty();
  has_skipped_ = false;
  return Status::OK();
}

Status TopicFeed::Meet(const std::optional<Topic>& now) {
  if (!now && Waiting() > 0 && !options_.kafka.skip_lost_messages) {
    return InvalidInput("topic ", name_, " has been deleted before all of it was read; to go on ",
                        "with the other topics, start again");
  }
  topic_ = now;
  const bool is_first_look = std::exchange(needs_look_, false);
  if (!now) return Status::OK();
  if (is_first_look || position_.topic_id != now->id) ARROW_RETURN_NOT_OK(Recall(*now));
  const int64_t before = position_.sum();
  // A table that has had nothing of the topic can start where that does.
  ARROW_RETURN_NOT_OK(position_.Meet(*now, options_.kafka.skip_lost_messages || !is_committed_));
  has_skipped_ |= is_committed_ && position_.sum() != before;
  if (!oldest_ && Waiting() > 0) oldest_ = table_.context().clock->Now();
  // The run before may have been killed between its commit and its report.
  if (is_first_look && is_committed_ && !has_backlog() && !options_.write.dry_run)
    consumer_.Report(name_, position_.offsets());
  return Status::OK();
}

int64_t TopicFeed::Waiting() const {
  return topic_ && !needs_look_ ? CountBetween(position_.offsets(), topic_->end) : 0;
}

IngestBacklog TopicFeed::backlog() const {
  const int64_t messages = Waiting();
  if (messages == 0) return {};
  return {std::llround(std::ceil(static_cast<double>(messages) * bytes_per_offset_)), oldest_,
          messages};
}

bool TopicFeed::is_due() const {
  return has_backlog() && (!options_.follow || std::chrono::steady_clock::now() >= due_ ||
                           (!has_waited_ && backlog().bytes >= options_.commit_bytes));
}

// A batch ends at one time in all partitions, so that the messages of a key that has moved to
// another partition are applied in order. The time is found by halving.
Result<Offsets> TopicFeed::ChooseEnds(const Topic& topic, int64_t most) {
  const Offsets from = position_.offsets();
  if (CountBetween(from, topic.end) <= most) return topic.end;
  Offsets low = from;
  Offsets high = topic.end;
  const auto is_enough = [&] { return CountBetween(from, low) > most / 4 * 3; };
  const auto undecided = [&] {
    return std::inner_product(low.begin(), low.end(), high.begin(), 0, std::plus(), std::less());
  };
  for (int64_t early = 0, late = MessagePosition::kLatestTimeMs + 1;
       late - early > 1 && undecided() > 1 && !is_enough();) {
    const int64_t time = std::midpoint(early, late);
    ARROW_ASSIGN_OR_RAISE(Offsets at, consumer_.OffsetsAt(topic, time));
    for (size_t i = 0; i < at.size(); ++i) at[i] = std::clamp(at[i], low[i], high[i]);
    const bool fits = CountBetween(from, at) <= most;
    (fits ? early : late) = time;
    (fits ? low : high) = std::move(at);
  }
  for (size_t i = 0; i < low.size() && !is_enough(); ++i)
    low[i] = std::min(high[i], low[i] + most - CountBetween(from, low));
  return low;
}

Result<std::unique_ptr<MessageBatch>> TopicFeed::Fetch(const Topic& topic) {
  constexpr double kAll = 1e17;
  // A dry run does not advance, so it takes all in one batch.
  const double bytes =
      options_.write.dry_run ? kAll : static_cast<double>(options_.commit_bytes) * growth_;
  const Offsets from = position_.offsets();
  ARROW_ASSIGN_OR_RAISE(
      const Offsets ends,
      ChooseEnds(topic, std::llround(std::clamp(bytes / bytes_per_offset_, 1.0, kAll))));
  const auto offsets = static_cast<double>(CountBetween(from, ends));
  auto batch = std::make_unique<MessageBatch>(table_.context(), name_, position_, target_,
                                              sink_->options(), registry_);
  ARROW_ASSIGN_OR_RAISE(
      const bool is_whole,
      consumer_.Read(topic, from, ends, [&](const input::Message& message) -> Result<bool> {
        ARROW_RETURN_NOT_OK(batch->Add(message));
        return offsets <= 1 || static_cast<double>(batch->bytes()) <= 2 * bytes;
      }));
  const auto taken = static_cast<double>(batch->bytes());
  if (!is_whole) {
    bytes_per_offset_ = taken / static_cast<double>(batch->count());
    return nullptr;
  }
  if (offsets > 0) bytes_per_offset_ = std::max({taken / offsets, bytes_per_offset_ / 16, 1e-3});
  ARROW_RETURN_NOT_OK(batch->Seal(ends));
  // A fetch goes on by the topic's name, whatever topic has that now.
  ARROW_ASSIGN_OR_RAISE(const bool is_same, consumer_.StillExists(topic));
  needs_look_ = !is_same;
  return is_same ? std::move(batch) : nullptr;
}

Status TopicFeed::AimAt(const std::vector<std::string>& key,
                        const std::vector<std::string>& ordering, bool finds_rows_by_key) {
  target_ = {.key = key,
             .has_positions = ordering == std::vector<std::string>{kPositionColumn},
             .finds_rows_by_key = finds_rows_by_key,
             .has_key_of_messages = position_.has_key_of_messages && table_.options().key.empty()};
  if (!target_.has_positions || !WritesSomeColumns(options_.write)) return Status::OK();
  return InvalidInput("in a table that is ordered by ", kPositionColumn, ", each message is a ",
                      "whole row; leave out ", Option("update_columns"), " and ",
                      Option("missing_columns", "keep"), ", or ingest into a new table");
}

// A topic's first batch shows whether it has Debezium's events, and which key a new table gets.
Result<bool> TopicFeed::Design(MessageBatch& batch) {
  const std::optional<scan::Snapshot> stored = sink_->stored();
  IngestOptions options = sink_->options();
  ARROW_ASSIGN_OR_RAISE(
      TableOptions table,
      table_.spark_job().OptionsFor(stored ? std::optional(stored->config) : std::nullopt));
  const bool takes_key = !stored && table.key.empty();
  ARROW_ASSIGN_OR_RAISE(const auto found, batch.TakeSample(takes_key));
  const Sample sample = found.value_or(Sample());
  if (sample.are_events && !HasChanges(options) && !Expects("op") &&
      !(stored && stored->config.key.empty()))
    options.envelope = Envelope::kDebezium;
  const bool are_events = options.envelope == Envelope::kDebezium;
  if (!stored && !are_events)
    ARROW_RETURN_NOT_OK(CheckKeyIsNoSlip(table.key, sample, options.input));
  if (takes_key) table.key = KeyOfSample(sample, are_events);
  position_.has_key_of_messages = batch.position_after().has_key_of_messages =
      takes_key && !table.key.empty();
  batch.position_after().has_had_no_keys = takes_key && table.key.empty();
  if (!stored && !table.key.empty()) {
    if (table.ordering_by.empty() && !WritesSomeColumns(options.write))
      table.ordering_by = {kPositionColumn};
    ARROW_ASSIGN_OR_RAISE(table, OptionsForChanges(table, stored, options));
  }
  ARROW_ASSIGN_OR_RAISE(const engine::Engine engine,
                        engine::Engine::Open(table_.context(), table_.default_name(), table));
  ARROW_RETURN_NOT_OK(OpenSink(engine, options));
  ARROW_RETURN_NOT_OK(AimAt(schema::StoredPaths(table.key), table.ordering_by, true));
  if (!stored && sink_->stored()) ARROW_RETURN_NOT_OK(StartAgain());
  return found.has_value();
}

Status TopicFeed::CommitSome() {
  const auto start = std::chrono::steady_clock::now();
  const Topic topic = topic_.value_or(Topic());
  ARROW_ASSIGN_OR_RAISE(const std::unique_ptr<MessageBatch> batch, Fetch(topic));
  if (batch == nullptr) return Status::OK();
  if (batch->count() > 0 && batch->earliest_time_ms() > 0) {
    oldest_ = std::min(oldest_.value_or(TimePoint::max()),
                       TimePoint(std::chrono::milliseconds(batch->earliest_time_ms())));
  }
  on_backlog_();
  const bool is_whole_backlog = batch->position_after().offsets() == topic.end;
  if (!sink_->stored() && !batch->has_values()) {
    // A tombstone must meet the older row that another partition may bring.
    if (batch->count() > 0 && (options_.follow || !is_whole_backlog)) {
      WaitForMore(is_whole_backlog);
    } else {
      Advance(*batch);
    }
    return Status::OK();
  }
  if (!is_committed_) {
    ARROW_ASSIGN_OR_RAISE(const bool has_sample, Design(*batch));
    if (needs_look_) return Status::OK();
    // Bad messages alone cannot make a table, so they wait for a good one.
    if (!has_sample && !sink_->stored() && !options_.write.bad_rows.empty() &&
        (options_.follow || !is_whole_backlog)) {
      if (is_whole_backlog && !has_waited_)
        Log(LogLevel::kWarning,
            Concat("topic ", name_, " has no message yet that can be a row, and so no table"));
      WaitForMore(is_whole_backlog);
      return Status::OK();
    }
  }
  if (const auto& stored = sink_->stored()) {
    const hudi::TableConfig& config = stored->config;
    ARROW_RETURN_NOT_OK(
        AimAt(config.key, config.ordering,
              config.global_key || !KeyLacksPartition(config.key, config.partition)));
  }
  target_.has_rows = sink_->stored() && sink_->stored()->timeline.CountCommits() > 0;
  ARROW_RETURN_NOT_OK(CheckSuitsTable(*batch));
  if (!target_.has_positions && !target_.key.empty()) ARROW_RETURN_NOT_OK(batch->KeepOneFormat());
  return Commit(*batch, batch->position_after().offsets() == topic.end, start);
}

Status TopicFeed::Commit(MessageBatch& batch, bool is_whole_backlog,
                         std::chrono::steady_clock::time_point start) {
  // An event that lacks values gets one interval for the event that has them to come.
  const bool may_grow = !is_whole_backlog || (options_.follow && !has_waited_);
  const bool had_table = sink_->stored().has_value();
  const Source::Batch offered{.messages = &batch};
  ARROW_ASSIGN_OR_RAISE(
      TableSink::Receipt receipt,
      sink_->Commit({offered, false, may_grow && !options_.write.dry_run,
                     [&](int64_t) { return batch.position_after().ToStored(); }}));
  if (receipt.outcome == TableSink::Outcome::kSuperseded) return StartAgain();
  if (is_whole_backlog) due_ = start + options_.commit_interval;
  if (receipt.outcome == TableSink::Outcome::kTooLittle &&
      (sink_->stored() || batch.has_event_rows()) && may_grow) {
    WaitForMore(is_whole_backlog);
    return Status::OK();
  }
  Advance(batch);
  if (receipt.outcome == TableSink::Outcome::kTooLittle) return Status::OK();
  catching_up_ = Status::OK();
  is_committed_ = true;
  if (!options_.write.dry_run) consumer_.Report(name_, position_.offsets());
  if (options_.on_commit) {
    options_.on_commit({.write = std::move(receipt.write),
                        .time = std::chrono::steady_clock::now() - start,
                        .topic = name_,
                        .messages = batch.count()});
  }
  if (had_table || options_.write.dry_run) return Status::OK();
  return OpenSink(table_, options_);
}

void TopicFeed::WaitForMore(bool has_whole_backlog) {
  has_waited_ = has_whole_backlog;
  if (has_whole_backlog) {
    due_ = std::chrono::steady_clock::now() + options_.commit_interval;
  } else {
    growth_ *= 2;
  }
}

void TopicFeed::Advance(MessageBatch& batch) {
  position_ = batch.position_after();
  has_skipped_ = has_waited_ = false;
  growth_ = 1;
  // What is left is no older than this.
  int64_t latest_ms = 0;
  for (const auto& partition : position_.partitions)
    latest_ms = std::max(latest_ms, partition.latest_time_ms);
  if (latest_ms > 0) oldest_ = TimePoint(std::chrono::milliseconds(latest_ms));
  if (Waiting() == 0) oldest_.reset();
  on_backlog_();
}

}  // namespace weir::ingest::kafka
