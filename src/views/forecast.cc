#include "views/forecast.h"

#include "scan/changes/changed_columns.h"
#include "state/past_holds.h"
#include "views/refresh.h"
#include "views/view_rows.h"

namespace weir::views {
namespace {

bool ReadsAny(const sql::Plan& plan, const std::set<std::string>& tables,
              const std::set<std::string>& columns) {
  const auto is_read = [&](const auto& entry) { return columns.contains(entry.second); };
  if (plan.kind == sql::Plan::kScan && tables.contains(plan.table)) {
    return std::ranges::any_of(plan.column_names, is_read) ||
           std::ranges::any_of(plan.filter.names(), is_read);
  }
  return std::ranges::any_of(plan.inputs,
                             [&](const auto& input) { return ReadsAny(*input, tables, columns); });
}

// What goes on from the view's name. Empty if the view goes on as before, or is none of this table.
Result<std::string> FateOf(const engine::Engine& table, const state::PastHold& hold,
                           const schema::EditedSchema* edited, bool loses_past) {
  ARROW_ASSIGN_OR_RAISE(const engine::Engine opened, table.OpenOther(hold.view));
  const Context context = opened.context().WithWorkspace();
  ARROW_ASSIGN_OR_RAISE(const std::optional<LoadedView> view, LoadedView::Load(context));
  if (!view || !view->latest) return "";
  const Manifest& manifest = view->latest->manifest;
  std::vector<std::string> names;
  std::set<std::string> own_names;
  std::map<std::string, std::shared_ptr<arrow::Schema>> columns;
  for (const auto& [name, position] : manifest.positions) {
    names.push_back(name);
    ARROW_ASSIGN_OR_RAISE(const engine::Engine source, table.OpenOther(manifest.tables.at(name)));
    ARROW_ASSIGN_OR_RAISE(const auto snapshot, scan::Snapshot::LoadExisting(source.context()));
    const bool is_own =
        source.context().storage->UriOf(".hoodie") == table.context().storage->UriOf(".hoodie");
    if (is_own) own_names.insert(name);
    columns[name] = is_own && edited != nullptr ? edited->schema.data : snapshot.schema.data;
  }
  if (own_names.empty()) return "";
  const auto check = [&]() -> Result<bool> {
    ARROW_ASSIGN_OR_RAISE(
        const sql::QueryPlan plan,
        sql::PlanQuery(
            manifest.sql,
            {sql::Catalog::Among(names), [&](const std::string& name) { return columns.at(name); }},
            context.pool()));
    ARROW_ASSIGN_OR_RAISE(const auto of_view, ColumnsOfView(plan));
    ARROW_RETURN_NOT_OK(CheckTableTakes(*of_view, view->snapshot, context.pool()));
    return Concat(plan.Fingerprint()) != manifest.plan ||
           ReadsAny(*plan.root, own_names,
                    scan::ColumnsTouchedBy(edited->touched, *edited->schema.data));
  };
  const Result<bool> rebuilds = edited != nullptr ? Guarded(check) : Result<bool>(false);
  if (Is(ErrorKind::kInvalidInput, rebuilds.status())) {
    const std::string& why = rebuilds.status().message();
    return Concat("will fail to refresh until it is dropped and created again (",
                  why.substr(0, why.find_first_of(";\n")), ")");
  }
  ARROW_RETURN_NOT_OK(rebuilds);
  return *rebuilds || loses_past ? "will be rebuilt by its next refresh" : "";
}

}  // namespace

Result<std::vector<std::string>> ForecastViews(const engine::Engine& table,
                                               const schema::EditedSchema* edited,
                                               bool loses_past) {
  std::vector<std::string> fates;
  if (edited == nullptr && !loses_past) return fates;
  ARROW_ASSIGN_OR_RAISE(const auto holds, state::ListHolds(table.context()));
  for (const state::PastHold& hold : holds) {
    if (hold.view.empty()) {
      fates.emplace_back("a view that has not said where it is may be affected");
      continue;
    }
    const Result<std::string> fate =
        Guarded([&] { return FateOf(table, hold, edited, loses_past); });
    // A server must not show the path of a view that it may not open.
    if (!fate.ok()) {
      fates.push_back("a view may be affected, and cannot be read: " + fate.status().message());
    } else if (!fate->empty()) {
      fates.push_back(Concat("the view at ", hold.view, " ", *fate));
    }
  }
  std::ranges::sort(fates);
  return fates;
}

}  // namespace weir::views
