#include "scan/changes/changed_columns.h"

#include "base/remedy.h"
#include "state/column_mark.h"

namespace weir::scan {

// A field that is gone for good does no harm, since nothing asks for it.
std::set<std::string> ColumnsTouchedBy(const std::set<std::string>& paths,
                                       const arrow::Schema& columns) {
  const auto present = schema::TypesByPath(columns);
  std::set<std::string> touched;
  for (const std::string& path : paths) {
    if (present.contains(path)) touched.insert(schema::RootOfPath(path));
  }
  return touched;
}

Status CheckColumnsUnchanged(const TimeRange& range, std::vector<std::string> columns,
                             bool gives_remedy) {
  if (range.end.config.merge_on_read())
    std::ranges::transform(range.end.config.ordering, std::back_inserter(columns),
                           schema::RootOfPath);
  for (size_t i = 0; i < range.count; ++i) {
    const auto& [instant, commit] = range.writes()[i];
    if (!state::ChangesColumns(commit)) continue;
    ARROW_ASSIGN_OR_RAISE(const state::ColumnMark mark, state::ColumnMark::Of(commit));
    for (const std::string& name : ColumnsTouchedBy(mark.paths, *range.end.schema.data)) {
      if (std::ranges::count(columns, name) == 0) continue;
      std::string message = Concat("commit ", instant.time, " has changed the column ", name, " (",
                                   mark.summary, ")");
      if (gives_remedy) {
        message += ", so its changes cannot be read across that commit; ";
        if (i > 0) {
          message += Concat("read the earlier ones with ",
                            Option("until", range.writes()[i - 1].instant.completion_time), ", ");
        }
        message += Concat("go on with ", Option("since", instant.completion_time),
                          ", or leave the column out with ", Option("columns"));
      }
      return MakeError(ErrorKind::kHistoryGone, std::move(message));
    }
  }
  return Status::OK();
}

}  // namespace weir::scan
