#include "views/view_rows.h"

#include <arrow/record_batch.h>
#include <arrow/util/iterator.h>

#include "base/hash.h"
#include "base/text.h"
#include "codec/avro/schema.h"
#include "columns/chunk.h"
#include "columns/row_codec.h"
#include "schema/stored_types.h"
#include "schema/table_schema.h"
#include "sql/parse/tokens.h"

namespace weir::views {
namespace {

constexpr size_t kRowHashBytes = 16;

void WriteKey(std::string_view hash, int64_t copy, ColumnWriter& keys) {
  std::string key;
  for (const char byte : hash) {
    for (const int shift : {4, 0})
      key += "0123456789abcdef"[(static_cast<uint8_t>(byte) >> shift) & 15];
  }
  key += '-';
  AppendInteger(copy, key);
  keys.Text(key);
}

}  // namespace

Result<std::shared_ptr<arrow::Schema>> ColumnsOfView(const sql::QueryPlan& query) {
  const auto fail = [&](size_t offset, std::string_view message) {
    return At("the SQL", sql::ErrorAt(query.sql, offset, message));
  };
  if (query.tail_offset)
    return fail(*query.tail_offset, "a view cannot have ORDER BY or LIMIT; give them to " +
                                        CallTo("query") + " when you read it");
  if (query.in_offset)
    return fail(*query.in_offset, "a view cannot have a subquery after IN; join it in FROM");
  std::set<std::string> names;
  for (const auto& [name, column, offset] : query.outputs) {
    if (!avro::IsValidName(name) || ToLower(name).starts_with("_hoodie_") ||
        ToLower(name) == schema::kViewKeyColumn) {
      return fail(offset, Concat("a view's column cannot be named ", Quoted(name),
                                 "; give it a name of letters, digits and _ with AS"));
    }
    if (!names.insert(ToLower(name)).second)
      return fail(offset, Concat("two columns are named ", name, "; rename one with AS"));
    if (const auto stored = schema::StoredType(*query.types[column], 0); !stored.ok())
      return fail(offset, stored.status().message());
  }
  return query.schema()->AddField(static_cast<int>(query.outputs.size()),
                                  arrow::field(schema::kViewKeyColumn, arrow::utf8()));
}

ViewRows::ViewRows(query::Circuit& circuit)
    : work_(circuit.work()),
      schema_(OrThrow(ColumnsOfView(circuit.query()))),
      may_delete_(!circuit.is_first_step()) {
  const sql::QueryPlan& query = circuit.query();
  std::vector<sql::ColumnId> layout(query.outputs.size());
  std::ranges::transform(query.outputs, layout.begin(), &sql::QueryPlan::Output::column);
  types_ = query.TypesOf(layout);
  if (may_delete_)
    schema_ = OrThrow(schema_->AddField(schema_->num_fields(),
                                        arrow::field(schema::kIsDeletedColumn, arrow::boolean())));
  query::SpineState& state = circuit.TakeSpine({});
  state.index_length = [](std::string_view) { return kRowHashBytes; };

  spine::WeightedSpine rows(work_, spine::WeightedSpine::Life::kBrief);
  spine::WeightedSpine copies(work_, circuit.life());
  std::string row;
  circuit.Run(*query.root, [&](const query::Delta& delta) {
    const RowEncoder encoder(query::ColumnsOf(delta, layout));
    for (int64_t i = 0; i < delta.rows(); ++i) {
      row.clear();
      encoder.Append(i, row);
      const auto hash = Hash128(row);
      rows.Add({hash.data(), hash.size()}, row, delta.Weights()[i]);
      copies.Add({hash.data(), hash.size()}, delta.Weights()[i]);
      bytes_ += std::clamp<int64_t>(delta.Weights()[i], 0, 1 << 20) *
                (std::ssize(row) + kRowOverheadBytes);
    }
  });
  state.added = OrThrow(copies.Finish());
  changes_.emplace(OrThrow(rows.Finish()));
  old_copies_.emplace(state.stored);
}

Result<std::optional<input::InputSplit>> ViewRows::NextSplit() {
  if (std::exchange(is_split_taken_, true)) return std::nullopt;
  using Batch = Result<std::shared_ptr<arrow::RecordBatch>>;
  auto batches = arrow::MakeFunctionIterator(
      [this] { return Guarded([&]() -> Batch { return NextBatch(); }); });
  ARROW_ASSIGN_OR_RAISE(auto reader,
                        arrow::RecordBatchReader::MakeFromIterator(std::move(batches), schema_));
  return input::InputSplit{.name = "the view's rows", .batches = std::move(reader)};
}

// NOLINTBEGIN(*-optional-access)
bool ViewRows::NextRow() {
  if (!changes_->Next()) return false;
  old_copies_->Seek(changes_->key().substr(0, kRowHashBytes), kRowHashBytes);
  const int64_t before = old_copies_->Next() ? old_copies_->weight() : 0;
  const int64_t after = spine::AddWeights(before, changes_->weight());
  if (after < 0)
    OrThrow(Corrupt(
        "a row is to go that the view does not have, so its state does not match its tables"));
  std::tie(next_copy_, end_copy_) = std::minmax(before, after);
  return true;
}

std::shared_ptr<arrow::RecordBatch> ViewRows::NextBatch() {
  if (!changes_) return nullptr;
  RowDecoder rows(types_, work_->pool(), 0);
  ColumnWriter keys(arrow::utf8(), work_->pool());
  ColumnWriter deletes(arrow::boolean(), work_->pool());
  const int64_t bytes_beside_row = (2 * kRowOverheadBytes) + LeastRowBytes(schema_->fields());
  int64_t count = 0;
  for (int64_t bytes = 0; bytes < work_->sizes().run && (next_copy_ < end_copy_ || NextRow());
       ++count) {
    rows.Append(changes_->key().substr(kRowHashBytes));
    WriteKey(changes_->key().substr(0, kRowHashBytes), next_copy_++, keys);
    deletes.Flag(changes_->weight() < 0);
    ++(changes_->weight() < 0 ? deleted_ : inserted_);
    bytes += std::ssize(changes_->key()) + bytes_beside_row;
  }
  changes_->Pause();
  if (count == 0) {
    changes_.reset();
    old_copies_.reset();
    return nullptr;
  }
  Chunk columns = rows.Finish();
  columns.push_back(keys.Finish());
  if (may_delete_) columns.push_back(deletes.Finish());
  return arrow::RecordBatch::Make(schema_, count, std::move(columns));
}
// NOLINTEND(*-optional-access)

}  // namespace weir::views
