#include "services/alter/alter.h"

#include "base/text.h"
#include "sql/parse/type_names.h"
#include "txn/recovery.h"
#include "write/commit_size.h"

namespace weir::services {
namespace {

using schema::ColumnEdit;

// Both the name and the type may have spaces, so the type is the longest ending that is one.
Result<ColumnEdit> ParseTypedEdit(ColumnEdit::Kind kind, std::string_view given) {
  const std::string_view text = Trim(given);
  Status first_failure;
  for (size_t gap = text.find(' '); gap < text.size(); gap = text.find(' ', gap + 1)) {
    const auto field = sql::ParseType("", Trim(text.substr(gap)));
    if (field.ok())
      return ColumnEdit{kind, std::string(Trim(text.substr(0, gap))), "", (*field)->type()};
    if (first_failure.ok()) first_failure = At(Quoted(text), field.status());
  }
  ARROW_RETURN_NOT_OK(first_failure);
  return InvalidInput(Quoted(text), " is not a name and a type, such as 'tip double'");
}

// Each text may be a list, as for `schema`. A comma within a type parts nothing.
std::vector<std::string> ItemsOf(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) {
    items.emplace_back();
    for (int depth = 0; const char letter : list) {
      if (letter == '(' || letter == '<') ++depth;
      if (letter == ')' || letter == '>') --depth;
      letter == ',' && depth == 0 ? items.push_back("") : items.back().push_back(letter);
    }
  }
  return items;
}

Result<std::vector<ColumnEdit>> ParseEdits(const AlterOptions& options) {
  std::vector<ColumnEdit> edits;
  for (const std::string& path : ItemsOf(options.drop))
    edits.push_back({ColumnEdit::Kind::kDrop, std::string(Trim(path))});
  for (const std::string& text : ItemsOf(options.rename)) {
    const std::vector<std::string> names = Split(text, '=');
    if (names.size() != 2)
      return InvalidInput(Quoted(text), " is not an old name and a new one, such as fare=price");
    edits.push_back(
        {ColumnEdit::Kind::kRename, std::string(Trim(names[0])), std::string(Trim(names[1]))});
  }
  for (const std::string& text : ItemsOf(options.type)) {
    ARROW_ASSIGN_OR_RAISE(edits.emplace_back(), ParseTypedEdit(ColumnEdit::Kind::kRetype, text));
  }
  for (const std::string& text : ItemsOf(options.add)) {
    ARROW_ASSIGN_OR_RAISE(edits.emplace_back(), ParseTypedEdit(ColumnEdit::Kind::kAdd, text));
  }
  return edits;
}

}  // namespace

Result<AlterResult> Alter(txn::Job& job, const AlterOptions& options,
                          const ViewForecast& forecast) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<ColumnEdit> edits, ParseEdits(options));
  const std::optional<int> version = options.table_version;
  if (edits.empty() && !version) {
    return InvalidInput("say what to change, with ", Option("add"), ", ", Option("rename"), ", ",
                        Option("drop"), ", ", Option("type"), " or a table version");
  }
  AlterResult result;
  std::optional<scan::Snapshot> first;
  int attempts = 0;
  const auto attempt = [&](const scan::Snapshot& table) {
    // Made twice, as by two people at once, a swap of names would undo itself.
    if (first && first->schema.columns_mark != table.schema.columns_mark) {
      job.GiveUpWaiting();
      return Conflict("another writer has changed the table's columns meanwhile; look at them, ",
                      "and try again");
    }
    // By now an attempt has held the lock throughout, unless it takes too long for that.
    constexpr int kMostAttempts = 4;
    if (++attempts > kMostAttempts) {
      job.GiveUpWaiting();
      return Conflict("other writers keep committing while the table is rewritten; pause them");
    }
    first = table;
    result = {};
    std::optional<schema::EditedSchema> edited;
    if (!edits.empty()) ARROW_RETURN_NOT_OK(PlanColumnChange(job, table, edits).Value(&edited));
    if (edited && edited->edits.empty()) edited.reset();
    AlterResult of_version;
    if (version) {
      const bool merges_logs = edited && NeedsRewrite(*edited);
      ARROW_RETURN_NOT_OK(PlanVersionChange(job, table, *version, !merges_logs, of_version));
    }
    ARROW_ASSIGN_OR_RAISE(result.views,
                          forecast(edited ? &*edited : nullptr,
                                   version && ReplacesTimeline(table.config.version, *version)));
    if (edited) ARROW_RETURN_NOT_OK(ChangeColumns(job, table, *edited, options.dry_run, result));
    std::ranges::move(of_version.changes, std::back_inserter(result.changes));
    std::ranges::move(of_version.losses, std::back_inserter(result.losses));
    result.file_groups += of_version.file_groups;
    result.bytes_rewritten += of_version.bytes_rewritten;
    return Status::OK();
  };
  if (options.dry_run) {
    ARROW_ASSIGN_OR_RAISE(const scan::Snapshot table, job.Load());
    ARROW_RETURN_NOT_OK(attempt(table));
    return result;
  }
  ARROW_RETURN_NOT_OK(txn::RunAttempts(job, attempt));
  if (!version) return result;
  const bool has_new_columns = !result.instant.empty();
  const Status status = ChangeVersion(job, *version, result);
  ARROW_RETURN_NOT_OK(
      has_new_columns ? At("the columns have changed, so ask again for just the version", status)
                      : status);
  return result;
}

Status CheckOneCommitHolds(const Context& context, std::span<const scan::FileSlice> slices) {
  int64_t bytes = 0;
  for (const scan::FileSlice& slice : slices)
    bytes += write::CommittedFileBytes(slice.group.partition);
  if (bytes <= context.budget->workable_bytes()) return Status::OK();
  return Status::OutOfMemory("one commit cannot list the table's ", slices.size(),
                             " file groups within the memory budget of ",
                             ByteSize(context.budget->limit_bytes()), "; raise ", Option("memory"));
}

}  // namespace weir::services
