// The commands, with their arguments and the flags that only the command line has.

#include "base/text.h"
#include "base/units.h"
#include "cli/syntax/command_line.h"

namespace weir::cli {
namespace {

std::map<std::string, std::string> NamedTables(const std::vector<std::string>& given) {
  std::map<std::string, std::string> tables;
  for (const std::string& text : given) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw CLI::ValidationError("--table", Quoted(text) + " is not of the form NAME=TABLE");
    if (!tables.emplace(text.substr(0, equals), text.substr(equals + 1)).second) {
      throw CLI::ValidationError("--table", "two are named " + Quoted(text.substr(0, equals)));
    }
  }
  return tables;
}

void AddSql(CLI::App& command, const std::string& flag, Invocation& call) {
  const bool is_query = flag == "SQL";
  command
      .add_option_function<std::string>(
          flag, [&call](const std::string& text) { call.sql = TextOrFile(text); },
          Concat(
              "A SELECT (docs/reference/sql.md), ",
              is_query ? "an UPDATE, DELETE, INSERT or MERGE (docs/reference/statements.md), " : "",
              "or @FILE for a file that holds one"))
      ->required()
      ->type_name(is_query ? "" : "SQL");
  command
      .add_option_function<std::vector<std::string>>(
          "--table", [&call](const auto& given) { call.tables = NamedTables(given); },
          is_query ? "A table or input files, and the name for them in the SQL; may be repeated"
                   : "A table and its name in the SQL; may be repeated")
      ->type_name("NAME=TABLE")
      ->allow_extra_args(false);
}

void AddFormat(CLI::App& read, Invocation& call) {
  const Words<OutputFormat> formats = {{"table", OutputFormat::kTable},
                                       {"csv", OutputFormat::kCsv},
                                       {"jsonl", OutputFormat::kJsonLines},
                                       {"parquet", OutputFormat::kParquet},
                                       {"arrow", OutputFormat::kArrow}};
  AddWord(
      read, "--format", {"arrow", "csv", "jsonl", "parquet", "table"},
      [&call, formats](const std::string& word) { call.format = formats.at(word); },
      "The output format [by the extension of -o; else table on a terminal, csv in a pipe]");
  read.add_option("-o,--output", call.output_path, "Write to a file")->type_name("FILE");
}

CLI::Option* AddMetricsListen(CLI::App& command, Invocation& call) {
  return AddText(command, "--metrics-listen", "HOST:PORT", call.metrics_listen,
                 "Serve Prometheus metrics at /metrics on this address, over HTTP and to anyone");
}

CLI::App& AddWrite(CommandLine& line, const std::string& name, Command command,
                   const std::string& help) {
  CLI::App& write = line.AddCommand(name, command, help);
  write.add_option("INPUT", line.call.inputs, "Files, folders, globs, or - for standard input")
      ->required(command != Command::kDelete)
      ->type_name("");
  return write;
}

void DefineWrites(CommandLine& line) {
  AddWrite(line, "upsert", Command::kUpsert,
           "Insert new keys and replace stored ones; creates a missing table");
  AddWrite(line, "append", Command::kAppend,
           "Add rows, and refuse stored keys; creates a missing table, with or without a key");
  AddWrite(line, "overwrite", Command::kOverwrite,
           "Replace the table, the input's partitions, or the rows that meet a condition")
      .get_option("--where")
      ->description(
          "Instead of --scope: the rows to replace, which the input's rows must meet too");
  AddWrite(line, "delete", Command::kDelete,
           "Delete the rows whose keys are in the input, or that meet a condition")
      .get_option("--where")
      ->description("Instead of INPUT: the rows to delete");
  CLI::App& ingest = line.AddCommand(
      "ingest", Command::kIngest,
      "Upsert each file of a folder or message of a topic once, or apply a change stream");
  AddMetricsListen(ingest, line.call)->needs("--follow");
  ingest
      .add_option(
          "SOURCE", line.call.inputs,
          "A folder, a glob, a named pipe, - for standard input, or kafka://HOST:PORT/TOPIC")
      ->required()
      ->expected(1)
      ->allow_extra_args(false)
      ->type_name("");
}

void DefineMirror(CommandLine& line) {
  CLI::App& mirror =
      line.AddCommand("mirror", Command::kMirror,
                      "Copy the tables of a PostgreSQL database, and keep them current");
  AddMetricsListen(mirror, line.call)->needs("--follow");
  std::vector<CLI::Option*> others = {mirror.get_option("--follow"), mirror.get_option("--tables")};
  for (const auto& [flag, command, help] :
       {std::tuple("--status", Command::kShowMirror,
                   "Show the lag, the WAL that the database keeps, and the tables"),
        {"--verify", Command::kVerifyMirror, "Compare every row of the tables with the database"},
        {"--drop", Command::kDropMirror,
         "Remove the slot and the publication, and keep the tables"}}) {
    CLI::Option* own = mirror.add_flag_callback(
        flag, [&line, command] { line.call.mirror_command = command; }, help);
    for (CLI::Option* other : others) own->excludes(other);
    others.push_back(own->group("INSTEAD OF MIRRORING"));
  }
}

void DefineReads(CommandLine& line) {
  AddFormat(line.AddCommand("read", Command::kRead, "Print or export a table's rows"), line.call);
  CLI::App& changes =
      line.AddCommand("changes", Command::kChanges,
                      "Print or export the inserts, updates and deletes since a time");
  changes.get_option("--since")->required();
  AddFormat(changes, line.call);
  line.AddCommand("files", Command::kFiles, "List the base files and logs that hold the rows");
  line.AddCommand("info", Command::kInfo, "Show a table's rows, size, log backlog and columns");
  line.AddCommand("timeline", Command::kTimeline,
                  "List a table's commits and other actions, with the rows that each changed");
  line.AddCommand("check", Command::kCheck,
                  "Look for duplicate keys, and missing, orphaned, hidden and damaged files");
  CLI::App& query = line.AddCommand("query", Command::kQuery,
                                    "Answer a SELECT, or run an UPDATE, DELETE, INSERT or MERGE");
  AddSql(query, "SQL", line.call);
  AddFormat(query, line.call);
}

void DefineViews(CommandLine& line) {
  CLI::App* view = line.AddGroup(
      "view", "Keep the answer to a SELECT as a table: create, refresh, show or drop");
  CLI::App& create = line.AddCommand("create", Command::kCreateView,
                                     "Work out a SELECT, and store it as a view", view);
  AddSql(create, "--sql", line.call);
  CLI::App& refresh =
      line.AddCommand("refresh", Command::kRefreshView,
                      "Bring a view up to date with the new commits of its tables", view);
  CLI::Option* follow =
      refresh.add_flag("--follow", line.call.follows, "Go on refreshing until stopped");
  const auto take_pause = [&pause = line.call.follow_pause](const std::string& text) {
    pause = ParseDuration(ParseNumber<double>(text) ? text + "s" : text)
                .value_or(std::chrono::milliseconds());
    if (pause < std::chrono::milliseconds(10) || pause > std::chrono::days(1))
      throw CLI::ValidationError("--every", "give a time from 10ms to 1d, such as 30s");
  };
  refresh
      .add_option_function<std::string>("--every", take_pause,
                                        "The pause between two checks for new commits [5s]")
      ->type_name("TIME")
      ->needs(follow);
  AddMetricsListen(refresh, line.call)->needs(follow);
  line.AddCommand("show", Command::kShowView,
                  "Show a view's SQL, and how far the view is behind each table", view);
  line.AddCommand("drop", Command::kDropView, "Delete a view", view)
      .add_flag("-y,--yes", line.call.yes, "Do not ask first");
}

void DefineServe(CommandLine& line) {
  CLI::App& serve = line.AddCommand(
      "serve", Command::kServe, "Serve the tables under a folder over Arrow Flight and Flight SQL");
  ServeFlags& flags = line.call.serve;
  AddText(serve, "--listen", "HOST:PORT", flags.listen,
          "The address to listen on; port 0 takes any free port [127.0.0.1:8815]");
  CLI::Option* tokens =
      AddText(serve, "--tokens", "FILE", flags.tokens,
              "A file with lines of `read TOKEN` or `write TOKEN`; each call then needs a token");
  serve
      .add_flag("--allow-anonymous", flags.allows_anonymous, "Serve other machines without tokens")
      ->excludes(tokens);
  serve
      .add_flag("--allow-clear-tokens", flags.allows_clear_tokens,
                "Take tokens from other machines without TLS")
      ->needs(tokens);
  serve.add_flag("--read-only", flags.is_read_only, "Refuse all writes and services");
  CLI::Option* cert =
      AddText(serve, "--tls-cert", "FILE", flags.tls_cert, "The certificate chain, in PEM");
  cert->needs(
      AddText(serve, "--tls-key", "FILE", flags.tls_key, "The certificate's private key, in PEM")
          ->needs(cert));
  AddMetricsListen(serve, line.call);
  serve.get_option("--set")->description(
      "A server option (docs/reference/sizing.md) or a hoodie.* one; may be repeated");
}

void AddConfig(CommandLine& line) {
  CLI::App& config =
      line.AddCommand("config", Command::kConfig, "Show or change the options that a table stores");
  config
      .add_option("SETTING", line.assignments,
                  "KEY=VALUE: an option to store (docs/reference/options.md)")
      ->type_name("");
  config.add_option("--unset", line.unset, "Go back to an option's default; may be repeated")
      ->type_name("KEY")
      ->allow_extra_args(false);
}

// All take --yes, so that a script need not know which of them ask.
CLI::App& AddService(CommandLine& line, const std::string& name, Command command,
                     const std::string& help, CLI::App* parent = nullptr) {
  CLI::App& service = line.AddCommand(name, command, help, parent);
  service
      .add_flag("-y,--yes", line.call.yes,
                "Do not ask before undoing commits or destroying history")
      ->group("GENERAL");
  return service;
}

void DefineUpkeep(CommandLine& line) {
  line.AddCommand("sync", Command::kSync, "Register a table and its partitions in Hive or Glue")
      .get_option("--script")
      ->excludes("--dry-run");
  line.AddCommand("publish", Command::kPublish,
                  "Let engines read a table as Iceberg or Delta, from now on")
      .add_flag("-y,--yes", line.call.yes, "Do not ask before deleting the files of a format")
      ->group("GENERAL");
  AddConfig(line);
  line.AddCommand("alter", Command::kAlter,
                  "Add, rename, drop or retype columns, or change the table's version")
      .add_flag("-y,--yes", line.call.yes, "Do not ask before rewriting files or losing anything")
      ->group("GENERAL");
  AddService(line, "compact", Command::kCompact,
             "Merge the logs of every file group into a new base file");
  AddService(line, "clean", Command::kClean,
             "Delete the old files that the retained history does not need");
  AddService(line, "archive", Command::kArchive, "Move old instants off the active timeline");
  AddService(line, "cluster", Command::kCluster, "Merge small files, or sort all files");
  AddService(line, "purge", Command::kPurge,
             "Remove deleted rows from every file, and with them all history");
  CLI::App* savepoint =
      line.AddGroup("savepoint", "Keep a state of a table to restore: create, list or drop");
  CLI::App& create =
      AddService(line, "create", Command::kCreateSavepoint,
                 "Protect a commit's files from cleaning, so that it can be restored", savepoint);
  AddText(create, "TIME,--at", "TIME", line.call.savepoint,
          "Save the table as of this instant, date or time [now]");
  line.AddCommand("list", Command::kListSavepoints, "List a table's savepoints", savepoint);
  AddText(AddService(line, "drop", Command::kDropSavepoint,
                     "Remove a savepoint, so that its files can be cleaned", savepoint),
          "SAVEPOINT", "", line.call.savepoint, "The savepoint's instant")
      ->required();
  AddText(AddService(line, "revert", Command::kRevert,
                     "Undo one commit by a new one, and keep the later commits"),
          "INSTANT", "", line.call.instant, "The commit's instant, as `weir timeline` shows it")
      ->required();
  AddText(
      AddService(line, "restore", Command::kRestore,
                 "Bring back an earlier time by a new commit, or return to a savepoint for good"),
      "SAVEPOINT", "", line.call.savepoint, "The savepoint's instant [the latest savepoint]");
  AddService(line, "drop", Command::kDropMetadata,
             "Remove Hudi's metadata table, with the indexes that Weir cannot keep current",
             line.AddGroup("metadata", "Hudi's metadata table: drop"));
}

}  // namespace

void DefineCommands(CommandLine& line) {
  for (const auto define :
       {DefineWrites, DefineMirror, DefineReads, DefineViews, DefineServe, DefineUpkeep})
    define(line);
}

}  // namespace weir::cli
