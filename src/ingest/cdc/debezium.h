#pragma once

#include <nlohmann/json_fwd.hpp>

#include "ingest/cdc/debezium_values.h"
#include "ingest/cdc/log_position.h"
#include "ingest/cdc/row_state.h"
#include "input/text/text_input.h"
#include "weir/ingest.h"

namespace weir::ingest {

// The event's op, which is 0 if it changes no row.
Result<char> OpOfEvent(const JsonMembers& event);
Status EventLacksRow(char op);

// The type for a column that has had both. Events come in any order, so it is not just the later.
std::shared_ptr<arrow::DataType> WiderType(const std::shared_ptr<arrow::DataType>& one,
                                           const std::shared_ptr<arrow::DataType>& later);

// The rules by which the events of one batch become rows, in whatever format they come: those of
// `after`, or for a delete the key alone, with kPositionColumn, kNoteColumn and
// `_hoodie_is_deleted`. It studies all events before any is turned, and is then thread-safe.
class Debezium {
 public:
  // The one that the events go into.
  struct Commit {
    int64_t generation;
    const EventSet* lacking;  // The events to refuse, whose unchanged values are not to be had.
  };

  // `learnt` is from the last batch, or null. `columns` are the table's, if it has any.
  static Result<std::unique_ptr<Debezium>> Make(const nlohmann::json& learnt,
                                                const IngestOptions& options,
                                                const std::shared_ptr<arrow::Schema>& columns,
                                                const std::vector<std::string>& key, Commit commit);
  Debezium(const IngestOptions& options, std::shared_ptr<arrow::Schema> columns,
           const std::vector<std::string>& key, Commit commit);

  // Returns false for an event of another table, whose schema it ignores.
  Result<bool> Study(char op, const JsonMembers& source, const EventSchema* new_schema);
  // The reader will say what is wrong with it.
  void NoteBadEvent() { has_rows_ = true; }
  // Whether it wants to study the JSON values of events without a schema, each by KeyOfName.
  bool doubts_decimals() const;
  void StudyValue(const std::string& key, std::string_view value);

  bool has_rows() const { return has_rows_; }  // As opposed to deletes alone.
  bool has_deletes() const { return has_deletes_; }
  bool KnowsTypeOf(const std::string& column) const;
  bool has_schemas() const { return !types_.empty(); }
  nlohmann::json Learnt() const;
  // Whether a delete may be one that an earlier commit has had, along with its insert.
  bool may_repeat_deletes() const { return may_repeat_deletes_; }
  // They read JSON. This object must outlive them.
  input::TextHooks Hooks() const;

  // It refuses an event of another table.
  Result<std::string> PositionOf(char op, const JsonMembers& event,
                                 const JsonMembers& source) const;
  // For an update without its old row.
  Status CheckKeyCannotHaveChanged(const EventSchema& schema) const;
  // The value of kNoteColumn. `unchanged` is as EventNote::columns.
  Result<std::string> NoteOf(std::string_view event, const std::string& unchanged,
                             bool has_new_key) const;
  // Both by KeyOfName.
  bool IsKey(const std::string& column) const { return key_.contains(column); }
  bool IsExact(const std::string& column) const { return exact_.contains(column); }
  const Placeholder& placeholder() const { return placeholder_; }
  const Encodings& encodings() const { return encodings_; }

 private:
  bool Takes(const std::string& table) const {
    return merges_tables_ || table.empty() || table == table_;
  }
  Status StudyPosition(const JsonMembers& source, bool deletes);
  Status CheckNewColumns(const EventSchema& schema) const;
  Status TakeSchema(const EventSchema& schema);
  Status CheckTypeChange(const arrow::Field& field);

  Commit commit_;
  std::set<std::string, std::less<>> key_;  // By KeyOfName.
  Placeholder placeholder_;
  bool merges_tables_;
  std::shared_ptr<arrow::Schema> columns_;
  arrow::FieldVector declared_;
  Encodings encodings_;  // For events without a schema.
  // By KeyOfName: the columns whose timestamps must keep every digit, as keys and strings.
  std::set<std::string, std::less<>> exact_;
  SnapshotMarks snapshots_;
  LogHead head_;
  std::string committed_transaction_;  // That of the head before this batch.
  bool may_repeat_deletes_ = false;
  std::string table_;                              // Its name in the source database.
  arrow::FieldVector types_;                       // From the schemas of this batch.
  std::map<std::string, std::string> type_names_;  // From the schemas of all batches, by KeyOfName.
  bool has_rows_ = false;
  bool has_deletes_ = false;
};

}  // namespace weir::ingest
