#pragma once

#include <unordered_map>

#include "ingest/cdc/debezium.h"
#include "ingest/kafka/messages/message_keys.h"

namespace weir::ingest::kafka {

inline Framed FramedValueOf(const input::Message& message) {
  return Framed::Parse(message.value.value_or("")).value_or(Framed{});
}

// Nothing for a message's own faults, which are left for its reader: that can set it aside.
template <typename T>
Result<std::optional<T>> UnlessBad(Result<T> result) {
  if (Is(ErrorKind::kInvalidInput, result.status())) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(T value, std::move(result));
  return value;
}

// What a table asks of the messages that go into it.
struct Target {
  std::vector<std::string> key;      // Empty if each message is a row of its own.
  bool has_positions = false;        // Of messages, or of Debezium's events.
  bool finds_rows_by_key = true;     // Otherwise a delete needs the row's partition too.
  bool has_key_of_messages = false;  // Then no message may have another.
  bool has_rows = false;             // Perhaps from another source.
};

// Debezium sends a tombstone after each delete, which says nothing new. But compaction keeps only
// the tombstone. That then deletes at the greatest position of the events before it, unless its key
// has a later event, which may have a lesser one.
class LoneTombstones {
 public:
  explicit LoneTombstones(MemoryBudget& budget) : memory_(budget) {}

  // Call it for each tombstone of a partition, in order. `position` is empty for one to ignore.
  Status Note(const input::Message& tombstone, std::string position);
  void NoteEvent(const input::Message& event);
  bool IsOvertaken(const input::Message& tombstone) const;
  std::string PositionOf(const input::Message& tombstone) const;

 private:
  // Each key is a hash. The offset is that of its last event, or of a lone tombstone before any.
  std::unordered_map<uint64_t, int64_t> last_offsets_;
  Reservation memory_;
  // By partition and offset. Each holds up to the next of its partition.
  std::map<std::pair<int32_t, int64_t>, std::string> positions_;
};

// What the readers of one batch share. Thread-safe.
struct MessageRules {
  std::string topic;
  uint32_t topic_hash;
  const Target& target;
  KeyFormat key_format;
  Registry& registry;
  const LoneTombstones& lone_tombstones;
  const Debezium* debezium;  // Null for plain values.
  arrow::MemoryPool* pool;
  // If the table has a key of its own, a message's key stands for it only as long as no row shows
  // otherwise.
  bool trusts_keys = true;
  std::atomic<bool> has_used_keys = false;
  std::atomic<bool> has_met_other_key = false;

  // The position of a plain value or of a tombstone. Empty if it has none.
  std::string PositionOf(const input::Message& message) const;
};

// The table's key columns, as the keys of messages give them. For one thread.
class KeyColumns {
 public:
  using Parts = std::vector<const KeyPart*>;  // By key column. They hold until the next call.

  explicit KeyColumns(MessageRules& rules);

  const std::vector<std::string>& names() const { return names_; }
  // -1 for any other column. `column` is by KeyOfName.
  int IndexOf(const std::string& column) const;

  // The types that the message's key gives to key columns.
  Result<arrow::FieldVector> TypesIn(const input::Message& message);
  // None of them is null.
  Result<const Parts*> OfTombstone(const input::Message& message);
  // For a plain row that has `own` texts in some key columns: the parts for the other columns.
  Result<const Parts*> ForRow(const input::Message& message,
                              const std::vector<std::optional<std::string>>& own);

 private:
  Status Match(const input::Message& message);

  MessageRules& rules_;
  KeyReader reader_;
  std::vector<std::string> names_;
  std::vector<std::string> folded_;
  KeysOfNames key_of_;
  KeyPart whole_;
  Parts parts_;
};

}  // namespace weir::ingest::kafka
