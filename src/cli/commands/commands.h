#pragma once

#include "cli/arguments.h"

// Those that return a number have more than one way to end without an error: it is the exit code.
namespace weir::cli {

arrow::Result<int> RunWrite(const Table& table, const Invocation& call);
arrow::Result<int> RunStatement(const Invocation& call);
// A revert, or a restore to a time.
arrow::Result<int> RunUndo(const Table& table, const Invocation& call);
arrow::Result<int> RunIngest(const Table& table, const Invocation& call);
arrow::Result<int> RunMirror(const Invocation& call);
arrow::Status RunRead(const Table& table, const Invocation& call);
// It replaces this process with the server, and so returns only if that fails.
arrow::Status RunServe(const Invocation& call);
arrow::Result<api::SqlSources> SourcesOf(const Invocation& call);
arrow::Status RunSql(const Invocation& call);
arrow::Result<int> RunView(const Invocation& call);
arrow::Status RunFiles(const Table& table, const Invocation& call);
arrow::Status RunInfo(const Table& table, const Invocation& call);
arrow::Status RunTimeline(const Table& table, const Invocation& call);
arrow::Result<int> RunCheck(const Table& table, const Invocation& call);
arrow::Status RunSync(const Table& table, const Invocation& call);
arrow::Result<int> RunPublish(const Table& table, const Invocation& call);
arrow::Status RunConfig(const Table& table, const Invocation& call);
arrow::Result<int> RunService(const Table& table, Invocation call);
arrow::Result<int> RunAlter(const Table& table, const Invocation& call);
arrow::Status RunDropMetadata(const Table& table, const Invocation& call);
arrow::Status RunSavepoint(const Table& table, const Invocation& call);

}  // namespace weir::cli
