#pragma once

#include <span>

#include "api/reports.h"
#include "weir/ingest.h"
#include "weir/memory.h"
#include "weir/mirror.h"

// What a front end can ask for, and the one way from there to the public API.
namespace weir::api {

enum class Command : uint8_t {
  kUpsert,
  kAppend,
  kOverwrite,
  kDelete,
  kRevert,
  kStatement,
  kIngest,
  kRead,
  kChanges,
  kFiles,
  kInfo,
  kTimeline,
  kCheck,
  kSync,
  kPublish,
  kQuery,
  kServe,
  kMirror,
  kShowMirror,
  kVerifyMirror,
  kDropMirror,
  kCreateView,
  kRefreshView,
  kShowView,
  kDropView,
  kConfig,
  kAlter,
  kDropMetadata,
  kCompact,
  kClean,
  kArchive,
  kCluster,
  kPurge,
  kRestore,
  kCreateSavepoint,
  kListSavepoints,
  kDropSavepoint,
};

// What each front end calls a command.
struct CommandNames {
  Command command;
  std::string_view words;  // After `weir`.
  std::string_view cxx;
  std::string_view python;
  std::string_view action;  // Of Flight. Empty if it is none.
};

// In the order of Command.
std::span<const CommandNames> AllCommands();
// `words` must be those of a command.
const CommandNames& CommandNamed(std::string_view words);

// All options of any command. api/options.cc fills it in.
struct Request {
  TableOptions options;
  MemoryOptions memory;
  InputOptions input;
  WriteOptions write;
  IngestOptions ingest;  // But for its `input` and `write`.
  MirrorOptions mirror;  // But for its `write`.
  ReadOptions read;
  ServiceOptions service;
  AlterOptions alter;
  SyncOptions sync;
  PublishOptions publish;
  RefreshOptions refresh;
  OverwriteScope scope = OverwriteScope::kTable;
  RowCounting counting = RowCounting::kNone;
  std::string savepoint;  // Or the time to make one at.
  std::string comment;
  std::string instant;  // Of the commit to revert.
  std::string to;       // The time to restore to, in place of a savepoint.
};

// An upsert, append, overwrite or delete. Without input, it deletes the rows that meet the
// request's condition. Also a revert, or a restore to a time.
Result<WriteResult> RunWrite(const Table& table, Command command, const Request& request,
                             const std::optional<Input>& input);

// A command whose result is a ServiceResult: kCompact to kRestore.
Result<ServiceResult> RunService(const Table& table, Command command, const Request& request);

// What SQL may name.
struct SqlSources {
  std::map<std::string, Table> tables;
  std::map<std::string, Input> inputs;

  // Adds a path as a table if there is one, and otherwise as input files.
  Status Add(const std::string& name, const std::string& path, const TableOptions& options,
             const InputOptions& input);
};

// Any command on a table that neither takes rows nor gives them.
Result<Report> RunForReport(const Table& table, Command command, const Request& request);

}  // namespace weir::api
