#pragma once

#include "ingest/cdc/debezium.h"

namespace weir::ingest {

// Reads Debezium's events in JSON. What it has parsed holds until the next event. For one thread.
class JsonEvents {
 public:
  // `stream` must outlive it.
  explicit JsonEvents(const Debezium& stream) : stream_(stream) {}

  // Teaches `stream`, which is the reader's own, what the event shows. Returns its op, which is 0
  // if it changes no row or is bad.
  Result<char> Study(std::string_view padded, Debezium& stream);
  // Of the event that has been studied last.
  Result<std::string> Position(char op) const { return stream_.PositionOf(op, event_, source_); }

  // As an Unwrapper.
  Status Unwrap(std::string_view padded, std::string& rows);
  // For a tombstone whose delete is gone. `key` is an object.
  Status AppendDeleteOf(std::string_view padded_key, const std::string& position,
                        std::string& rows);

 private:
  Result<char> Parse(std::string_view padded);
  Status AppendMember(std::string_view name, std::string_view value, std::string& out);
  Status AppendDelete(const std::string& position, std::string& out);
  Status AppendRow(std::string_view record, const std::string& position, bool has_new_key,
                   std::string& out);

  const Debezium& stream_;
  JsonMembers event_;
  JsonMembers source_;
  JsonMembers before_;
  JsonMembers after_;
  bool has_schema_ = false;
  bool has_new_schema_ = false;
  std::string schema_text_;
  EventSchema schema_;
  KeysOfNames key_of_;
};

// Gives `stream` all events of the files to study.
Status StudyJsonFiles(const input::InputFiles& files, const InputOptions& options, Workspace& work,
                      Debezium& stream);

}  // namespace weir::ingest
