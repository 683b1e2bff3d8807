#pragma once

#include <nlohmann/json_fwd.hpp>

#include "ingest/cdc/debezium_values.h"
#include "ingest/cdc/log_position.h"
#include "ingest/cdc/row_state.h"
#include "input/text/text_input.h"
#include "weir/ingest.h"

namespace weir::ingest {

// Turns the events of one batch into rows: those of `after`, or for a delete the key alone, with
// kPositionColumn, kNoteColumn and `_hoodie_is_deleted`.
class Debezium {
 public:
  // `learnt` is from the last batch, or null. `columns` are the table's, if it has any.
  static Result<std::unique_ptr<Debezium>> Make(const nlohmann::json& learnt,
                                                const IngestOptions& options,
                                                const std::shared_ptr<arrow::Schema>& columns,
                                                const std::vector<std::string>& key);
  Debezium(const IngestOptions& options, std::shared_ptr<arrow::Schema> columns,
           const std::vector<std::string>& key);

  // Learns what it must know of all events before it turns any. It passes over those that are bad.
  Status Study(const input::InputFiles& files, const InputOptions& options, Workspace& work);

  bool has_rows() const { return has_rows_; }  // As opposed to deletes alone.
  bool has_deletes() const { return has_deletes_; }
  bool KnowsTypeOf(const std::string& column) const;
  bool has_schemas() const { return !types_.empty(); }
  nlohmann::json Learnt() const;
  // Whether a delete may be one that an earlier commit has had, along with its insert.
  bool may_repeat_deletes() const { return may_repeat_deletes_; }
  // The hooks for the commit of `generation`. They refuse the events in `lacking`, whose unchanged
  // values are not to be had. `lacking` and this object must outlive them.
  input::TextHooks Hooks(int64_t generation, const EventSet& lacking) const;

 private:
  class Reader;

  bool Takes(const std::string& table) const {
    return merges_tables_ || table.empty() || table == table_;
  }
  Status StudyEvent(std::string_view record, Reader& reader);
  Status StudyPosition(const JsonMembers& source, bool deletes);
  Status CheckNewColumns(const EventSchema& schema) const;
  Status TakeSchema(const EventSchema& schema);
  Status CheckTypeChange(const arrow::Field& field);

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
