// The fields of every result. JSON, Python's classes and docs/reference/fields.md all follow from
// these tables; after a change, `make docs` writes the last two anew.

#include "api/reports.h"

#include <arrow/type.h>

#include "config/words.h"

namespace weir::api {
namespace {

// Gets the fields of one result: their values, and what to say of them.
class Sheet {
 public:
  template <typename Outcome>
  static Sheet Of(const Outcome& result) {
    Sheet sheet;
    List(sheet, result);  // One of the tables below.
    return sheet;
  }

  void Name(std::string_view name, std::string_view meaning) { type = {name, meaning}; }
  // Python's repr leaves out those that are added from now on.
  void BeginDetails() { is_detail_ = true; }

  template <typename T>
  void Add(const char* name, const T& value, std::string_view meaning = "") {
    json[name] = ValueOf(value);
    type.fields.push_back({name, TypeOf(value), meaning, is_detail_});
  }
  // For a text that is null if it is empty.
  void AddIfAny(const char* name, const std::string& text, std::string_view meaning = "") {
    Add(name, text.empty() ? std::nullopt : std::optional(text), meaning);
  }
  // For a text that is one of `words`, which are in quotes.
  void AddWord(const char* name, const std::string& word, std::string_view words,
               std::string_view meaning) {
    Add(name, word, meaning);
    type.fields.back().type = Concat("Literal[", words, "]");
  }

  Report json = Report::object();
  ResultType type;

 private:
  template <typename T>
  static Report ValueOf(const T& value) {
    if constexpr (requires { value.has_value(); }) {
      return value ? ValueOf(*value) : Report();
    } else if constexpr (std::is_constructible_v<Report, T>) {
      return value;
    } else if constexpr (requires { value.front(); }) {
      Report list = Report::array();
      for (const auto& each : value) list.push_back(ValueOf(each));
      return list;
    } else {
      return Of(value).json;
    }
  }

  template <typename T>
  static std::string TypeOf(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      return std::is_same_v<T, bool> ? "bool" : std::is_integral_v<T> ? "int" : "float";
    } else if constexpr (std::is_same_v<T, std::string>) {
      return "str";
    } else if constexpr (requires { typename T::value_type; }) {
      const std::string inner = TypeOf(typename T::value_type());
      return requires { value.front(); } ? "list[" + inner + "]" : inner + " | None";
    } else {
      return std::string(Of(value).type.name);
    }
  }

