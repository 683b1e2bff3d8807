// The fields of every result. JSON, Python's classes and docs/reference/fields.md all follow from these
// tables; after a change, `make docs` writes the last two anew.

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
  void AddWord(const char* name, const std::string& word, std::string_view words) {
    Add(name, word);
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

void List(Sheet& s, const ServiceResult& r) {
  s.Name("ServiceResult", "What a service has done or, in a dry run, would do.");
  s.Add("service", r.service);
  s.AddIfAny("instant", r.instant, "Its last on the timeline, if it has made any.");
  s.Add("file_groups", r.file_groups, "Those that it rewrote.");
  s.Add("files_written", r.files_written);
  s.Add("bytes_written", r.bytes_written);
  s.Add("files_deleted", r.files_deleted);
  s.Add("bytes_deleted", r.bytes_deleted);
  s.Add("instants", r.instants, "Those that it archived or undid.");
  s.Add("obstacles", r.obstacles, "Of a purge: why deleted rows may still be in some file.");
}

void List(Sheet& s, const SyncedTable& r) {
  s.Name("SyncedTable", "What a sync has done to one table of the catalog.");
  s.Add("name", r.name);
  s.Add("created", r.created);
  s.Add("altered", r.altered, "Any of columns, location, format and properties.");
  s.Add("full", r.full, "Whether all partitions were compared.");
  s.Add("added", r.added, "This and the next three are partitions, by Hive's names for them.");
  s.Add("moved", r.moved);
  s.Add("touched", r.touched);
  s.Add("dropped", r.dropped);
}

void List(Sheet& s, const ColumnChange& r) {
  s.Name("ColumnChange", "A top-level column that a write has changed.");
  s.Add("name", r.name);
  s.AddIfAny("before", r.before ? r.before->ToString() : "",
             "Its type, as Arrow spells it. A new column has none.");
  s.AddIfAny("after", r.after ? r.after->ToString() : "",
             "A column that is gone has none. A struct that gets a field has a new type.");
}

void ListDetailsOfCommit(Sheet& s, const WriteResult& r, double seconds) {
  s.BeginDetails();
  s.AddIfAny("completion_time", r.completion_time, "When it completed, in the form of an instant.");
  s.Add("retries", r.retries, "How often it lost to another writer.");
  s.Add("services", r.services, "What the services that were due did afterwards.");
  s.Add("synced", r.synced, "What the sync did afterwards.");
  s.AddIfAny("service_error", r.service_error.message(),
             "Why a service or the sync failed. The commit stands.");
  s.Add("files_written", r.files_written, "Data files.");
  s.Add("bytes_written", r.bytes_written);
  s.Add("spilled_bytes", r.spilled_bytes,
        "Written to scratch disk, since it did not fit in memory.");
  s.Add("peak_memory_bytes", r.peak_memory_bytes,
        "The most that Weir has held in the process. The command gives its resident size.");
  s.Add("seconds", seconds, "From opening the table to the end of the services and the sync.");
}

void List(Sheet& s, const Timed<WriteResult>& write) {
  const WriteResult& r = write.result;
  s.Name("WriteResult",
         "One commit. A count of the table's rows is null where the write cannot tell.");
  s.AddIfAny("instant", r.instant,
             "Hudi's time for it, as yyyyMMddHHmmssSSS. There is none if nothing changed.");
  s.Add("input_rows", r.input_rows, "Rows that were read from the input.");
  s.Add("inserted", r.inserted, "A write to a bucket's log knows none of the three counts.");
  s.Add("updated", r.updated,
        "An overwrite does not know this, nor does an append unless it deletes.");
  s.Add("deleted", r.deleted, "It is known where `updated` is.");
  s.Add("skipped", r.skipped,
        "Input rows that were superseded within the input, were older than the stored row or its "
        "delete, or deleted an absent key. Of rows for a bucket's log, only the first kind is "
        "known.");
  s.Add("repeated", r.repeated,
        "The idempotency key was known. The times are then those of the earlier commit.");
  s.Add("column_changes", r.column_changes);
  s.Add("notes", r.notes, "What to know of a table that it has created.");
  ListDetailsOfCommit(s, r, write.seconds);
  s.Add("bad_rows", r.bad_rows, "Rows that were set aside. They are not among the input rows.");
  s.Add("file_groups_replaced", r.file_groups_replaced, "By an overwrite.");
}

void List(Sheet& s, const Timed<RefreshResult>& refresh) {
  const RefreshResult& r = refresh.result;
  s.Name("RefreshResult", "One commit to a view. A row that changes is deleted and inserted.");
  s.AddIfAny("instant", r.write.instant, "There is none if no table had a new commit.");
  s.Add("inserted", r.write.inserted);
  s.Add("deleted", r.write.deleted);
  s.Add("source_rows", r.source_rows, "The rows or changes that were read.");
  s.Add("rebuilt", r.rebuilt);
  s.AddIfAny("reason", r.reason, "Why a rebuild was needed.");
  ListDetailsOfCommit(s, r.write, refresh.seconds);
  s.Add("column_changes", r.write.column_changes);
  s.Add("state_bytes_written", r.state_bytes_written);
}

void List(Sheet& s, const SavepointInfo& r) {
  s.Name("Savepoint", "A commit whose files are kept from the cleaner.");
  s.Add("instant", r.instant);
  s.Add("files", r.files);
  s.Add("comment", r.comment);
}

void List(Sheet& s, const CheckResult::Fault& r) {
  s.Name("Fault", "Something that a check has found.");
  s.AddWord("kind", r.kind, R"("duplicate", "missing", "orphaned", "hidden", "damaged")");
  s.Add("path", r.path, "Of a file or a partition, from the table's folder.");
  s.Add("message", r.message);
}

void List(Sheet& s, const CheckResult& r) {
  s.Name("CheckResult", "What a check has read and found. A sound table has no faults.");
  s.Add("faults", r.faults);
  s.Add("files", r.files);
  s.Add("rows", r.rows);
}

void List(Sheet& s, const TimelineEntry& r) {
  s.Name("Instant", "One action on a table's timeline.");
  s.Add("instant", r.instant);
  s.Add("action", r.action, "Hudi's word, such as commit, deltacommit or clean.");
  s.AddWord("state", r.state, R"("requested", "inflight", "completed")");
  s.AddIfAny("completion_time", r.completion_time);
  s.AddIfAny("operation", r.operation, "Of a completed write, such as UPSERT.");
}

void List(Sheet& s, const TableInfo& r) {
  s.Name("TableInfo", "A table's shape, and the size of its current snapshot.");
  s.Add("name", r.name);
  s.AddWord("table_type", WordOf(r.table_type), R"("mor", "cow")");
  s.Add("table_version", r.table_version);
  s.Add("key", r.key);
  s.Add("ordering_by", r.ordering_by);
  s.Add("partition_by", r.partition_by);
  s.Add("buckets", r.buckets);
  s.Add("global_key", r.global_key);
  s.AddIfAny("last_commit", r.last_commit);
  s.Add("partitions", r.partitions);
  s.Add("base_files", r.base_files);
  s.Add("base_bytes", r.base_bytes);
  s.Add("log_files", r.log_files);
  s.Add("log_bytes", r.log_bytes);
  s.Add("rows", r.rows, "As many as a read gives, if they were counted. It is never an estimate.");
  s.Add("base_rows", r.base_rows, "Those in base files, whatever the logs add or delete.");
  s.Add("groups_with_logs", r.groups_with_logs, "The file groups that a compaction would merge.");
  s.Add("small_groups", r.small_groups, "The file groups that a clustering would merge.");
  s.Add("compacts_inline", r.compacts_inline, "Whether writes compact this table.");
  s.Add("commits_until_compaction", r.commits_until_compaction,
        "The write that will compact: 1 is the next. Null unless writes compact by a count of "
        "commits.");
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
  s.Name("ViewSource", "A table that a view reads.");
  s.Add("name", r.name);
  s.Add("path", r.path);
  s.AddIfAny("instant", r.instant, "The last of its commits that the view has.");
  s.Add("commits_behind", r.problem.ok() ? std::optional(r.commits_behind) : std::nullopt);
  s.AddIfAny("problem", r.problem.message(), "Why it is not known how far the view is behind.");
}

void List(Sheet& s, const ViewInfo& r) {
  s.Name("ViewInfo", "A view's query, and how far behind it is.");
  s.Add("sql", r.sql);
  s.Add("sources", r.sources);
  s.Add("last_refresh", r.last_refresh);
  s.Add("state_bytes", r.state_bytes);
  s.AddIfAny("problem", r.problem.message(), "Why a refresh would rebuild or fail.");
}

template <typename... Outcomes>
std::vector<ResultType> TypesOf(const Outcomes&... results) {
  return {Sheet::Of(results).type...};
}

}  // namespace

Report ToJson(const Timed<WriteResult>& write) { return Sheet::Of(write).json; }
Report ToJson(const Timed<RefreshResult>& refresh) { return Sheet::Of(refresh).json; }
Report ToJson(const ServiceResult& result) { return Sheet::Of(result).json; }
Report ToJson(const SyncedTable& table) { return Sheet::Of(table).json; }
Report ToJson(const SavepointInfo& savepoint) { return Sheet::Of(savepoint).json; }
Report ToJson(const CheckResult& result) { return Sheet::Of(result).json; }
Report ToJson(const TimelineEntry& entry) { return Sheet::Of(entry).json; }
Report ToJson(const FileSliceInfo& slice) { return Sheet::Of(slice).json; }
Report ToJson(const ViewInfo& info) { return Sheet::Of(info).json; }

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
  return TypesOf(ServiceResult(), SyncedTable(), ColumnChange(), Timed<WriteResult>{{}, 0},
                 Timed<RefreshResult>{{}, 0}, SavepointInfo(), CheckResult::Fault(), CheckResult(),
                 TimelineEntry(), TableInfo(), ViewInfo::Source(), ViewInfo());
}

}  // namespace weir::api
