#pragma once

#include <string>
#include <variant>
#include <vector>

#include "weir/ingest.h"
#include "weir/memory.h"
#include "weir/view.h"

namespace weir::cli {

enum class Command : uint8_t {
  kUpsert,
  kAppend,
  kOverwrite,
  kDelete,
  kIngest,
  kRead,
  kChanges,
  kFiles,
  kInfo,
  kTimeline,
  kCheck,
  kSync,
  kQuery,
  kServe,
  kCreateView,
  kRefreshView,
  kShowView,
  kDropView,
  kConfig,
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
enum class OutputFormat : uint8_t { kAuto, kTable, kCsv, kJsonLines, kParquet, kArrow };

struct ServeFlags {
  std::string listen = "127.0.0.1:8815";
  std::string metrics_listen;
  std::string tokens;
  std::string tls_cert;
  std::string tls_key;
  bool allows_anonymous = false;
  bool allows_clear_tokens = false;
  bool is_read_only = false;
};

struct Invocation {
  Command command = Command::kInfo;
  std::string table;
  TableOptions options;
  MemoryOptions memory;
  bool json = false;
  bool quiet = false;

  std::vector<std::string> inputs;
  InputOptions input;
  WriteOptions write;
  OverwriteScope scope = OverwriteScope::kTable;

  IngestOptions ingest;  // But for its `input` and `write`.
  SyncOptions sync;
  ServeFlags serve;

  std::string sql;
  std::map<std::string, std::string> tables;
  Rebuild rebuild = Rebuild::kIfNeeded;
  bool follows = false;
  std::chrono::milliseconds follow_pause{5000};

  ServiceOptions service;
  bool yes = false;
  std::string savepoint;  // Or the time to make one at.
  std::string comment;
  std::map<std::string, std::optional<std::string>> changed_settings;

  RowCounting counting = RowCounting::kIfCheap;
  ReadOptions read;
  OutputFormat format = OutputFormat::kAuto;
  std::string output_path;  // Empty for standard output.
};

// What to do; or the exit code, if help, a completion script or a usage error has been printed.
std::variant<Invocation, int> ParseArguments(int argc, char** argv);

}  // namespace weir::cli
