#pragma once

#include <map>

#include "ingest/cdc/json_members.h"

// Where a change stands in its database's log, as text that sorts so. docs/reference/format.md has
// its form. Tables are ordered by it, so a new form must sort rightly among those that they have.
namespace weir::ingest {

constexpr const char* kPositionColumn = "_weir_position";

// The last character of a position. At one place in the log, they come in this order.
enum class PositionRank : char {
  kSnapshot = '0',
  kBeforeMove = '1',  // No value that is older belongs to a row that has just got its key.
  kMoved = '2',       // The values that it had under its old key.
  kChange = '5',
  kTombstone = '7',  // It stands for a delete that came after this change, and is gone.
};

std::string WithRank(std::string_view position, PositionRank rank);

// For the change of that number, from 1 up, among those that an ordered source gives to one commit.
std::string PositionInOrder(uint64_t number);

// Of a message of Kafka's that is no event of Debezium's.
struct MessagePosition {
  static constexpr size_t kBytes = 49;
  static constexpr int64_t kLatestTimeMs = (int64_t{1} << 48) - 1;

  int64_t time_ms = 0;
  int32_t partition = 0;
  uint32_t topic = 0;  // A hash of its id.
  int64_t offset = 0;

  std::string Text() const;
  // Nothing for a text of another form.
  static std::optional<MessagePosition> Parse(std::string_view text);
  bool IsInPartitionOf(const MessagePosition& other) const {
    return partition == other.partition && topic == other.topic;
  }
};

// PostgreSQL's recent snapshots: their LSNs, by when they were read.
using SnapshotMarks = std::map<int64_t, uint64_t>;

void NoteSnapshot(const JsonMembers& source, SnapshotMarks& snapshots);

// `source` is that member of an `event` of Debezium's, which goes into the commit of `generation`.
Result<std::string> PositionOf(const JsonMembers& event, const JsonMembers& source,
                               bool is_snapshot, const SnapshotMarks& snapshots,
                               int64_t generation);

// What the delete and the create of a change of key have in common.
std::string PlaceOf(std::string_view position);

struct PlacedChange {
  std::string_view position;
  bool deletes = false;
};

// Whether a change takes the place of one of its key that came before it. This is the order of
// their texts, but for two of one transaction that the texts do not put in order.
bool Follows(PlacedChange later, PlacedChange earlier);

// The furthest transaction that a stream has shown.
struct LogHead {
  std::string transaction;  // It sorts as the log does. Empty if it is not known.
  int64_t time_ms = 0;      // Of the database, or 0.

  static LogHead OfChange(const JsonMembers& source);

  // Whether that change was made so much later, and yet stands before this, that it must be of
  // another log.
  bool IsStartedAnewBy(const LogHead& change) const;
  void Advance(const LogHead& change);
};

bool IsOfSqlServer(const JsonMembers& source);

}  // namespace weir::ingest
