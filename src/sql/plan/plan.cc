#include "sql/plan/plan.h"

#include "base/hash.h"
#include "base/text.h"
#include "sql/bind/query_binder.h"

namespace weir::sql {
namespace {

// Raise it when an operator's state, or a function's result for some value, changes. Raise the
// manifest's version with it, or this release would rebuild what the later one has built.
constexpr int kSemanticsVersion = 1;

// Names columns by where their values come from. Their numbers change when a table gains a column
// that is not used.
class Describer {
 public:
  explicit Describer(const QueryPlan& query) : query_(query) {}

  uint64_t Of(const Plan& plan) {
    std::string text = Concat(static_cast<int>(plan.kind), " ", plan.table, " ", Of(plan.filter));
    for (const PlanPtr& input : plan.inputs) text += Concat(" input ", Of(*input));
    if (plan.kind == Plan::kScan) ++scans_;
    for (const auto& [column, name] : plan.column_names)
      text += Name(column, Concat(scans_, " ", name));
    for (const auto& [column, value] : plan.computed) text += Name(column, Concat(Of(*value)));
    for (const auto& [function, argument, result] : plan.aggregates) {
      text += Name(result->column,
                   Concat(static_cast<int>(function), " of ", argument ? Of(*argument) : 0));
    }
    for (const Exprs* values : {&plan.conditions, &plan.keys[0], &plan.keys[1]}) {
      for (const ExprPtr& value : *values) text += Concat(" ", Of(*value));
      text += ";";
    }
    for (const ColumnId column : plan.columns) text += Concat(" ", names_[column]);
    return Hash64(text);
  }

 private:
  std::string Name(ColumnId column, const std::string& origin) {
    return Concat(" ", names_[column] = Hash64(Concat(origin, " ", *query_.types[column])));
  }

  uint64_t Of(const Expr& value) {
    if (value.kind == Expr::kColumn) return names_[value.column];
    if (value.kind == Expr::kConstant) return value.identity;
    std::string text = Concat(static_cast<int>(value.kind), " ", value.name, " ", *value.type);
    for (const ExprPtr& operand : value.operands) text += Concat(" ", Of(*operand));
    return Hash64(text);
  }

  uint64_t Of(const Predicate& filter) {
    for (const auto& [column, name] : filter.names()) Name(column, name);
    return filter.condition() != nullptr ? Of(*filter.condition()) : Hash64("0");
  }

  const QueryPlan& query_;
  std::map<ColumnId, uint64_t> names_;
  int scans_ = 0;
};

}  // namespace

std::shared_ptr<arrow::Schema> QueryPlan::schema() const {
  arrow::FieldVector fields;
  for (const Output& output : outputs)
    fields.push_back(arrow::field(output.name, types[output.column]));
  return arrow::schema(std::move(fields));
}

std::map<ColumnId, ColumnPtr> QueryPlan::OutputsById(std::span<const ColumnPtr> columns) const {
  std::map<ColumnId, ColumnPtr> by_id;
  for (size_t i = 0; i < outputs.size(); ++i) by_id[outputs[i].column] = columns[i];
  return by_id;
}

uint64_t QueryPlan::Fingerprint() const {
  return Hash64(Concat(kSemanticsVersion, sql, schema()->ToString(), Describer(*this).Of(*root)));
}

Catalog::Find Catalog::Among(std::vector<std::string> names) {
  return [names = std::move(names)](const std::string& text) -> Result<std::string> {
    for (const std::string& name : names) {
      if (ToLower(name) == ToLower(text)) return name;
    }
    return InvalidInput("there is no table ", Quoted(text), DidYouMean(text, names),
                        "; give it with ", TableNamed(text),
                        names.empty() ? "" : ", or use one of ", Join(names, ", "));
  };
}

Status PlanWithCatalog(const Catalog& catalog, const std::function<void(const Catalog&)>& plan) {
  Status of_table;
  const Catalog watched{catalog.find, [&](const std::string& name) {
                          auto columns = catalog.columns_of(name);
                          of_table = columns.status();
                          return columns;
                        }};
  const Status planned = Guarded([&] {
    plan(watched);
    return Status::OK();
  });
  return of_table & At("the SQL", planned);
}

Result<QueryPlan> PlanQuery(const std::string& sql, const Catalog& catalog,
                            arrow::MemoryPool* pool) {
  QueryPlan query{.sql = sql};
  ARROW_RETURN_NOT_OK(PlanWithCatalog(catalog, [&](const Catalog& watched) {
    Binding binding(query, pool);
    BindQuery(binding, watched, ParseQuery(sql));
    query.root = Optimize(query, query.root, query.root->columns, pool);
  }));
  return query;
}

}  // namespace weir::sql
