#pragma once

#include <chrono>

#include "weir/table.h"

namespace weir {

struct IngestCommit {
  WriteResult write;
  int64_t files = 0;  // That went into it. A pipe has none.
  std::chrono::duration<double> time{};
  std::string topic;  // Both only from Kafka.
  int64_t messages = 0;
};

// The input that an ingest has seen, and not yet committed.
struct IngestBacklog {
  int64_t bytes = 0;
  std::optional<std::chrono::sys_time<std::chrono::milliseconds>> oldest;  // When that came.
  // Of Kafka, where `bytes` is an estimate: how far the offsets are behind.
  int64_t messages = 0;
};

// docs/reference/kafka.md has the rules. Only `key_format` is stored.
struct KafkaOptions {
  // Those of librdkafka and of the schema registry. They win over the file, which has KEY=VALUE
  // lines.
  std::map<std::string, std::string> settings;
  std::string config_file;
  std::string schema_registry;  // A URL.
  KeyFormat key_format = KeyFormat::kDetect;
  // Goes on after messages that retention has deleted before they were read.
  bool skip_lost_messages = false;
  // Promises that no key moves to another partition, for a table without an ordering column.
  bool keys_keep_partition = false;
};

// docs/reference/ingest.md has the rules.
struct IngestOptions {
  InputOptions input;
  WriteOptions write;  // For each commit. It cannot have an idempotency key.

  // Waits for more files, until stopped. A pipe is read to its end in any case.
  bool follow = false;
  // A commit is made once this much input is waiting, or the last commit is this old.
  int64_t commit_bytes = int64_t{256} << 20;
  std::chrono::milliseconds commit_interval = std::chrono::seconds(30);
  // The name under which the table knows the source. By default, that of its folder.
  std::string checkpoint;

  // Either of the first two makes the input a stream of changes. The table remembers all five.
  Envelope envelope = Envelope::kNone;
  std::string op_column;                                 // It holds I, U or D, and is not stored.
  std::optional<std::chrono::seconds> remember_deletes;  // By default, for 7 days.
  std::string placeholder;  // For unchanged values, if it is not Debezium's own.
  // Takes the events of several tables, such as shards, as those of one.
  bool merge_tables = false;

  KafkaOptions kafka;

  std::function<void(const IngestCommit&)> on_commit;
  // It is told before and after each commit, and some times a second while waiting.
  std::function<void(const IngestBacklog&)> on_backlog;
  // It is asked between commits and while waiting. Once it is true, what has been read from a pipe
  // is committed, and Ingest returns.
  std::function<bool()> should_stop;
};

// Upserts what the table has not had yet from `source`: a folder or a glob, local or on S3, a named
// pipe, or "-" for standard input. Each commit records its files, so however the process ends, a
// later call goes on where it stopped. It creates a missing table.
//
// `source` may also be kafka://HOST:PORT/TOPIC. With a pattern or a list for TOPIC, `table` is a
// folder that gets a table for each topic.
arrow::Status Ingest(const Table& table, const std::string& source,
                     const IngestOptions& options = {});

// The source as a log may show it, which is without a password that has been put into it.
std::string DescribeSource(const std::string& source);

}  // namespace weir