  bool is_detail_ = false;
};

constexpr std::string_view kProfileMeaning =
    "The time, requests and bytes of each stage of the job.";

void List(Sheet& s, const Stage& r) {
  s.Name("Stage", "What one stage of a job has cost. Scratch disk does not count.");
  s.Add("name", r.name, "The stage, such as input, lookup, write or commit.");
  s.Add("seconds", r.seconds, "The time that the stage took, by the clock.");
  s.Add("requests", r.requests,
        "The requests to S3 or a catalog, and the operations on local files.");
  s.Add("bytes_read", r.bytes_read, "The bytes that the stage read, from input files too.");
  s.Add("bytes_written", r.bytes_written, "The bytes that the stage wrote.");
}

void List(Sheet& s, const ServiceResult& r) {
  s.Name("ServiceResult", "What a service has done or, in a dry run, would do.");
  s.Add("service", r.service, "The service: compact, clean, archive, cluster, purge or restore.");
  s.AddIfAny("instant", r.instant,
             "The last instant that the service put on the timeline, if any.");
  s.Add("file_groups", r.file_groups, "The number of file groups that the service rewrote.");
  s.Add("files_written", r.files_written, "The number of data files that the service wrote.");
  s.Add("bytes_written", r.bytes_written, "The size of the files that the service wrote.");
  s.Add("files_deleted", r.files_deleted, "The number of files that the service deleted.");
  s.Add("bytes_deleted", r.bytes_deleted, "The size of the files that the service deleted.");
  s.Add("instants", r.instants,
        "The number of instants that were archived, or undone by a restore.");
  s.Add("obstacles", r.obstacles,
        "After a purge, the reasons why deleted rows may still be in some file.");
  s.BeginDetails();
  s.AddIfAny("service_error", r.service_error.message(),
             "Why publishing or the sync failed. The service stands all the same.");
  s.Add("profile", r.profile,
        "The time, requests and bytes of each stage. It is empty for a service that ran after a "
        "write, since the write's profile has it.");
}

void List(Sheet& s, const SyncedTable& r) {
  s.Name("SyncedTable", "What a sync has done to one table of the catalog.");
  s.Add("name", r.name, "The table's name in the catalog.");
  s.Add("created", r.created, "Whether the sync created the table there.");
  s.Add("removed", r.removed, "Whether the sync removed it, as an Iceberg form that is gone.");
  s.Add("altered", r.altered,
        "What the sync changed: any of columns, location, format, properties and metadata.");
  s.Add("full", r.full, "Whether the sync compared all partitions.");
  s.Add("added", r.added, "The partitions that the sync added, by Hive's names for them.");
  s.Add("moved", r.moved, "The partitions whose location the sync corrected.");
  s.Add("touched", r.touched, "The partitions that the sync marked as written to.");
  s.Add("dropped", r.dropped, "The partitions that the sync dropped.");
}

void List(Sheet& s, const PublishedForm& r) {
  s.Name("PublishedForm", "A table as the engines of another format see it.");
  s.AddWord("format", r.format, R"("iceberg", "delta")", "The format.");
  s.AddIfAny("location", r.location,
             "What an engine opens: the latest metadata file for Iceberg, and the table's folder "
             "for Delta.");
  s.Add("version", r.version, "The latest version, as the format counts them.");
  s.AddIfAny("commit", r.commit, "The instant of the last commit that this version shows.");
  s.Add("commits_behind", r.commits_behind,
        "The number of later commits, which this version lacks. Archived ones are not counted.");
  s.AddIfAny("problem", r.problem,
             "Why the form cannot be used as it is. The other fields are then null.");
}

void List(Sheet& s, const PublishResult& r) {
  s.Name("PublishResult", "What a table is published as, after a call that publishes it.");
  s.Add("published", r.published, "The table's forms.");
  s.Add("stopped", r.stopped, "The formats whose files the call has deleted.");
  s.BeginDetails();
  s.Add("files_written", r.files_written, "The number of files that the call wrote.");
  s.Add("bytes_written", r.bytes_written, "The size of the files that the call wrote.");
  s.Add("synced", r.synced, "What the sync to a catalog did afterwards.");
  s.AddIfAny("service_error", r.service_error.message(),
             "Why the sync failed. The forms stand all the same.");
  s.Add("profile", r.profile, kProfileMeaning);
}

void List(Sheet& s, const AlterResult& r) {
  s.Name("AlterResult", "What a change of columns or version has done or, in a dry run, would do.");
  s.AddIfAny("instant", r.instant, "The last commit that the change made, if any.");
  s.Add("changes", r.changes, "The changes, in words. It is empty if the table was as asked.");
  s.Add("losses", r.losses, "What the table loses by the changes.");
  s.Add("views", r.views, "What becomes of each view that the changes affect.");
  s.Add("file_groups", r.file_groups, "The number of file groups that are rewritten.");
  s.Add("bytes_rewritten", r.bytes_rewritten, "The size of those file groups before the change.");
  s.BeginDetails();
  s.Add("bytes_written", r.bytes_written, "The size of the data files that the change wrote.");
  s.Add("synced", r.synced, "What the sync to a catalog did after the change.");
  s.AddIfAny("service_error", r.service_error.message(),
             "Why publishing or the sync failed. The change stands all the same.");
  s.Add("profile", r.profile, kProfileMeaning);
}

void List(Sheet& s, const ColumnChange& r) {
  s.Name("ColumnChange", "A top-level column that a write has changed.");
  s.Add("name", r.name, "The column's name.");
  s.AddIfAny("before", r.before ? r.before->ToString() : "",
             "The old type, as Arrow spells it. It is null for a new column.");
  s.AddIfAny("after", r.after ? r.after->ToString() : "",
             "The new type. It is null for a column that is gone. A struct that gets a field has a "
             "new type.");
}

constexpr std::string_view kColumnChangesMeaning =
    "The columns that the commit added or gave another type.";

void ListDetailsOfCommit(Sheet& s, const WriteResult& r, double seconds) {
  s.BeginDetails();
  s.AddIfAny("completion_time", r.completion_time,
             "The time at which the commit completed, written as an instant is.");
  s.Add("retries", r.retries,
        "How often the write started again because another writer came first.");
  s.Add("services", r.services, "What the services that were due did after the commit.");
  s.Add("published", r.published,
        "The other formats that show the commit: iceberg, delta or both.");
  s.Add("synced", r.synced, "What the sync to a catalog did after the commit.");
  s.AddIfAny("service_error", r.service_error.message(),
             "Why a service, publishing or the sync failed. The commit stands all the same.");
  s.Add("files_written", r.files_written, "The number of data files that the commit wrote.");
  s.Add("bytes_written", r.bytes_written, "The size of the data files that the commit wrote.");
  s.Add("spilled_bytes", r.spilled_bytes,
        "The bytes that went to scratch disk, since they did not fit in memory.");
  s.Add("peak_memory_bytes", r.peak_memory_bytes,
        "The most memory that Weir has held in the process. The command reports its peak resident "
        "size.");
  s.Add("seconds", seconds,
        "The time from opening the table to the end of the services and the sync.");
  s.Add("profile", r.profile, kProfileMeaning);
}

void List(Sheet& s, const Timed<WriteResult>& write) {
  const WriteResult& r = write.result;
  s.Name("WriteResult",
         "What one write has done. A count of rows is null where the write cannot tell.");
  s.AddIfAny("instant", r.instant,
             "The commit's name: the time at which it began, as yyyyMMddHHmmssSSS. It is null if "
             "there was nothing to commit.");
  s.Add("input_rows", r.input_rows, "The number of rows that were read from the input.");
  s.Add("inserted", r.inserted,
        "The number of rows that were inserted. It is null, as are `updated` and `deleted`, if "
        "rows went to the logs of buckets without a lookup.");
  s.Add("updated", r.updated,
        "The number of rows that were updated. It is null for an overwrite. It is null for an "
        "append too, unless rows of its input have `_hoodie_is_deleted`.");
  s.Add("deleted", r.deleted,
        "The number of rows that were deleted. It is null whenever `updated` is.");
  s.Add("skipped", r.skipped,
        "The number of input rows that changed nothing: they lost to another input row, were older "
        "than the stored row or its delete, or deleted a key that the table lacks. Without a "
        "lookup, only the first kind is counted.");
  s.Add("repeated", r.repeated,
        "Whether an earlier commit had the idempotency key. `instant` and `completion_time` are "
        "then those of the earlier commit.");
  s.Add("column_changes", r.column_changes, kColumnChangesMeaning);
  s.Add("notes", r.notes, "Remarks on a table that this write has created.");
  ListDetailsOfCommit(s, r, write.seconds);
  s.Add("bad_rows", r.bad_rows,
        "The number of bad rows that were set aside. `input_rows` does not count them.");
  s.Add("file_groups_replaced", r.file_groups_replaced,
        "The number of file groups that an overwrite replaced.");
}

void List(Sheet& s, const Timed<RefreshResult>& refresh) {
  const RefreshResult& r = refresh.result;
  s.Name("RefreshResult",
         "What one refresh has done to a view. A row that changes is deleted and inserted.");
  s.AddIfAny("instant", r.write.instant,
             "The view's new commit. It is null if no source table had a new commit.");
  s.Add("inserted", r.write.inserted, "The number of rows that the view gained.");
  s.Add("deleted", r.write.deleted, "The number of rows that the view lost.");
  s.Add("source_rows", r.source_rows,
        "The number of rows, or of changes, that were read from the source tables.");
  s.Add("rebuilt", r.rebuilt,
        "Whether the view was worked out again from all rows of its source tables.");
  s.AddIfAny("reason", r.reason, "Why a rebuild was needed.");
  ListDetailsOfCommit(s, r.write, refresh.seconds);
  s.Add("column_changes", r.write.column_changes, kColumnChangesMeaning);
  s.Add("state_bytes_written", r.state_bytes_written,
        "The bytes of state that the refresh stored for later refreshes.");
  s.Add("lag_seconds", r.lag_seconds,
        "How long the oldest source commit had waited when the refresh ended. It is 0 after a "
        "rebuild.");
}

void List(Sheet& s, const SavepointInfo& r) {
  s.Name("Savepoint", "A commit whose files are protected from cleaning.");
  s.Add("instant", r.instant, "The commit's instant, which also names the savepoint.");
  s.Add("files", r.files, "The number of files that the savepoint protects.");
  s.Add("comment", r.comment, "The note that was stored with the savepoint.");
}

void List(Sheet& s, const CheckResult::Fault& r) {
  s.Name("Fault", "Something wrong that a check has found.");
  s.AddWord("kind", r.kind, R"("duplicate", "missing", "orphaned", "hidden", "damaged")",
            "The kind of fault.");
  s.Add("path", r.path, "The file or partition, relative to the table's folder.");
  s.Add("message", r.message, "What is wrong.");
}

void List(Sheet& s, const CheckResult& r) {
  s.Name("CheckResult", "What a check has read and found.");
  s.Add("faults", r.faults, "The faults. A sound table has none.");
  s.Add("files", r.files, "The number of files that were read.");
  s.Add("rows", r.rows, "The number of rows that were read.");
  s.BeginDetails();
  s.Add("profile", r.profile, kProfileMeaning);
}

void List(Sheet& s, const TimelineEntry& r) {
  s.Name("Instant", "One action on a table's timeline.");
  s.Add("instant", r.instant,
        "The action's name: the time at which it began, as yyyyMMddHHmmssSSS.");
  s.Add("action", r.action, "Hudi's word for the action, such as commit, deltacommit or clean.");
  s.AddWord("state", r.state, R"("requested", "inflight", "completed")",
            "Whether the action is planned, under way or done.");
  s.AddIfAny("completion_time", r.completion_time, "The time at which the action completed.");
  s.AddIfAny("operation", r.operation,
             "What kind of write a completed commit was, such as UPSERT.");
  s.Add("inserted", r.inserted, "The number of rows that a completed write inserted.");
  s.Add("updated", r.updated, "The number of rows that a completed write updated.");
  s.Add("deleted", r.deleted,
        "The number of rows that a completed write deleted. It is null for an overwrite that "
        "replaced rows.");
  s.Add("sent_to_buckets", r.sent_to_buckets,
        "The number of rows that a write put into the logs of buckets. The three counts above are "
        "then null.");
}

void List(Sheet& s, const UpkeepHold& r) {
  s.Name("UpkeepHold", "Something that keeps cleaning or archival from going on.");
  s.AddWord("kind", r.kind, R"("savepoint", "unfinished", "view")",
            "A savepoint, an unfinished action, or a view that is behind.");
  s.Add("instant", r.instant,
        "The savepoint, the unfinished action, or the first commit that the view lacks.");
  s.Add("message", r.message, "What is held back, and how to release it.");
}

void List(Sheet& s, const TableInfo& r) {
  s.Name("TableInfo", "How a table was created, and how large it is now.");
  s.Add("name", r.name, "The table's name.");
  s.AddWord("table_type", WordOf(r.table_type), R"("mor", "cow")",
            "Merge-on-read or copy-on-write.");
  s.Add("table_version", r.table_version, "The version of Hudi's format: 6, 8 or 9.");
  s.Add("key", r.key, "The key columns.");
  s.Add("ordering_by", r.ordering_by, "The ordering columns. Without any, the later write wins.");
  s.Add("partition_by", r.partition_by, "The partition columns.");
  s.Add("buckets", r.buckets, "The number of buckets in each partition, if the table has buckets.");
  s.Add("global_key", r.global_key,
        "Whether a key identifies a row in the whole table, and not just in its partition.");
  s.AddIfAny("last_commit", r.last_commit, "The instant of the latest commit.");
  s.AddIfAny("oldest_readable_commit", r.oldest_readable_commit,
             "The instant of the commit from which on the table's past is sure to be readable.");
  s.Add("partitions", r.partitions, "The number of partitions.");
  s.Add("base_files", r.base_files, "The number of current base files.");
  s.Add("base_bytes", r.base_bytes, "The size of the current base files.");
  s.Add("log_files", r.log_files, "The number of current log files.");
  s.Add("log_bytes", r.log_bytes, "The size of the current log files.");
  s.Add("rows", r.rows,
        "The number of rows that a read returns, if they were counted. It is never an estimate.");
  s.Add("base_rows", r.base_rows,
        "The number of rows in the base files, whatever the logs add or delete.");
  s.Add("groups_with_logs", r.groups_with_logs,
        "The number of file groups that a compaction would merge.");
  s.Add("small_groups", r.small_groups, "The number of file groups that a clustering would merge.");
  s.Add("compacts_inline", r.compacts_inline, "Whether writes compact this table.");
  s.Add("commits_until_compaction", r.commits_until_compaction,
        "Which write will compact: 1 is the next. It is null unless compaction goes by a count of "
        "commits.");
  s.Add("holds", r.holds, "What keeps cleaning or archival from going on, oldest first.");
  s.Add("published", r.published, "The other formats that the table is published in.");
}

void List(Sheet& s, const FileSliceInfo::File& r) {
  s.Add("path", r.path);
  s.Add("bytes", r.bytes);
}

// Python has a flatter class of its own for it.
void List(Sheet& s, const FileSliceInfo& r) {
  s.Add("partition", r.partition);
  s.Add("file_id", r.file_id);
  s.Add("base", r.base);
  s.Add("logs", r.logs);
}

void List(Sheet& s, const ViewInfo::Source& r) {
  const bool is_known = r.problem.ok();
  s.Name("ViewSource", "A table that a view reads.");
  s.Add("name", r.name, "The table's name in the view's SQL.");
  s.Add("path", r.path, "The table's folder or URI.");
  s.AddIfAny("instant", r.instant, "The table's last commit that the view has taken in.");
  s.Add("commits_behind", is_known ? std::optional(r.commits_behind) : std::nullopt,
        "The number of later commits, which the view lacks.");
  s.Add("seconds_behind", is_known ? std::optional(r.seconds_behind) : std::nullopt,
        "The age of the oldest commit that the view lacks, or 0 if it lacks none.");
  s.AddIfAny("problem", r.problem.message(), "Why Weir cannot tell how far the view is behind.");
}

void List(Sheet& s, const ViewInfo& r) {
  s.Name("ViewInfo", "A view's query, and how far the view is behind its tables.");
  s.Add("sql", r.sql, "The view's query.");
  s.Add("sources", r.sources, "The tables that the query reads.");
  s.Add("last_refresh", r.last_refresh, "The instant of the view's latest refresh.");
  s.Add("state_bytes", r.state_bytes,
        "The size of the state that the view keeps for its refreshes.");
  s.AddIfAny("problem", r.problem.message(),
             "Why the next refresh would have to rebuild, or would fail.");
}

void List(Sheet& s, const MirrorCommit& r) {
  s.Name("MirrorCommit", "One commit of a mirror to one of its tables.");
  s.Add("table", r.table, "The table as the database names it, such as public.orders.");
  s.Add("is_copy", r.is_copy, "Whether the rows were read from the table, and not from the log.");
  s.Add("write", Timed<WriteResult>{r.write, r.time.count()}, "What the commit has written.");
}

void List(Sheet& s, const MirroredTable& r) {
  constexpr std::array kStates = {"following", "copying", "stopped"};
  s.Name("MirroredTable", "One table of a mirror.");
  s.Add("name", r.name, "The table as the database names it.");
  s.Add("path", r.path, "Where the Hudi table is.");
  s.AddWord(
      "state", kStates.at(static_cast<size_t>(r.state)), R"("following", "copying", "stopped")",
      "Whether the table gets its changes, is being copied or waits for that, or has a problem.");
  s.AddIfAny("problem", r.problem, "Why the table is stopped, with the remedy.");
}

void List(Sheet& s, const MirrorStatus& r) {
  s.Name("MirrorStatus", "How far a mirror is behind, and what it costs its database.");
  s.Add("source", r.source, "The database's address, without a password.");
  s.Add("slot", r.slot, "The name of the mirror's replication slot, and of its publication.");
  s.Add("is_running", r.is_running, "Whether a mirror is streaming from the slot.");
  s.Add("position", r.position,
        "The tables that follow have every transaction that was committed before this LSN.");
  s.Add("lag_bytes", r.lag_bytes, "The WAL that the server has written since the slot's position.");
  s.Add("lag_seconds", r.lag_seconds,
        "The time since the tables were last known to have everything, or 0 if they have it now.");
  s.Add("retained_wal_bytes", r.retained_wal_bytes, "The WAL that the server keeps for the slot.");
  s.Add("safe_wal_bytes", r.safe_wal_bytes,
        "How much more the server may write before it gives up the slot, if there is a limit.");
  s.Add("tables", r.tables, "The tables that the mirror has, or is to have.");
  s.AddIfAny("problem", r.problem.message(), "Why the mirror cannot go on, with the remedy.");
}

void List(Sheet& s, const MirrorCheck& r) {
  s.Name("MirrorCheck", "How one table of a mirror compares with its source.");
  s.Add("table", r.table, "The table as the database names it.");
  s.Add("ok", r.ok(), "Whether the table has been compared, and no row differs.");
  s.Add("rows", r.rows, "The number of rows in the source.");
  s.Add("missing", r.missing, "The number of rows that only the source has.");
  s.Add("extra", r.extra, "The number of rows that only the Hudi table has.");
  s.Add("different", r.different, "The number of keys whose rows have other values.");
  s.Add("skipped", r.skipped, "The number of keys that changed during the comparison.");
  s.Add("keys", r.keys, "The keys of the first ten rows that are missing, extra or different.");
  s.AddIfAny("problem", r.problem, "Why the rows could not be compared.");
}

template <typename... Outcomes>
std::vector<ResultType> TypesOf(const Outcomes&... results) {
  return {Sheet::Of(results).type...};
}

}  // namespace

