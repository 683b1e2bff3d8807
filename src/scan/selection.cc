#include "scan/selection.h"

#include <array>

#include "base/text.h"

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
                                  sql::Predicate bound) {
  const arrow::Schema added(extra);
  arrow::FieldVector fields = extra;
  for (const auto& field : snapshot.schema.stored->fields()) {
    if (added.GetFieldIndex(field->name()) < 0) fields.push_back(field);
  }
  const arrow::Schema known(fields);
  Selection query;
  query.filter_ = std::move(bound);
  if (query.filter_.condition() == nullptr) {
    ARROW_ASSIGN_OR_RAISE(query.filter_,
                          sql::Predicate::Parse(options.where, known, context.pool()));
  }
  ARROW_ASSIGN_OR_RAISE(query.keys_, KeyFilter::From(snapshot, query.filter_, context.pool()));
  if (query.keys_ && query.filter_.may_fail()) {
    // Log records of other keys come through even if they lose to a base row that was skipped.
    std::vector<sql::Value> keys(query.keys_->count());
    for (int64_t row = 0; sql::Value& key : keys) key = std::string(query.keys_->keys()[row++]);
    query.filter_ = query.filter_.Within(schema::kRecordKeyColumn, keys, context.pool());
  }

  ARROW_ASSIGN_OR_RAISE(query.columns_, ChooseColumns(snapshot.schema, options, added));
  const auto with_extra = [&] {
    arrow::FieldVector chosen = extra;
    for (const std::string& name : query.columns_) chosen.push_back(known.GetFieldByName(name));
    return arrow::schema(std::move(chosen));
  };
  query.output_ = with_extra();
  for (const auto& [id, name] : query.filter_.names()) {
    if (added.GetFieldIndex(name) < 0 && std::ranges::count(query.columns_, name) == 0) {
      query.columns_.push_back(name);
    }
  }
  query.input_ = with_extra();
  return query;
}

std::unique_ptr<ChunkStream> Selection::Apply(const Context& context,
                                              std::unique_ptr<ChunkStream> rows) const {
  if (filter_.condition() == nullptr) return rows;
  return MapChunks(std::move(rows), [this, &context](Chunk chunk) -> Result<Chunk> {
    ARROW_ASSIGN_OR_RAISE(Picks picks, Matches(context, chunk));
    if (picks.rows() == 0) return Chunk{chunk[0]->Slice(0, 0)};
    // A slice of a few rows would keep the whole chunk alive in the caller's hands.
    if (picks.rows() < RowCount(chunk) / 2) picks.RequireCopy();
    chunk.resize(output_->num_fields());
    return Gather(std::array<const Chunk*, 1>{&chunk}, picks, *context.executor, context.pool());
  });
}

}  // namespace weir::scan
