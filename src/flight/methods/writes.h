#pragma once

#include "flight/methods/fields.h"
#include "flight/methods/upload.h"

namespace weir::flight {

// What an upload asks for.
struct Put {
  enum class Existence : uint8_t { kAny, kRequired, kRefused };

  std::string table;
  api::Command operation = api::Command::kUpsert;
  Existence existence = Existence::kAny;
  api::Request request;
  bool needs_end_marker = false;

  // Each header `weir-NAME` of the call stands for a field that is not given.
  static Result<Put> Of(const ServerState& server, const Call& call, Fields fields);
};

// Receives the rest of the upload, and makes one commit of it.
Result<WriteResult> CommitUpload(ServerState& server, Call& call, Upload& upload, const Put& put);

// An upload whose descriptor is a path or JSON. It answers with the write's report.
Status ServePlainUpload(ServerState& server, Call& call, Upload& upload);

// Runs an UPDATE, DELETE, INSERT or MERGE, and returns how many rows it has changed. The call's
// headers are its options, as for an upload.
Result<int64_t> CommitStatement(ServerState& server, Call& call, const std::string& sql,
                                bool is_one_of_several = false);

// Logs a commit, and what has failed after it.
void RecordCommit(Call& call, const WriteResult& result);

}  // namespace weir::flight
