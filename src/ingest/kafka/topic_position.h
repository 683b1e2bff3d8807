#pragma once

#include "ingest/kafka/client/consumer.h"
#include "state/ingest_checkpoint.h"

namespace weir::ingest::kafka {

// How far a topic has been applied, and what its messages have shown. docs/reference/format.md has
// its stored form.
struct TopicPosition {
  struct Partition {
    int64_t next = 0;
    int64_t latest_time_ms = 0;
    // The greatest position of Debezium's events, and if the last was a delete, its tombstone's
    // offset.
    std::string last_change;
    int64_t expected_tombstone = -1;
  };

  std::string topic_id;  // Empty before the first commit.
  std::vector<Partition> partitions;
  int32_t schema_id =
      0;  // Of some Avro value, by which another registry shows. 0 if it has had none.
  bool has_had_no_keys = false;      // For which reason alone the table has none.
  bool has_key_of_messages = false;  // The table has taken its key from them.
  // Whether a message's key has been seen to be another than that of its row.
  bool has_other_keys = false;

  static Result<TopicPosition> Parse(const state::SourcePosition& stored);
  state::SourcePosition ToStored() const;

  Offsets offsets() const;
  int64_t sum() const;  // Of those.
  // Takes in the topic's new partitions. It fails if reading on would leave a gap, unless that is
  // of lost messages and it `skips_lost`.
  Status Meet(const Topic& topic, bool skips_lost);
};

}  // namespace weir::ingest::kafka
