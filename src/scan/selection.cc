#include "scan/selection.h"

#include <arrow/record_batch.h>
#include <arrow/util/bit_run_reader.h>
#include <arrow/util/bitmap_ops.h>

#include <array>

#include "base/text.h"
#include "sql/prune/evaluate.h"

namespace weir::scan {
namespace {

Result<std::vector<std::string>> ChooseColumns(const schema::TableSchema& schema,
                                               const ReadOptions& options,
                                               const arrow::Schema& extra) {
  std::vector<std::string> columns;
  if (options.meta_columns || schema.data->num_fields() == 0) {
    columns.assign(schema::kMetaColumns.begin(), schema::kMetaColumns.end());
  }
  for (const std::string& typed :
       options.columns.empty() ? schema.data->field_names() : options.columns) {
    const std::string name = schema::ResolvePath(*schema.stored, typed);
    if (extra.GetFieldIndex(name) >= 0) {
      if (!options.columns.empty()) continue;
      return InvalidInput("the table has a column ", name, " of its own; name the other columns");
    }
    if (schema.stored->GetFieldIndex(name) < 0) {
      return InvalidInput("the table has no column ", Quoted(typed),
                          DidYouMean(name, schema.stored->field_names()), "; its columns are ",
                          Join(schema.data->field_names(), ", "));
    }
    if (std::ranges::count(columns, name) == 0) columns.push_back(name);
  }
  return columns;
}

}  // namespace

Result<Selection> Selection::Make(const Context& context, const Snapshot& snapshot,
                                  const ReadOptions& options, const arrow::FieldVector& extra,
                                  sql::Predicate also) {
  const arrow::Schema added(extra);
  arrow::FieldVector fields = extra;
  for (const auto& field : snapshot.schema.stored->fields()) {
    if (added.GetFieldIndex(field->name()) < 0) fields.push_back(field);
  }
  const arrow::Schema known(fields);
  Selection query;
  query.filter_ = std::move(also);
  if (!options.where.empty()) {
    ARROW_ASSIGN_OR_RAISE(sql::Predicate given,
                          At("the filter", sql::Predicate::Parse(options.where, known)));
    query.filter_ = sql::Predicate::Both(std::move(query.filter_), std::move(given));
  }
  ARROW_ASSIGN_OR_RAISE(query.keys_, KeyFilter::From(snapshot, query.filter_, context.pool()));

  ARROW_ASSIGN_OR_RAISE(query.columns_, ChooseColumns(snapshot.schema, options, added));
  const auto with_extra = [&] {
    arrow::FieldVector chosen = extra;
    for (const std::string& name : query.columns_) chosen.push_back(known.GetFieldByName(name));
    return arrow::schema(std::move(chosen));
  };
  query.output_ = with_extra();
  for (const std::string& path : query.filter_.Paths()) {
    query.tested_[path] = schema::TypeAtPath(known, path);
    const std::string name = schema::RootOfPath(path);
    if (added.GetFieldIndex(name) < 0 && std::ranges::count(query.columns_, name) == 0) {
      query.columns_.push_back(name);
    }
  }
  query.input_ = with_extra();
  return query;
}

Result<Picks> Selection::Matches(const Chunk& rows, arrow::MemoryPool* pool) const {
  const int64_t count = RowCount(rows);
  ARROW_ASSIGN_OR_RAISE(
      const ColumnPtr truth,
      sql::Evaluate(filter_, *arrow::RecordBatch::Make(input_, count, rows), pool));
  std::shared_ptr<arrow::Buffer> bits = truth->buffers[1];
  if (truth->MayHaveNulls()) {
    ARROW_ASSIGN_OR_RAISE(bits, arrow::internal::BitmapAnd(pool, bits->data(), truth->offset,
                                                           truth->buffers[0]->data(), truth->offset,
                                                           count, truth->offset));
  }
  Picks picks(pool);
  arrow::internal::VisitSetBitRunsVoid(
      bits->data(), truth->offset, count,
      [&](int64_t row, int64_t length) { picks.Add(0, row, length); });
  // A slice of a few rows would keep the whole chunk alive in the caller's hands.
  if (picks.rows() < count / 2) picks.RequireCopy();
  return picks;
}

std::unique_ptr<ChunkStream> Selection::Apply(const Context& context,
                                              std::unique_ptr<ChunkStream> rows) const {
  if (filter_.kind == sql::Predicate::kTrue) return rows;
  return MapChunks(std::move(rows), [this, &context](Chunk chunk) -> Result<Chunk> {
    ARROW_ASSIGN_OR_RAISE(const Picks picks, Matches(chunk, context.pool()));
    if (picks.rows() == 0) return Chunk{chunk[0]->Slice(0, 0)};
    chunk.resize(output_->num_fields());
    return Gather(std::array<const Chunk*, 1>{&chunk}, picks, *context.executor, context.pool());
  });
}

}  // namespace weir::scan
