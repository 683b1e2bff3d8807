#pragma once

#include <arrow/type_fwd.h>

#include <functional>

#include "columns/chunk.h"
#include "memory/budget.h"
#include "query/sources.h"
#include "sql/bind/parameters.h"

namespace weir::query {

// Takes a chunk for the consumer. It waits for room, and throws if no more is wanted.
using Push = std::function<void(Chunk)>;

// From the first batch on, it runs `produce` on a thread of its own, one chunk ahead of the
// consumer.
std::shared_ptr<arrow::RecordBatchReader> MakePushedReader(
    std::shared_ptr<arrow::Schema> schema, MemoryBudget& budget,
    std::function<void(const Push&)> produce);

// Works out a query on this thread and those of the context. It throws what fails.
void Answer(const sql::QueryPlan& query, const Context& context, const Circuit::Scanner& scanner,
            const Push& push);

// The names that a call has given to tables and inputs. The maps must outlive it.
struct NamedSources {
  static Result<NamedSources> Of(const std::map<std::string, Table>& tables,
                                 const std::map<std::string, Input>& inputs);

  sql::Catalog::Find find;
  Sources::Open open;
};

// A query over the snapshots that were current when it was made. Copies share them.
class PlannedQuery {
 public:
  static Result<PlannedQuery> Make(const std::string& sql, const sql::Catalog::Find& find,
                                   const Sources::Open& open, arrow::MemoryPool* pool,
                                   std::shared_ptr<InputTables> inputs = nullptr);

  const sql::QueryPlan& plan() const { return *plan_; }

  void Answer(const Context& context, const Push& push) const {
    query::Answer(*plan_, context, sources_->scanner(), push);
  }

  // Whether it only filters and projects the rows of one table. Then it can also be run as tasks,
  // with that table's context.
  bool is_row_by_row() const;
  const Context& context_of_table() const { return sources_->used().begin()->second.context(); }
  Result<scan::ReadTasks> Tasks(const Context& context) const;

 private:
  std::shared_ptr<Sources> sources_;
  std::shared_ptr<const sql::QueryPlan> plan_;
};

}  // namespace weir::query
