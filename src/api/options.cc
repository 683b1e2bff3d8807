// The options of every command. Flags, Flight's JSON, Python's arguments and
// docs/reference/fields.md all follow from these tables; after a change, `make docs` writes the
// last two anew.

#include "api/fields.h"
#include "base/text.h"
#include "base/units.h"
#include "config/conventions.h"

namespace weir::api {
namespace {

using enum Command;

constexpr Commands kEveryCommand = ~Commands{0};
constexpr Commands kCreating = CommandsOf(kUpsert, kAppend, kOverwrite, kIngest);
constexpr Commands kWrites = kCreating | CommandsOf(kDelete);
// Those that work out their changes from the stored rows. The command `query` has a statement's.
constexpr Commands kEdits = CommandsOf(kStatement, kRevert);
constexpr Commands kRefreshes = CommandsOf(kCreateView, kRefreshView);
constexpr Commands kServices = CommandsOf(kCompact, kClean, kArchive, kCluster, kPurge, kRestore,
                                          kCreateSavepoint, kDropSavepoint, kDropMetadata);
// A client of the server has no say in its files, threads and connections.
constexpr int kLocal = kCommandLine | kPython;

constexpr std::string_view kGeneral = "GENERAL";
constexpr std::string_view kDryRunHelp = "Say what would be done, and do nothing";

void List(FieldTable& t, TableOptions& o) {
  t.Begin({"TableOptions", "TableFields",
           "FOR A NEW TABLE, OR WHAT SPARK'S DOES NOT RECORD (it remembers them)", kCreating});
  t.Names("key", o.key, "The columns that identify a row within its partition").MayBeEmpty();
  t.Names("ordering_by", o.ordering_by,
          "Of two rows with one key, the one with the greater value in these columns wins [the "
          "later write wins]")
      .MayBeEmpty();
  t.Switch(
      "global_key", o.global_key,
      "A key identifies a row in the whole table, so that a row can move to another partition");
  constexpr Commands kLaidOut = kCreating | CommandsOf(kCreateView);
  t.Names("partition_by", o.partition_by,
          "Keep the rows in a folder for each value of these columns, or for each year(ts), "
          "month(ts), day(ts) or hour(ts)")
      .MayBeEmpty()
      .For(kLaidOut);
  t.Choice("table_type", o.table_type, WordsFor(TableType()),
           "Merge-on-read (mor) writes faster, and copy-on-write (cow) reads faster [mor]")
      .For(kLaidOut | CommandsOf(kMirror));
  t.Choice("table_version", o.table_version, Words<int>{{"6", 6}, {"8", 8}, {"9", 9}},
           "The version of Hudi's format: 6 opens in Hudi 0.14 and later, 8 in 1.0 and later, 9 in "
           "1.1 and later [8, or 6 with a Glue catalog]")
      .For(kLaidOut | CommandsOf(kMirror));
  t.Number("buckets", o.buckets, 1, 99'999'999,
           "Give each partition this many file groups, and place each key by its hash")
      .For(kLaidOut);

  t.Begin({"TableOptions", "TableFields", kGeneral, kEveryCommand, kLocal});
  t.AddWord(
       "other_writers", {"none", "locked"},
       "Needed once for a table that Weir did not create: none if no other engine writes while "
       "Weir does, or locked if all of them take the table's lock (docs/reference/sharing.md)",
       [&](const std::string& word) { o.settings[kOtherWritersKey] = word; })
      .For(kWrites | kEdits | kServices | CommandsOf(kAlter))
      .Member(R"(settings["weir.other.writers"])");
  t.Number("threads", o.threads, 1, 1024, "The number of threads to use [one per core]");
  t.Map("options", o.settings,
        "hoodie.* options, such as those of a Spark job (docs/reference/options.md)")
      .In(kPython)
      .Member("settings");
  t.Map("storage_options", o.storage_options,
        "Settings for S3, such as aws_region and aws_endpoint_url")
      .In(kPython);
}

void List(FieldTable& t, MemoryOptions& o) {
  t.Begin({"MemoryOptions", "", kGeneral, kEveryCommand, kLocal});
  t.Size("memory", o.memory_bytes, kUnlimitedMemory,
         "The most memory to use: 128M or more, or unlimited [half of the container's limit, or of "
         "RAM]")
      .Member("memory_bytes");
  t.Text("spill_dir", o.spill_dir, "DIR",
         "The folder for data that does not fit in memory [$TMPDIR or /tmp]")
      .As(Field::Kind::kPath)
      .MayBeEmpty();
  t.Size("spill_limit", o.spill_limit_bytes, std::nullopt,
         "The most scratch disk to use at once [unlimited]")
      .Member("spill_limit_bytes");
}

void List(FieldTable& t, InputOptions& o) {
  t.Begin({"InputOptions", "FileFields", "INPUT (told from the files unless given)",
           kWrites | CommandsOf(kStatement, kQuery), kLocal});
  t.Choice("input_format", o.format, WordsFor(o.format),
           "The format of the input; csv covers any separator, and jsonl also a JSON array")
      .Member("format");
  t.Text("schema", o.schema, "TYPES",
         "Types for the input's columns, such as 'zip string, fare decimal(9,2)'")
      .In(kLocal | kFlight)
      .MayBeEmpty()
      .MayBeFile();
  t.Choice("date_order", o.date_order, WordsFor(o.date_order),
           "Whether 03/04/2025 is in April or in March");
  t.Choice("decimal_mark", o.decimal_mark, WordsFor(o.decimal_mark),
           "Whether 1,234 is over a thousand or just over one");
  t.Text("encoding", o.encoding, "NAME",
         "The encoding of text input, such as windows-1251 or shift_jis");
  t.Text("separator", o.separator, "CHAR", "The separator of CSV: one character, or the word tab")
      .MayBeEmpty();
  t.Choice("quoting", o.quoting, WordsFor(o.quoting),
           R"(How CSV quotes a value: "a ""b"" c", "a \"b\" c", 'a "b" c', or no quotes)");
  t.Number("skip_lines", o.skip_lines, 0, 1'000'000, "The number of lines above the header of CSV");
  t.Names("header", o.header, "The column names for CSV that has no header").MayBeEmpty();
  t.Texts("null", o.nulls, "WORD", "A word that stands for null in any column").Member("nulls");
  t.Switch("trim", o.trim, "Take the spaces off strings that are not in quotes");
}

void List(FieldTable& t, SyncTarget& o, std::string_view python, Commands commands) {
  t.Begin({"SyncTarget", python, "SYNC TO A CATALOG (the table remembers its first target)",
           commands, kLocal});
  t.Text("catalog", o.catalog, "URL",
         "The catalog: thrift://HOST:PORT, jdbc:hive2://HOST:PORT or glue://[REGION]");
  t.Text("database", o.database, "NAME", "The database in the catalog [the one named default]");
  t.Text("name", o.name, "NAME", "The table's name in the catalog [the table's own name]")
      .For(commands & ~CommandsOf(kMirror));
}

Field& ListServices(FieldTable& t, bool& runs_services) {
  Field& field = t.Choice(
      "services", runs_services, Words<bool>{{"inline", true}, {"off", false}},
      "inline runs compaction, clustering, cleaning and archival after the commit if they are "
      "due, and off does not [inline]");
  field.has_truth_words = true;
  return field;
}

Field& ListFormats(FieldTable& t, std::vector<std::string>& formats) {
  Field& field = t.Names("publish", formats,
                         "Publish this commit and all later ones as iceberg, delta or both "
                         "(docs/reference/publishing.md)");
  field.value_name = "FORMATS";
  return field;
}

void List(FieldTable& t, WriteOptions& o) {
  t.Begin({"WriteOptions", "WriteFields", "", kWrites | kEdits});
  t.Switch("dry_run", o.dry_run, kDryRunHelp);
  t.Text("idempotency_key", o.idempotency_key, "KEY",
         "Do nothing if a write with this key has been committed")
      .For((kWrites | CommandsOf(kStatement)) & ~CommandsOf(kIngest));
  t.Text("if_unchanged_since", o.if_unchanged_since, "TIME",
         "Fail as a conflict if another write has been committed after this instant or time")
      .As(Field::Kind::kTime)
      .For((kWrites | kEdits | CommandsOf(kRestore)) & ~CommandsOf(kIngest));
  t.Names("update_columns", o.update_columns, "Change only these columns of stored rows")
      .For(CommandsOf(kUpsert, kIngest));
  t.Choice("missing_columns", o.missing_columns, WordsFor(o.missing_columns),
           "Keep or erase the stored values of columns that an upsert's rows lack. The table "
           "remembers the answer, and refuses such a write until it has one")
      .For(kCreating);
  t.Text("bad_rows", o.bad_rows, "FILE",
         "Add bad rows to this file, with the reasons, and write the others")
      .As(Field::Kind::kPath)
      .For(kWrites);
  ListServices(t, o.services).For(kWrites | kEdits | CommandsOf(kMirror));
  ListFormats(t, o.publish).For(kWrites | CommandsOf(kStatement, kMirror));
  List(t, o.sync_to, "WriteFields", kWrites | CommandsOf(kStatement, kMirror));
}

template <typename Options>
bool ParseCommitEvery(const std::string& list, Options& options) {
  return std::ranges::all_of(SplitList(list), [&](const std::string& text) {
    if (const auto time = ParseDuration(text)) return (options.commit_interval = *time).count() > 0;
    return !ParseNumber<int64_t>(text) &&
           (options.commit_bytes = ParseByteSize(text).value_or(0)) > 0;
  });
}

template <typename Options>
void ListCommitEvery(FieldTable& t, Options& o, std::string_view help) {
  t.Parsed("commit_every", "TIME,SIZE", help,
           "a time such as 30s or 5m, a size such as 64M, or both",
           [&](const std::string& list) { return ParseCommitEvery(list, o); })
      .Member("commit_interval");
}

void List(FieldTable& t, MirrorOptions& o) {
  t.Begin({"MirrorOptions", "MirrorFields", "", CommandsOf(kMirror), kLocal});
  t.Names("tables", o.tables,
          "The tables to mirror, each as TABLE, SCHEMA.TABLE, SCHEMA.* or *. The mirror remembers "
          "them [all]")
      .value_name = "TABLES";
  t.Switch("follow", o.follow, "Keep applying the database's changes, until stopped");
  ListCommitEvery(
      t, o, "Commit after this much time or this many changes, whichever comes first [10s,256M]");
  t.Switch("allow_unlimited_wal", o.allow_unlimited_wal,
           "Accept that a stopped mirror can fill the database's disk, if max_slot_wal_keep_size "
           "sets no limit");
}

void List(FieldTable& t, IngestOptions& o) {
  t.Begin({"IngestOptions", "IngestFields", "", CommandsOf(kIngest), kLocal});
  t.Switch("follow", o.follow, "Keep waiting for more files or messages, until stopped");
  ListCommitEvery(
      t, o, "Commit after this much time or this much input, whichever comes first [30s,256M]");
  t.Text("checkpoint", o.checkpoint, "NAME",
         "The name under which the table remembers what it has had of the source [the "
         "source's absolute path, or its topic]");

  t.Begin(
      {"IngestOptions", "IngestFields", "FOR A STREAM OF CHANGES", CommandsOf(kIngest), kLocal});
  t.Choice("envelope", o.envelope, WordsFor(o.envelope), "The input is Debezium's events");
  t.Text("op_column", o.op_column, "NAME", "The column that holds I, U or D, as from AWS DMS");
  t.Parsed("remember_deletes", "TIME",
           "How long deletes are remembered, so that a late event does not bring a deleted row "
           "back [7d]",
           "a time such as 36h or 7d", [&](const std::string& text) {
             const auto time = ParseDuration(text);
             if (time) o.remember_deletes = std::chrono::ceil<std::chrono::seconds>(*time);
             return time.has_value();
           });
  t.Text("placeholder", o.placeholder, "TEXT",
         "Debezium's text for an unchanged value [__debezium_unavailable_value]");
  t.Switch("merge_tables", o.merge_tables,
           "Take the events of several tables, such as shards, as those of one");

  KafkaOptions& kafka = o.kafka;
  t.Begin({"KafkaOptions", "IngestFields", "FOR KAFKA", CommandsOf(kIngest), kLocal});
  t.Text("kafka_config", kafka.config_file, "FILE",
         "A file of librdkafka's settings, such as those for TLS and SASL, as KEY=VALUE lines")
      .As(Field::Kind::kPath)
      .Member("config_file");
  t.Map("kafka_options", kafka.settings, "librdkafka's settings, which win over those of the file")
      .In(kPython)
      .Member("settings");
  t.Text("schema_registry", kafka.schema_registry, "URL",
         "The registry that has the schemas of Avro messages");
  t.Choice("key_format", kafka.key_format, WordsFor(kafka.key_format),
           "Take each message's key as text, as a binary integer, or as bytes to store in "
           "hexadecimal [text, JSON and Avro are detected]");
  t.Switch("skip_lost_messages", kafka.skip_lost_messages,
           "Go on after messages that Kafka has deleted before they were read");
  t.Switch("keys_keep_partition", kafka.keys_keep_partition,
           "No key moves to another partition, so a table without an ordering column can take "
           "messages that come late");
}

void List(FieldTable& t, ReadOptions& o) {
  constexpr Commands kRows = CommandsOf(kRead, kChanges);
  constexpr Commands kSnapshots = CommandsOf(kRead, kFiles);
  constexpr auto kTime = Field::Kind::kTime;
  t.Begin({"ReadOptions", "ReadFields", "", kRows | kSnapshots});
  t.Names("columns", o.columns, "Return only these columns").For(kRows);
  t.Text("where", o.where, "SQL", "Take only the rows that meet this SQL condition")
      .For(kRows | CommandsOf(kFiles, kDelete, kOverwrite));
  t.Number("limit", o.limit, 0, INT64_MAX, "Return at most this many rows").For(kRows);
  t.Text("since", o.since, "TIME",
         "Take only what was committed after this time: an instant, a date, an RFC 3339 time or "
         "earliest")
      .As(kTime)
      .For(kRows | kSnapshots | CommandsOf(kTimeline));
  t.Text("until", o.until, "TIME", "Take only what was committed up to this time").As(kTime);
  t.Text("as_of", o.as_of, "TIME", "Read the table as it was at this time")
      .As(kTime)
      .For(kSnapshots);
  t.Switch("read_optimized", o.read_optimized,
           "Read only the base files, without the changes in the logs")
      .For(kSnapshots);
  t.Switch("meta", o.meta_columns, "Include Hudi's five meta columns")
      .For(kRows)
      .Member("meta_columns");
}

void List(FieldTable& t, ServiceOptions& o) {
  t.Begin({"ServiceOptions", "", "", kServices});
  t.Switch("dry_run", o.dry_run, kDryRunHelp);
  t.Text("retain", o.retain, "N|TIME",
         "How much history to keep: a number of commits, or a time such as 36h or 7d [the table's "
         "setting: 7 days by default]")
      .As(Field::Kind::kAmount)
      .For(CommandsOf(kClean));
  t.Names("sort_by", o.sort_by, "Rewrite files of any size, sorted by these columns")
      .MayBeEmpty()
      .For(CommandsOf(kCluster));
  t.Switch("keep_files", o.keep_files,
           "Keep the metadata table's list of files, and drop only the rest")
      .For(CommandsOf(kDropMetadata));
}

void List(FieldTable& t, AlterOptions& o) {
  t.Begin({"AlterOptions", "", "", CommandsOf(kAlter)});
  t.Texts("add", o.add, "'A TYPE'", "Add a column, such as 'tip double' or 'address.zip string'");
  t.Texts("rename", o.rename, "A=B", "Give a column another name");
  t.Texts("drop", o.drop, "A", "Remove a column, with its values");
  t.Texts("type", o.type, "'A TYPE'", "Give a column another type, which must hold all its values");
  t.Choice("table_version", o.table_version, Words<int>{{"6", 6}, {"8", 8}, {"9", 9}},
           "Change the version of Hudi's format; to or from 6, the table loses its past");
  t.Switch("dry_run", o.dry_run, kDryRunHelp);
}

void List(FieldTable& t, SyncOptions& o) {
  t.Begin({"SyncOptions", "", "", CommandsOf(kSync), kLocal});
  t.Switch("full", o.full, "Compare all partitions, and follow a table that has moved");
  t.Switch("take_over", o.take_over,
           "Take the name in the catalog away from another table that has it, such as the original "
           "of a copy");
  t.Switch("dry_run", o.dry_run, "Show the plan, and change nothing");
  t.Text("script", o.script, "FILE",
         "Write SQL statements for beeline to this file, and do not change the catalog; - is "
         "standard output")
      .As(Field::Kind::kPath);
  List(t, o.target, "", CommandsOf(kSync));
}

void List(FieldTable& t, PublishOptions& o) {
  t.Begin({"PublishOptions", "", "", CommandsOf(kPublish)});
  t.Names("formats", o.formats, "The formats to publish in from now on: iceberg, delta or both")
      .Flag("--as")
      .value_name = "FORMATS";
  t.Names("stop", o.stop, "The formats to publish in no longer. Their files are deleted")
      .value_name = "FORMATS";
}

void List(FieldTable& t, RefreshOptions& o) {
  t.Begin({"RefreshOptions", "RefreshFields", "", kRefreshes});
  const Words<Rebuild> rebuilds = {
      {"always", Rebuild::kAlways}, {"never", Rebuild::kNever}, {"auto", Rebuild::kIfNeeded}};
  t.AddWord("rebuild", {"always", "never", "auto"},
            "When to work the view out again from all rows of its tables [auto: only if it has to]",
            [&o, rebuilds](const std::string& word) { o.rebuild = rebuilds.at(word); })
      .For(CommandsOf(kRefreshView))
      .has_truth_words = true;
  ListServices(t, o.services);
  ListFormats(t, o.publish);
  List(t, o.sync_to, "RefreshFields", kRefreshes);
}

// What C++ takes as arguments of a call, and not in a struct.
void ListArguments(FieldTable& t, Request& o) {
  t.Begin({"", "", "", CommandsOf(kCreateSavepoint)});
  t.Choice("scope", o.scope,
           Words<OverwriteScope>{{"table", OverwriteScope::kTable},
                                 {"partitions", OverwriteScope::kPartitions}},
           "Replace the whole table, or only the partitions that the input has rows for")
      .For(CommandsOf(kOverwrite))
      .In(kLocal);
  t.Choice("count", o.counting,
           Words<RowCounting>{{"auto", RowCounting::kIfCheap},
                              {"exact", RowCounting::kExact},
                              {"none", RowCounting::kNone}},
           "Whether to count rows; auto does unless large logs would have to be merged")
      .For(CommandsOf(kInfo))
      .In(kLocal);
  t.Text("to", o.to, "TIME",
         "In place of a savepoint: bring back the table of this instant, date or time by a new "
         "commit")
      .As(Field::Kind::kTime)
      .For(CommandsOf(kRestore));
  // On the command line, these three are positional.
  t.Text("instant", o.instant, "INSTANT", "The instant of the commit to undo")
      .For(CommandsOf(kRevert))
      .In(kPython | kFlight);
  t.Text("savepoint", o.savepoint, "INSTANT", "The savepoint's instant")
      .For(CommandsOf(kRestore, kDropSavepoint))
      .In(kPython | kFlight);
  t.Text("at", o.savepoint, "TIME", "Save the table as of this instant, date or time [now]")
      .As(Field::Kind::kTime)
      .In(kPython | kFlight);
  t.Text("comment", o.comment, "TEXT", "A note to keep with the savepoint").MayBeEmpty();
}

}  // namespace

std::vector<Field> FieldsOf(Request& request) {
  FieldTable table;
  ListArguments(table, request);
  List(table, request.write);
  List(table, request.read);
  List(table, request.ingest);
  List(table, request.mirror);
  List(table, request.service);
  List(table, request.sync);
  List(table, request.publish);
  List(table, request.refresh);
  List(table, request.input);
  List(table, request.options);
  List(table, request.memory);
  List(table, request.alter);
  return std::move(table).Finish();
}

}  // namespace weir::api
