// The commands that look after tables.

#include "cli/syntax/command_line.h"

namespace weir::cli {
namespace {

void AddSync(CommandLine& line) {
  CLI::App& sync =
      line.AddCommand("sync", Command::kSync, "Register a table and its partitions in Hive");
  sync.add_flag("--full", line.call.sync.full,
                "Compare all partitions, and follow a table that has moved");
  sync.add_flag("--take-over", line.call.sync.take_over,
                "Take the name from the table that has it, as for a copy");
  sync.add_flag("--dry-run", line.call.sync.dry_run, "Print the plan, and do nothing");
  AddText(sync, "--script", "FILE", line.call.sync.script,
          "Write statements for beeline instead; - is standard output")
      ->excludes("--dry-run");
  AddSyncTarget(sync, line.call.sync.target);
}

void AddConfig(CommandLine& line) {
  CLI::App& config =
      line.AddCommand("config", Command::kConfig, "Show or change the options that a table stores");
  config.add_option("SETTING", line.assignments, "KEY=VALUE: an option to store (docs/options.md)")
      ->type_name("");
  config.add_option("--unset", line.unset, "Go back to an option's default; may be repeated")
      ->type_name("KEY")
      ->allow_extra_args(false);
}

// All take --yes, so that a script need not know which of them ask.
CLI::App& AddService(CommandLine& line, const std::string& name, Command command,
                     const std::string& help, CLI::App* parent = nullptr) {
  CLI::App& service = line.AddChange(name, command, help, parent);
  service.add_flag("-y,--yes", line.call.yes, "Do not ask if it would destroy history")
      ->group("GENERAL");
  return service;
}

void AddServices(CommandLine& line) {
  AddService(line, "compact", Command::kCompact,
             "Merge the logs of every file group into a new base file");
  AddText(AddService(line, "clean", Command::kClean,
                     "Delete files that only the past beyond the retention needs"),
          "--retain", "N|TIME", line.call.service.retain,
          "Commits, or a time such as 36h or 7d [the table's setting: 10 commits by default]");
  AddService(line, "archive", Command::kArchive, "Move old instants off the active timeline");
  AddColumns(AddService(line, "cluster", Command::kCluster, "Merge small files, or sort all"),
             "--sort-by", line.call.service.sort_by,
             "Rewrite files of any size, sorted by these columns");
  AddService(line, "purge", Command::kPurge,
             "Remove deleted rows from every file, and with them all history");
}

void AddSavepoints(CommandLine& line) {
  CLI::App* savepoint =
      line.AddGroup("savepoint", "Keep a state of a table to restore: create, list or drop");
  CLI::App& create = AddService(line, "create", Command::kCreateSavepoint,
                                "Keep a commit's files from the cleaner", savepoint);
  AddText(create, "TIME,--at", "TIME", line.call.savepoint,
          "A commit's instant, a date or a time [now]");
  create.add_option("--comment", line.call.comment, "A note to keep with it");
  line.AddCommand("list", Command::kListSavepoints, "List a table's savepoints", savepoint);
  AddText(AddService(line, "drop", Command::kDropSavepoint,
                     "Let the cleaner and archival pass a savepoint", savepoint),
          "SAVEPOINT", "", line.call.savepoint, "Its instant")
      ->required();
  AddText(AddService(line, "restore", Command::kRestore,
                     "Undo, for good, all commits after a savepoint"),
          "SAVEPOINT", "", line.call.savepoint, "Its instant [the latest]");
}

void AddMetadata(CommandLine& line) {
  CLI::App* metadata = line.AddGroup("metadata", "Hudi's metadata table: drop");
  AddService(line, "drop", Command::kDropMetadata,
             "Remove it, with the indexes that Weir cannot keep", metadata)
      .add_flag("--keep-files", line.call.service.keep_files,
                "Keep its list of files, and drop only the rest");
}

}  // namespace

void AddSyncTarget(CLI::App& command, SyncTarget& target) {
  for (CLI::Option* option :
       {AddText(command, "--catalog", "URL", target.catalog,
                "thrift://HOST:PORT or jdbc:hive2://HOST:PORT"),
        AddText(command, "--database", "NAME", target.database, "The database there [default]"),
        AddText(command, "--name", "NAME", target.name, "The table's name there [its own]")}) {
    option->group("SYNC TO HIVE (the table remembers its first target)");
  }
}

void DefineUpkeep(CommandLine& line) {
  AddSync(line);
  AddConfig(line);
  AddServices(line);
  AddSavepoints(line);
  AddMetadata(line);
}

}  // namespace weir::cli
