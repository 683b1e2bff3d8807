#pragma once

#include "ingest/kafka/messages/message_rules.h"
#include "ingest/kafka/messages/sample.h"
#include "ingest/kafka/topic_position.h"
#include "ingest/sources/source.h"
#include "spine/spine.h"

namespace weir::ingest::kafka {

// The messages of one topic that go into one commit. They spill like any rows, and come back in the
// order of their times, as far as that agrees with the order of each partition.
class MessageBatch : public Messages {
 public:
  // `target` and `registry` must outlive it. `target` may change until the batch is read.
  MessageBatch(const Context& context, std::string topic, const TopicPosition& before,
               const Target& target, const IngestOptions& options, Registry& registry);

  // Each partition's must come in order.
  Status Add(input::Message message);
  // Call it after the last Add. The batch reaches to those offsets.
  Status Seal(const Offsets& ends);

  int64_t count() const { return count_; }
  int64_t bytes() const { return bytes_; }
  bool has_values() const { return has_json_ || !schema_ids_.empty(); }
  bool has_event_rows() const { return has_event_rows_; }
  int64_t earliest_time_ms() const { return earliest_time_ms_; }
  // It is complete once the rows have been read.
  TopicPosition& position_after() { return after_; }

  // Of the first message whose value can be read, if any. If it `needs_key`, it prefers one that
  // has a key, and fails if there are keys but none can be read.
  Result<std::optional<Sample>> TakeSample(bool needs_key);
  // For a table that takes each value for a row: it fails if one looks like a change of Debezium's,
  // unless the column that says so is `expected`.
  Status CheckHasNoChanges(const std::function<bool(const std::string&)>& expected) const;
  // Where a message is older than one of another partition that has been committed. Empty if none
  // is.
  const std::string& late_message() const { return late_message_; }
  // Rows of JSON come before those of Avro. For a table that goes by the order of the rows, this
  // drops the messages from the first whose format is not that of those before it.
  Status KeepOneFormat();

  bool have_positions() const override { return target_.has_positions; }
  bool go_back_in_time() const override { return goes_back_in_time_; }
  int64_t CommittedTimeOf(int32_t partition) const override;
  Status Study(Debezium& debezium) override;
  std::shared_ptr<input::RowSource> Open(const InputOptions& options, input::TextHooks hooks,
                                         const Debezium* debezium) override;

 private:
  class Rows;
  using Wanted = std::function<bool(const input::Message&)>;

  Status NoteSchema(int32_t id);
  Status CheckKeyOfEvent(const input::Message& event, KeyReader& keys) const;
  void Pass(const input::Message& message);
  Status Flush();
  input::MessageBlocks Blocks(Wanted is_wanted) const;
  // The keys and values that `visit` gets are padded. It returns whether to go on.
  Status ForEach(const std::function<Result<bool>(const input::Message&)>& visit) const;
  // The types that the schemas of plain values give their columns.
  Result<arrow::FieldVector> TypesOfValues() const;

  const Context context_;
  const std::string topic_;
  const TopicPosition before_;
  TopicPosition after_;
  const Target& target_;
  const KeyFormat key_format_;
  Registry& registry_;
  spine::Spine spool_;  // Each row is a key to sort by, and a record.
  ByteBuffer order_ends_;
  ByteBuffer orders_;
  ByteBuffer record_ends_;
  ByteBuffer records_;
  int64_t count_ = 0;
  int64_t bytes_ = 0;
  int64_t earliest_time_ms_ = INT64_MAX;
  std::set<int32_t> schema_ids_;  // Of its Avro values.
  bool has_json_ = false;
  bool may_have_wrappers_ = false;
  bool may_have_changes_;
  int64_t committed_time_ms_ = 0;  // The latest of any partition.
  std::string late_message_;
  bool goes_back_in_time_ = false;
  bool has_event_rows_ = false;
  LoneTombstones lone_tombstones_;
};

}  // namespace weir::ingest::kafka
