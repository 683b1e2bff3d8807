#include "write/intake/input_reading.h"

#include <arrow/record_batch.h>

#include "base/mutex.h"
#include "input/bad_rows.h"
#include "write/intake/conform.h"
#include "write/intake/schema_change.h"
#include "write/new_table.h"

namespace weir::write {
namespace {

input::InputExpectation ExpectationOf(const txn::Job& job, const InputReading& reading) {
  const TableOptions& asked = job.options().table;
  input::InputExpectation expected = ExpectFirstInput(asked);
  if (const scan::Snapshot* table = reading.known) {
    expected = ExpectInput(table->config, *table->schema.data, reading.rules.operation);
    if (table->schema.data->num_fields() == 0) expected.columns = nullptr;
    expected.guessed_paths = GuessedPathsIn(*table);
    expected.replaces_all_rows = reading.rules.operation == Operation::kOverwriteTable;
  }
  expected.bad_rows = reading.rules.bad_rows;
  expected.storage_options = asked.storage_options;
  return expected;
}

Result<SortedInput> ReadThrough(const Context& context, input::RowSource& source,
                                const InputReading& reading,
                                const input::InputExpectation& expected, int workers) {
  BatchFeed feed(source, *context.work, expected);
  if (reading.progress) {
    feed.OnProgress([&](int64_t rows) {
      const auto [done, all] = source.progress();
      reading.progress({.input_rows = rows, .input_bytes = all, .input_bytes_done = done});
    });
  }
  ARROW_ASSIGN_OR_RAISE(std::optional<InputBatch> first, feed.Next());
  SortedInput input;
  if (first) {
    ARROW_ASSIGN_OR_RAISE(scan::Snapshot table,
                          At(first->file, reading.table_for(*first->rows->schema())));
    if (expected.replaces_all_rows) {
      ARROW_ASSIGN_OR_RAISE(
          table.schema.data,
          At(first->file, RetypeForBatch(table.schema.data, *first->rows, first->origins != nullptr,
                                         expected, context.pool())));
    }
    ARROW_ASSIGN_OR_RAISE(
        input, TakeInput(context, table, reading.rules, std::move(*first), feed, workers));
  }
  ARROW_RETURN_NOT_OK(source.Finish());
  if (input.columns != nullptr) input.untyped = feed.findings().Report(*input.columns);
  return input;
}

}  // namespace

Result<SortedInput> ReadAllInput(const txn::Job& job, input::RowSource& source,
                                 const InputReading& reading) {
  const Context& context = job.context();
  input::InputExpectation expected = ExpectationOf(job, reading);
  Mutex mutex;  // Guards `absent`.
  std::set<std::string> absent;
  expected.note_absent = [&](const std::string& name) {
    const MutexLock lock(mutex);
    absent.insert(name);
  };
  if (reading.progress) {
    expected.note_progress = [&] {
      const auto [done, all] = source.progress();
      reading.progress({.input_bytes = all, .input_bytes_done = done});
    };
  }
  ARROW_ASSIGN_OR_RAISE(const Lease lease,
                        context.work->Admit(context.executor->threads(), reading.task_bytes));
  ARROW_RETURN_NOT_OK(source.Start(context, expected));
  while (true) {
    Result<SortedInput> input = ReadThrough(context, source, reading, expected, lease.tasks());
    if (input.ok()) input->absent.merge(absent);
    if (!Is(ErrorKind::kInvalidInput, input.status())) return input;
    ARROW_ASSIGN_OR_RAISE(const bool starts_over, source.StartOver());
    if (!starts_over) return input;
    if (expected.bad_rows != nullptr) expected.bad_rows->Discard();
    absent.clear();
  }
}

}  // namespace weir::write
