// The commands that read tables.

#include "base/text.h"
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

// Returns --since.
CLI::Option* AddRange(CLI::App& command, ReadOptions& read) {
  AddText(command, "--where", "SQL", read.where, "Only rows that meet this condition");
  CLI::Option* since = AddText(
      command, "--since", "TIME", read.since,
      "Only what was committed after this: an instant, a date, an RFC 3339 time or earliest");
  AddText(command, "--until", "TIME", read.until, "Only what was committed up to this");
  return since;
}

void AddSelection(CLI::App& command, ReadOptions& read) {
  AddRange(command, read);
  AddText(command, "--as-of", "TIME", read.as_of, "The table as it was then");
  command.add_flag("--read-optimized", read.read_optimized, "Base files only, without the logs");
}

void AddFormat(CLI::App& read, Invocation& call) {
  AddChoice<OutputFormat>(read, "--format", call.format,
                          {{"table", OutputFormat::kTable},
                           {"csv", OutputFormat::kCsv},
                           {"jsonl", OutputFormat::kJsonLines},
                           {"parquet", OutputFormat::kParquet},
                           {"arrow", OutputFormat::kArrow}},
                          "[by the extension of -o; else table on a terminal, csv in a pipe]");
  read.add_option("-o,--output", call.output_path, "Write to a file")->type_name("FILE");
}

void AddOutput(CLI::App& read, Invocation& call) {
  AddColumns(read, "--columns", call.read.columns, "Only these columns");
  read.add_option("--limit", call.read.limit, "At most this many rows")->type_name("N");
  read.add_flag("--meta", call.read.meta_columns, "Include Hudi's five meta columns");
  AddFormat(read, call);
}

}  // namespace

void AddSql(CLI::App& command, const std::string& flag, Invocation& call) {
  command
      .add_option_function<std::string>(
          flag, [&call](const std::string& text) { call.sql = TextOrFile(text); },
          "A SELECT (docs/sql.md), or @FILE for a file that holds one")
      ->required()
      ->type_name(flag == "SQL" ? "" : "SQL");
  command
      .add_option_function<std::vector<std::string>>(
          "--table", [&call](const auto& given) { call.tables = NamedTables(given); },
          "A table and its name in the SQL; may be repeated")
      ->type_name("NAME=TABLE")
      ->allow_extra_args(false);
}

void DefineReads(CommandLine& line) {
  Invocation& call = line.call;
  CLI::App& read = line.AddCommand("read", Command::kRead, "Print or export a table's rows");
  AddSelection(read, call.read);
  AddOutput(read, call);
  CLI::App& changes =
      line.AddCommand("changes", Command::kChanges,
                      "Print or export the inserts, updates and deletes since a time");
  AddRange(changes, call.read)->required();
  AddOutput(changes, call);
  AddSelection(line.AddCommand("files", Command::kFiles, "List the files that a read would open"),
               call.read);
  AddChoice<RowCounting>(
      line.AddCommand("info", Command::kInfo, "Show a table's rows, size, log backlog and columns"),
      "--count", call.counting,
      {{"auto", RowCounting::kIfCheap},
       {"exact", RowCounting::kExact},
       {"none", RowCounting::kNone}},
      "Whether to count rows [auto: unless large logs would have to be merged]");
  line.AddCommand("timeline", Command::kTimeline, "List a table's commits and other actions");
  line.AddCommand("check", Command::kCheck,
                  "Look for duplicate keys, and missing, orphaned, hidden and damaged files");
  CLI::App& query =
      line.AddCommand("query", Command::kQuery, "Answer a SELECT over one or more tables");
  AddSql(query, "SQL", call);
  AddFormat(query, call);
}

}  // namespace weir::cli
