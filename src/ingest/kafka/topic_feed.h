#pragma once

#include "ingest/kafka/message_batch.h"
#include "ingest/table_sink.h"

namespace weir::ingest::kafka {

// One topic on its way into one table. For one thread.
class TopicFeed {
 public:
  // The last three must outlive it. `on_backlog` is called when its backlog has changed.
  TopicFeed(engine::Engine table, std::string topic, const IngestOptions& options,
            Consumer& consumer, Registry& registry, std::function<void()> on_backlog);

  Status Open();
  // Why the table's other forms are behind, until a commit has tried again.
  const Status& catching_up() const { return catching_up_; }

  // Call it after Open, and then whenever it should look for more. `now` is nothing if the topic is
  // gone.
  Status Meet(const std::optional<Topic>& now);
  bool needs_look() const { return needs_look_; }

  IngestBacklog backlog() const;
  bool has_backlog() const { return topic_ && !needs_look_ && (Waiting() > 0 || has_skipped_); }
  bool is_due() const;
  // Tries to commit a batch from the front of the backlog.
  Status CommitSome();

 private:
  Status OpenSink(const engine::Engine& table, const IngestOptions& options);
  std::string SourceName() const;
  Status CheckKeyFormat() const;
  Status CheckSuitsTable(const MessageBatch& batch) const;
  // Whether the table has the column, or the user has given it a type.
  bool Expects(const std::string& column) const;
  Status StartAgain();
  Status Recall(const Topic& topic);
  int64_t Waiting() const;
  Result<Offsets> ChooseEnds(const Topic& topic, int64_t most);
  // Null if it has turned out too large, which the next try allows for.
  Result<std::unique_ptr<MessageBatch>> Fetch(const Topic& topic);
  // Returns whether any value of the batch can be read.
  Result<bool> Design(MessageBatch& batch);
  Status AimAt(const std::vector<std::string>& key, const std::vector<std::string>& ordering,
               bool finds_rows_by_key);
  Status Commit(MessageBatch& batch, bool is_whole_backlog,
                std::chrono::steady_clock::time_point start);
  void WaitForMore(bool has_whole_backlog);
  void Advance(MessageBatch& batch);

  const engine::Engine table_;
  const std::string name_;
  const IngestOptions& options_;
  Consumer& consumer_;
  Registry& registry_;
  const std::function<void()> on_backlog_;
  std::unique_ptr<TableSink> sink_;
  Status catching_up_;
  Target target_;
  TopicPosition position_;  // It passes messages that could not make a missing table.
  std::optional<Topic> topic_;
  bool needs_look_ = true;
  bool is_committed_ = false;  // The table has had a batch of the topic.
  bool has_skipped_ = false;   // Lost messages, since the last commit.
  std::optional<TimePoint> oldest_;
  std::chrono::steady_clock::time_point due_;
  double bytes_per_offset_ = 512;
  double growth_ = 1;        // Of a batch whose events lack values that later ones may have.
  bool has_waited_ = false;  // For those.
};

}  // namespace weir::ingest::kafka
