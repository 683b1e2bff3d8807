#include "weir/ingest.h"

#include <filesystem>

#include "base/local_path.h"
#include "base/log.h"
#include "base/text.h"
#include "ingest/kafka/client/settings.h"
#include "ingest/kafka/ingest_topics.h"
#include "ingest/table_sink.h"
#include "input/input_paths.h"

namespace weir::ingest {
namespace {

namespace fs = std::filesystem;
using std::chrono::steady_clock;

bool IsPipePath(const std::string& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  return path == "-" ||
         (fs::exists(status) && !fs::is_directory(status) && !fs::is_regular_file(status));
}

Status CheckOptions(const IngestOptions& options) {
  if (!options.write.idempotency_key.empty())
    return InvalidInput("ingest takes no idempotency key; its checkpoint does that work");
  if (!options.write.if_unchanged_since.empty())
    return InvalidInput("ingest makes many commits, so it takes no ", Option("if_unchanged_since"));
  if (options.commit_bytes <= 0 || options.commit_interval.count() <= 0)
    return InvalidInput("the size and the time of a commit must be above 0");
  if (options.envelope != Envelope::kNone && !options.op_column.empty())
    return InvalidInput("give either ", Option("envelope"), " or ", Option("op_column"));
  if (options.follow && options.write.dry_run)
    return InvalidInput(Option("dry_run"), " does not go with ", Option("follow"),
                        "; leave one out");
  if (options.remember_deletes > std::chrono::years(100))
    return InvalidInput("deletes can be remembered for 100 years at most");
  return Status::OK();
}

Status CheckOptionsForFiles(const std::string& path, const IngestOptions& options) {
  const KafkaOptions& kafka = options.kafka;
  if (!kafka.settings.empty() || !kafka.config_file.empty() || !kafka.schema_registry.empty() ||
      kafka.key_format != KeyFormat::kDetect || kafka.skip_lost_messages ||
      kafka.keys_keep_partition)
    return InvalidInput("the options for Kafka need a source such as kafka://HOST:PORT/TOPIC");
  const std::string bad_rows =
      options.write.bad_rows.empty()
          ? ""
          : Location(OrThrow(LocalPath(options.write.bad_rows))).Canonical();
  if (bad_rows.starts_with(Location(path).Canonical() + "/") &&
      NameOf(bad_rows).find_first_of("._") != 0)
    return InvalidInput(
        "the file for bad rows is in the source, and would be ingested; put it elsewhere");
  return Status::OK();
}

class Ingestion {
 public:
  Ingestion(const engine::Engine& table, std::string path, const IngestOptions& options)
      : path_(std::move(path)),
        table_options_(table.options()),
        name_(!options.checkpoint.empty()
                  ? options.checkpoint
                  : (IsPipePath(path_) ? "-" : Location(input::RootFolderOf(path_)).Canonical())),
        sink_(table, name_, options),
        options_(sink_.options()),
        context_(sink_.context()) {}

  Status Run() {
    ARROW_RETURN_NOT_OK(CheckOptionsForFiles(path_, options_));
    if (!IsUtf8(name_))
      return InvalidInput("the source's name is not UTF-8; give it one with ",
                          Option("checkpoint"));
    ARROW_RETURN_NOT_OK(sink_.Open());
    const std::optional<scan::Snapshot>& stored = sink_.stored();
    const bool is_ordered =
        options_.envelope != Envelope::kNone ||
        !(stored ? stored->config.ordering : table_options_.ordering_by).empty();
    ARROW_ASSIGN_OR_RAISE(source_,
                          IsPipePath(path_)
                              ? OpenPipeSource(context_, path_, options_,
                                               stored ? stored->config.key : table_options_.key)
                              : OpenFolderSource(context_, path_, options_, is_ordered,
                                                 table_options_.storage_options));
    ARROW_RETURN_NOT_OK(sink_.CatchUpForms(catching_up_));
    if (options_.follow && !catching_up_.ok())
      Log(LogLevel::kWarning, std::exchange(catching_up_, Status::OK()).message());
    ARROW_RETURN_NOT_OK(source_->Close(Guarded([&] { return Follow(); })));
    return catching_up_;
  }

 private:
  using Outcome = TableSink::Outcome;

  // A source that has moved would be applied all over again.
  Status CheckIsNewSource() {
    const auto& sources = sink_.checkpoint().sources;
    if (!options_.checkpoint.empty() || !sources.at(name_).options.is_null()) return Status::OK();
    for (const auto& [name, other] : sources) {
      ARROW_ASSIGN_OR_RAISE(const std::string file, source_->FindShared(other.position));
      if (file.empty()) continue;
      return InvalidInput("the table has had a file just like ", file, " from ", name,
                          "; if that source has moved, give ", Option("checkpoint", name),
                          ", and if this is another, ", Option("checkpoint"), " and a new name");
    }
    return Status::OK();
  }

  void ReportBacklog() const {
    if (!options_.on_backlog) return;
    const IngestBacklog backlog = source_->uncommitted();
    options_.on_backlog(backlog.bytes == rowless_bytes_ ? IngestBacklog() : backlog);
  }

