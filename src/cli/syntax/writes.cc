// The commands that take input.

#include "base/text.h"
#include "base/units.h"
#include "cli/syntax/command_line.h"
#include "config/words.h"

namespace weir::cli {
namespace {

void AddInputFlags(CLI::App& write, Invocation& call) {
  InputOptions& input = call.input;
  const std::string usual_group = write.option_defaults()->get_group();
  write.option_defaults()->group("INPUT (told from the files unless given)");
  AddChoice<InputFormat>(write, "--input-format", input.format, WordsFor(InputFormat()),
                         "csv is for any separator, and jsonl also for an array");
  AddText(write, "--bad-rows", "FILE", call.write.bad_rows,
          "Add bad rows to this file, with the reasons, and write the others");
  write
      .add_option_function<std::string>(
          "--schema", [&input](const std::string& text) { input.schema = TextOrFile(text); },
          "Types for columns of text, such as 'zip string, fare decimal(9,2)', or @FILE")
      ->type_name("TYPES");
  AddChoice<DateOrder>(write, "--date-order", input.date_order, WordsFor(DateOrder()),
                       "Whether 03/04/2025 is in April or in March");
  AddChoice<DecimalMark>(write, "--decimal-mark", input.decimal_mark, WordsFor(DecimalMark()),
                         "Whether 1,234 is over a thousand or just over one");
  AddText(write, "--encoding", "NAME", input.encoding, "Such as windows-1251 or shift_jis");
  write.add_option("--separator", input.separator, "One character, or tab")->type_name("CHAR");
  AddChoice<Quoting>(write, "--quoting", input.quoting, WordsFor(Quoting()),
                     R"("a ""b""", "a \"b\"", 'a "b"', or no quotes)");
  write.add_option("--skip-lines", input.skip_lines, "How many are above the header")
      ->check(CLI::Range(0, 1'000'000).description(""))
      ->type_name("N");
  AddColumns(write, "--header", input.header, "The columns of CSV that has no header");
  write.add_option("--null", input.nulls, "A word that is null in any column; may be repeated")
      ->type_name("WORD")
      ->allow_extra_args(false);
  write.add_flag("--trim", input.trim, "Take the spaces off strings that are not in quotes");
  write.option_defaults()->group(usual_group);
}

void AddMissingColumns(CLI::App& write, Invocation& call) {
  AddChoice<MissingColumns>(write, "--missing-columns", call.write.missing_columns,
                            WordsFor(MissingColumns()),
                            "For stored values that an upsert's rows lack; the table remembers it");
}

void AddTableShape(CLI::App& write, TableOptions& options) {
  write.option_defaults()->group(
      "FOR A NEW TABLE, OR WHAT SPARK'S DOES NOT RECORD (it remembers them)");
  AddColumns(write, "--key", options.key, "Columns that identify a row within its partition");
  AddColumns(write, "--ordering-by", options.ordering_by,
             "The row with the greater value wins [the later write wins]");
  write.add_flag("--global-key", options.global_key,
                 "The key holds across partitions, so that rows can move");
  AddLayout(write, options);
}

CLI::App& AddWrite(CommandLine& line, const std::string& name, Command command,
                   const std::string& help) {
  CLI::App& write = line.AddChange(name, command, help);
  write.add_option("INPUT", line.call.inputs, "Files, folders, globs, or - for standard input")
      ->required()
      ->type_name("");
  AddText(write, "--idempotency-key", "KEY", line.call.write.idempotency_key,
          "Do nothing if a write with this key has been committed");
  if (command != Command::kDelete) AddMissingColumns(write, line.call);
  AddAfterCommit(write, line.call);
  AddInputFlags(write, line.call);
  return write;
}

void TakeCommitEvery(const std::string& list, IngestOptions& options) {
  for (const std::string& text : SplitList(list)) {
    const auto time = ParseDuration(text);
    const auto size = ParseNumber<int64_t>(text) ? std::nullopt : ParseByteSize(text);
    if (time && time->count() > 0) {
      options.commit_interval = *time;
    } else if (!time && size && *size > 0) {
      options.commit_bytes = *size;
    } else {
      throw CLI::ValidationError(
          "--commit-every",
          Quoted(text) + " is neither a time such as 30s or 5m, nor a size such as 64M");
    }
  }
}

void AddIngest(CommandLine& line) {
  IngestOptions& options = line.call.ingest;
  CLI::App& ingest = line.AddChange("ingest", Command::kIngest,
                                    "Upsert each file of a folder once, or mirror a change stream");
  ingest
      .add_option("SOURCE", line.call.inputs,
                  "A folder, a glob, a named pipe, or - for standard input")
      ->required()
      ->expected(1)
      ->allow_extra_args(false)
      ->type_name("");
  ingest.add_flag("--follow", options.follow, "Wait for more files, until stopped");
  ingest
      .add_option_function<std::string>(
          "--commit-every", [&options](const std::string& list) { TakeCommitEvery(list, options); },
          "A time, a size of input, or both: whichever comes first [30s,256M]")
      ->type_name("TIME,SIZE");
  AddText(ingest, "--checkpoint", "NAME", options.checkpoint,
          "The name under which the table knows the source [its absolute path]");
  AddColumns(ingest, "--update-columns", line.call.write.update_columns,
             "Change only these columns of stored rows");
  AddMissingColumns(ingest, line.call);
  AddAfterCommit(ingest, line.call);
  AddInputFlags(ingest, line.call);
  ingest.option_defaults()->group("FOR A STREAM OF CHANGES");
  AddChoice<Envelope>(ingest, "--envelope", options.envelope, WordsFor(Envelope()),
                      "The input is Debezium's JSON events");
  AddText(ingest, "--op-column", "NAME", options.op_column,
          "The column that holds I, U or D, as from AWS DMS")
      ->excludes("--envelope");
  ingest
      .add_option_function<std::string>(
          "--remember-deletes",
          [&options](const std::string& text) {
            const auto time = ParseDuration(text);
            if (!time)
              throw CLI::ValidationError("--remember-deletes", "give a time such as 36h or 7d");
            options.remember_deletes = std::chrono::ceil<std::chrono::seconds>(*time);
          },
          "How late an event may come, and still not bring a deleted row back [7d]")
      ->type_name("TIME");
  AddText(ingest, "--placeholder", "TEXT", options.placeholder,
          "Debezium's text for an unchanged value [__debezium_unavailable_value]");
  ingest.add_flag("--merge-tables", options.merge_tables,
                  "Take the events of several tables, such as shards, as those of one");
  AddTableShape(ingest, line.call.options);
}

}  // namespace

void AddAfterCommit(CLI::App& write, Invocation& call) {
  AddChoice<bool>(write, "--services", call.write.services, {{"inline", true}, {"off", false}},
                  "Whether to compact, clean and archive afterwards, if due [inline]");
  AddSyncTarget(write, call.sync.target);
}

void AddLayout(CLI::App& write, TableOptions& options) {
  AddColumns(write, "--partition-by", options.partition_by, "Columns whose values name folders");
  AddChoice<TableType>(write, "--table-type", options.table_type, WordsFor(TableType()),
                       "Merge-on-read writes quicker, copy-on-write reads quicker [mor]");
  AddChoice<int>(write, "--table-version", options.table_version, {{"6", 6}, {"8", 8}, {"9", 9}},
                 "6 for Hudi 0.14 and later, 8 for 1.0, 9 for 1.1 [8]");
  write.add_option("--buckets", options.buckets, "Place keys by hash, N file groups a partition")
      ->type_name("N");
}

void DefineWrites(CommandLine& line) {
  CLI::App& upsert = AddWrite(line, "upsert", Command::kUpsert,
                              "Insert new keys and replace stored ones; creates a missing table");
  AddColumns(upsert, "--update-columns", line.call.write.update_columns,
             "Change only these columns of stored rows");
  AddTableShape(upsert, line.call.options);
  AddTableShape(AddWrite(line, "append", Command::kAppend,
                         "Insert new keys and refuse stored ones; creates a missing table"),
                line.call.options);
  CLI::App& overwrite = AddWrite(line, "overwrite", Command::kOverwrite,
                                 "Replace all rows of the table, or of the input's partitions");
  AddChoice<OverwriteScope>(
      overwrite, "--scope", line.call.scope,
      {{"table", OverwriteScope::kTable}, {"partitions", OverwriteScope::kPartitions}},
      "What is replaced")
      ->required();
  AddTableShape(overwrite, line.call.options);
  CLI::App& remove =
      AddWrite(line, "delete", Command::kDelete,
               "Delete the rows whose keys are in the input, or that meet a condition");
  remove.get_option("INPUT")->required(false);
  AddText(remove, "--where", "SQL", line.call.read.where, "Instead of INPUT: the rows to delete");
  AddIngest(line);
}

}  // namespace weir::cli