Report ToJson(const Timed<WriteResult>& write) { return Sheet::Of(write).json; }
Report ToJson(const Timed<RefreshResult>& refresh) { return Sheet::Of(refresh).json; }
Report ToJson(const Stage& stage) { return Sheet::Of(stage).json; }
Report ToJson(const ServiceResult& result) { return Sheet::Of(result).json; }
Report ToJson(const AlterResult& result) { return Sheet::Of(result).json; }
Report ToJson(const PublishResult& result) { return Sheet::Of(result).json; }
Report ToJson(const SyncedTable& table) { return Sheet::Of(table).json; }
Report ToJson(const SavepointInfo& savepoint) { return Sheet::Of(savepoint).json; }
Report ToJson(const CheckResult& result) { return Sheet::Of(result).json; }
Report ToJson(const TimelineEntry& entry) { return Sheet::Of(entry).json; }
Report ToJson(const FileSliceInfo& slice) { return Sheet::Of(slice).json; }
Report ToJson(const ViewInfo& info) { return Sheet::Of(info).json; }
Report ToJson(const MirrorCommit& commit) { return Sheet::Of(commit).json; }
Report ToJson(const MirrorStatus& status) { return Sheet::Of(status).json; }
Report ToJson(const MirrorCheck& check) { return Sheet::Of(check).json; }

// Python has a call of its own for the columns.
Report ToJson(const TableInfo& info) {
  Report report = Sheet::Of(info).json;
  Report& columns = report["columns"] = Report::array();
  for (const auto& field : info.schema->fields())
    columns.push_back({{"name", field->name()}, {"type", field->type()->ToString()}});
  return report;
}

std::string JsonLine(const Report& report) {
  return report.dump(-1, ' ', /*ensure_ascii=*/true, Report::error_handler_t::replace);
}

std::vector<ResultType> DescribeResults() {
  return TypesOf(Stage(), ServiceResult(), SyncedTable(), ColumnChange(), Timed<WriteResult>{{}, 0},
                 Timed<RefreshResult>{{}, 0}, SavepointInfo(), CheckResult::Fault(), CheckResult(),
                 TimelineEntry(), UpkeepHold(), PublishedForm(), PublishResult(), TableInfo(),
                 ViewInfo::Source(), ViewInfo(), AlterResult(), MirrorCommit(), MirroredTable(),
                 MirrorStatus(), MirrorCheck());
}

}  // namespace weir::api