  Status Follow() {
    // Before it looks for a request to stop.
    constexpr std::chrono::milliseconds kLongestWait(100);
    ARROW_RETURN_NOT_OK(source_->Resume(sink_.position()));
    auto due = steady_clock::now() +
               (source_->can_replay() ? std::chrono::milliseconds() : options_.commit_interval);
    // A dry run does not advance, so it takes all in one batch.
    int64_t batch_bytes = options_.write.dry_run ? INT64_MAX : options_.commit_bytes;
    bool has_waited = false;
    while (true) {
      ARROW_RETURN_NOT_OK(context_.executor->CheckWanted());
      const bool stops = options_.should_stop && options_.should_stop();
      if (stops && source_->can_replay()) return Status::OK();
      ARROW_ASSIGN_OR_RAISE(const Source::Backlog backlog,
                            stops ? source_->Drain() : source_->Wait(kLongestWait, batch_bytes));
      ReportBacklog();
      const bool is_last = stops || backlog.has_ended;
      if (backlog.bytes == 0 && is_last) return Status::OK();
      const bool is_time = !options_.write.dry_run && steady_clock::now() >= due;
      if (backlog.bytes == 0 || !(is_last || is_time || backlog.bytes >= batch_bytes)) continue;

      ARROW_RETURN_NOT_OK(CheckIsNewSource());
      ARROW_ASSIGN_OR_RAISE(const Source::Batch batch, source_->Peek(batch_bytes));
      // An event that lacks values gets one interval for the event that has them to come.
      const bool may_grow =
          !options_.write.dry_run && (!batch.is_whole_backlog || (!is_last && !has_waited));
      ARROW_ASSIGN_OR_RAISE(const Outcome outcome,
                            batch.files.empty()
                                ? Outcome::kTooLittle
                                : Apply(batch, is_last && !source_->can_replay(), may_grow));
      if (outcome == Outcome::kSuperseded) continue;
      const bool has_no_rows =
          outcome == Outcome::kTooLittle && batch.is_whole_backlog && !sink_.stored();
      rowless_bytes_ = has_no_rows ? source_->uncommitted().bytes : 0;
      ReportBacklog();
      if (is_last && (options_.write.dry_run || !source_->can_replay() ||
                      (outcome == Outcome::kTooLittle && batch.is_whole_backlog)))
        return Status::OK();
      // Input that is too little stays in the backlog, until more has joined it.
      if (!batch.files.empty())
        has_waited = outcome == Outcome::kTooLittle && batch.is_whole_backlog;
      batch_bytes = outcome == Outcome::kCommitted
                        ? options_.commit_bytes
                        : (2 * std::min(backlog.bytes, batch_bytes)) + options_.commit_bytes;
      if (!batch.files.empty()) due = steady_clock::now() + options_.commit_interval;
    }
  }

  Result<Outcome> Apply(const Source::Batch& batch, bool is_last_chance, bool may_grow) {
    const auto start = steady_clock::now();
    ARROW_ASSIGN_OR_RAISE(TableSink::Receipt receipt,
                          sink_.Commit({batch, is_last_chance, may_grow,
                                        std::bind_front(&Source::PositionAfter, source_.get())}));
    if (receipt.outcome == Outcome::kSuperseded)
      ARROW_RETURN_NOT_OK(source_->Resume(sink_.position()));
    if (receipt.outcome != Outcome::kCommitted) return receipt.outcome;
    catching_up_ = Status::OK();
    if (!options_.write.dry_run) ARROW_RETURN_NOT_OK(source_->Advance());
    if (options_.on_commit)
      options_.on_commit({std::move(receipt.write),
                          source_->can_replay() ? std::ssize(batch.files) : 0,
                          steady_clock::now() - start});
    return Outcome::kCommitted;
  }

  const std::string path_;
  const TableOptions table_options_;
  const std::string name_;
  TableSink sink_;
  const IngestOptions& options_;  // The sink's, which come to have what the table remembers.
  const Context& context_;
  std::unique_ptr<Source> source_;
  Status catching_up_;  // Until a commit has tried again, and reported its own failure.
  // Of files that wait only because they have no rows to create the table with.
  int64_t rowless_bytes_ = 0;
};

}  // namespace
}  // namespace weir::ingest

namespace weir {

Status Ingest(const Table& table, const std::string& source, const IngestOptions& options) {
  return Guarded([&] {
    ARROW_RETURN_NOT_OK(ingest::CheckOptions(options));
    if (ingest::kafka::IsAddress(source))
      return ingest::kafka::IngestTopics(engine::Engine::Of(table), source, options);
    ARROW_ASSIGN_OR_RAISE(const Location place, Location::Parse(source));
    return ingest::Ingestion(engine::Engine::Of(table), place.path(), options).Run();
  });
}

std::string DescribeSource(const std::string& source) {
  const bool may_be_secret =
      ingest::kafka::IsAddress(source) && !ingest::kafka::Address::Parse(source).ok();
  return may_be_secret ? "kafka://..." : source;
}

}  // namespace weir
