#include "write/intake/schema_change.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "base/log.h"
#include "base/text.h"
#include "codec/avro/arrow_types.h"
#include "schema/stored_types.h"
#include "schema/table_schema.h"
#include "schema/type_conversion.h"
#include "state/column_mark.h"

namespace weir::write {
namespace {

using arrow::Type;
using TypePtr = std::shared_ptr<arrow::DataType>;
using FieldPtr = std::shared_ptr<arrow::Field>;

// Avro's promotions, as a set. An integer becomes a double, since a float would lose its digits.
enum Promotion : uint8_t {
  kIntToLong = 1,
  kFloatToDouble = 2,
  kIntegerToDouble = 4,
  kStringToBytes = 8,
  kAnyPromotion = 15,
};

class Widener {
 public:
  Widener(const input::InputExpectation& roles, unsigned allowed)
      : roles_(roles), allowed_(allowed) {}

  // `prefix` is the path of the enclosing struct, with its dot.
  Result<arrow::FieldVector> Fields(const arrow::FieldVector& table,
                                    const arrow::FieldVector& input, const std::string& prefix,
                                    int depth) const {
    const arrow::Schema known(table);
    arrow::FieldVector fields = table;
    arrow::FieldVector added;
    for (const FieldPtr& field : input) {
      const std::string& name = field->name();
      if (const int index = known.GetFieldIndex(name); index >= 0) {
        ARROW_ASSIGN_OR_RAISE(fields[index],
                              Field(fields[index], *field->type(), prefix + name, depth));
      } else if (depth > 0 || name != schema::kIsDeletedColumn) {
        added.push_back(field);
      }
    }
    ARROW_RETURN_NOT_OK(CheckNotMisspelt(table, added, prefix));
    ARROW_ASSIGN_OR_RAISE(added, schema::StoredTypedFields(added, depth));
    fields.insert(fields.end(), added.begin(), added.end());
    return fields;
  }

  Result<FieldPtr> Field(const FieldPtr& table, const arrow::DataType& wrapped,
                         const std::string& path, int depth) const {
    const arrow::DataType& input = schema::ValueTypeOf(wrapped);
    const arrow::DataType& own = *table->type();
    TypePtr type;
    if (own.id() == Type::STRUCT && input.id() == Type::STRUCT) {
      ARROW_ASSIGN_OR_RAISE(const auto fields,
                            Fields(own.fields(), input.fields(), path + ".", depth + 1));
      type = arrow::struct_(fields);
    } else if (own.id() == Type::MAP && input.id() == Type::MAP) {
      ARROW_ASSIGN_OR_RAISE(const FieldPtr value,
                            Field(own.field(0)->type()->field(1),
                                  *input.field(0)->type()->field(1)->type(), path, depth + 1));
      type = arrow::map(arrow::utf8(), value);
    } else if (own.id() == Type::LIST &&
               (arrow::is_list(input.id()) || arrow::is_list_view(input.id()))) {
      ARROW_ASSIGN_OR_RAISE(const FieldPtr element,
                            Field(own.field(0), *input.field(0)->type(), path, depth + 1));
      type = arrow::list(element);
    } else if (!IsEnum(*table) && input.num_fields() == 0 && !own.Equals(input)) {
      const TypePtr stored = schema::StoredType(input, depth).ValueOr(arrow::null());
      type = Promoted(own.id(), stored->id(), AllowedAt(path));
    }
    return type == nullptr || type->Equals(own) ? table : table->WithType(type);
  }

 private:
  static bool IsEnum(const arrow::Field& field) {
    return field.HasMetadata() && field.metadata()->Contains(avro::kEnumSymbolsKey);
  }

  static TypePtr Promoted(Type::type own, Type::type input, unsigned allowed) {
    const auto may = [&](Promotion promotion) { return (allowed & promotion) != 0; };
    if (own == Type::INT32 && input == Type::INT64 && may(kIntToLong)) return arrow::int64();
    if (own == Type::FLOAT && input == Type::DOUBLE && may(kFloatToDouble)) return arrow::float64();
    if (arrow::is_integer(own) && arrow::is_floating(input) && may(kIntegerToDouble))
      return arrow::float64();
    if (own == Type::STRING && input == Type::BINARY && may(kStringToBytes)) return arrow::binary();
    return nullptr;
  }

  // A key's text must stay the same, and the deletes in logs have the type of the ordering column.
  unsigned AllowedAt(const std::string& path) const {
    if (std::ranges::count(roles_.ordering_paths, path) > 0) return 0;
    return std::ranges::count(roles_.identity_paths, path) > 0 ? allowed_ & kIntToLong : allowed_;
  }

  static Status CheckNotMisspelt(const arrow::FieldVector& table, const arrow::FieldVector& added,
                                 const std::string& prefix) {
    if (added.empty()) return Status::OK();
    std::map<std::string, std::string> spellings;
    for (const FieldPtr& field : table) spellings[ToLower(field->name())] = field->name();
    for (const FieldPtr& field : added) {
      const auto same = spellings.find(ToLower(Trim(field->name())));
      if (same == spellings.end()) continue;
      return InvalidInput("column ", Quoted(prefix + field->name()), " is spelt ", prefix,
                          same->second, " in the table; rename it");
    }
    return Status::OK();
  }

  const input::InputExpectation& roles_;
  unsigned allowed_;
};

ColumnsPtr IfChanged(const ColumnsPtr& table, arrow::FieldVector fields,
                     const arrow::Schema& input) {
  return MergeGuessedPaths(
      fields == table->fields() ? table : arrow::schema(std::move(fields), table->metadata()),
      input);
}

bool MayBeGuessedNumber(const arrow::DataType& type) {
  if (type.id() != arrow::Type::DECIMAL128)
    return type.id() == arrow::Type::INT64 || type.id() == arrow::Type::DOUBLE;
  return static_cast<const arrow::DecimalType&>(type).precision() ==
         arrow::Decimal128Type::kMaxPrecision;
}

}  // namespace

Result<ColumnsPtr> WidenForBatch(const ColumnsPtr& table, const arrow::RecordBatch& batch,
                                 bool is_text, const input::InputExpectation& roles,
                                 arrow::MemoryPool* pool) {
  const Widener by_type(roles, is_text ? 0 : kIntToLong | kFloatToDouble);
  const Widener by_value(roles, kAnyPromotion);
  ARROW_ASSIGN_OR_RAISE(arrow::FieldVector fields,
                        by_type.Fields(table->fields(), batch.schema()->fields(), "", 0));
  for (FieldPtr& field : fields) {
    const int index = batch.schema()->GetFieldIndex(field->name());
    if (index < 0) continue;
    const ColumnPtr& column = batch.column_data(index);
    ARROW_ASSIGN_OR_RAISE(FieldPtr wider, by_value.Field(field, *column->type, field->name(), 0));
    if (wider == field) continue;
    const Status fits = schema::ConvertInput(column, *field, pool).status();
    if (fits.IsOutOfMemory()) return fits;
    if (!fits.ok()) field = std::move(wider);
  }
  return IfChanged(table, std::move(fields), *batch.schema());
}

Result<ColumnsPtr> RetypeForBatch(const ColumnsPtr& table, const arrow::RecordBatch& batch,
                                  bool is_text, const input::InputExpectation& roles,
                                  arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(const ColumnsPtr wider, WidenForBatch(table, batch, is_text, roles, pool));
  arrow::FieldVector fields = table->fields();
  for (FieldPtr& field : fields) {
    const int index = batch.schema()->GetFieldIndex(field->name());
    if (index < 0 || field->name() == schema::kIsDeletedColumn) continue;
    const Status fits =
        schema::ConvertInput(batch.column_data(index), *wider->GetFieldByName(field->name()), pool)
            .status();
    if (fits.IsOutOfMemory()) return fits;
    // Text has another plain type than the table only if it was declared so, or needs it.
    const auto& notes = batch.schema()->field(index)->metadata();
    const bool is_meant = is_text || (notes != nullptr && notes->Contains(input::kDeclaredTypeKey));
    if (fits.ok() && !(is_meant && field->type()->num_fields() == 0)) continue;
    ARROW_ASSIGN_OR_RAISE(const auto own,
                          schema::StoredTypedFields({batch.schema()->field(index)}, 0));
    if (own.empty() || !roles.MayRetype(field->name(), *own[0]->type())) continue;
    if (!is_text || !batch.column_data(index)->type->Equals(*field->type()))
      field = field->WithType(own[0]->type());
  }
  return arrow::schema(std::move(fields), table->metadata());
}

ColumnsPtr WithTypesOf(const arrow::Schema& table, const arrow::Schema& other) {
  arrow::FieldVector fields = table.fields();
  for (FieldPtr& field : fields) {
    if (const FieldPtr own = other.GetFieldByName(field->name()))
      field = field->WithType(own->type());
  }
  return arrow::schema(std::move(fields), table.metadata());
}

Result<ColumnsPtr> UniteColumns(const ColumnsPtr& table, const arrow::Schema& other,
                                const input::InputExpectation& roles, arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(
      auto fields, Widener(roles, kAnyPromotion).Fields(table->fields(), other.fields(), "", 0));
  for (const FieldPtr& field : fields) {
    const FieldPtr own = other.GetFieldByName(field->name());
    bool suits = own == nullptr ? field->nullable() : own->type()->Equals(field->type());
    if (own != nullptr && !suits &&
        std::ranges::count(roles.ordering_paths, field->name(), schema::RootOfPath) == 0) {
      ARROW_ASSIGN_OR_RAISE(const auto none, arrow::MakeEmptyArray(own->type(), pool));
      suits = schema::ConvertInput(none->data(), *field, pool).ok();
    }
    if (suits) continue;
    return InvalidInput("another writer has just given column ", field->name(), " the type ",
                        *field->type(),
                        ", which this input does not have; convert it, and write again");
  }
  return IfChanged(table, std::move(fields), other);
}

Result<Chunk> ConvertPayload(const Chunk& versions, hudi::MergeRule rule, const ColumnsPtr& from,
                             const ColumnsPtr& to, arrow::MemoryPool* pool) {
  const auto payload = versions.begin() + static_cast<int64_t>(rule.first_payload_column());
  const auto rows =
      arrow::RecordBatch::Make(from, RowCount(versions), Chunk(payload, versions.end()));
  for (const std::string& name : ColumnsThatMayRound(*from, *to)) {
    ARROW_RETURN_NOT_OK(CheckNotRounded(rows->column_data(from->GetFieldIndex(name)),
                                        *to->GetFieldByName(name), pool));
  }
  ARROW_ASSIGN_OR_RAISE(const auto converted, schema::ConvertStored(*rows, to, pool));
  Chunk changed(versions.begin(), payload);
  std::ranges::copy(converted->column_data(), std::back_inserter(changed));
  return changed;
}

Status CheckSameColumns(const scan::Snapshot& before, const scan::Snapshot& now) {
  const std::string& mark = now.schema.columns_mark;
  bool are_same = mark == before.schema.columns_mark;
  // Spark's commits lack the mark, so then only the names can tell.
  if (mark.empty() && now.config.is_beside_spark && now.timeline.CountCommits() > 0 &&
      before.timeline.CountCommits() > 0) {
    are_same = std::ranges::all_of(schema::TypesByPath(*before.schema.data),
                                   [paths = schema::TypesByPath(*now.schema.data)](
                                       const auto& old) { return paths.contains(old.first); });
  }
  if (are_same) return Status::OK();
  return Conflict("the table's columns were renamed, dropped or retyped after this write began; ",
                  "make sure that its input has the new ones, and write again");
}

Status CheckRivalKeepsColumns(const hudi::Instant& rival, const hudi::CommitMetadata& commit) {
  if (!state::ChangesColumns(commit)) return Status::OK();
  return Conflict("commit ", rival.time, " has changed the table's columns meanwhile");
}

void ReportChanges(const arrow::Schema& before, const arrow::Schema& after, bool is_done) {
  if (before.num_fields() == 0) return;
  for (const auto& field : after.fields()) {
    const auto earlier = before.GetFieldByName(field->name());
    if (earlier == nullptr) {
      Log(LogLevel::kInfo, Concat(is_done ? "added" : "would add", " the column ", field->name(),
                                  " (", *field->type(), ")"));
    } else if (!earlier->type()->Equals(field->type())) {
      Log(LogLevel::kInfo,
          Concat(is_done ? "changed" : "would change", " the column ", field->name(), " from ",
                 *earlier->type(), " to ", *field->type()));
    }
  }
}

schema::GuessedPaths GuessedPathsIn(const scan::Snapshot& table) {
  if (std::optional<schema::GuessedPaths> noted = schema::GuessedPathsOf(*table.schema.data))
    return *noted;
  schema::GuessedPaths paths;
  if (!table.config.created_by_weir) return paths;
  for (const auto& [path, type] : schema::TypesByPath(*table.schema.data)) {
    if (MayBeGuessedNumber(*type)) paths.insert(path);
  }
  const Result<schema::TableSchema> first =
      schema::TableSchema::FromAvro(table.config.create_schema);
  const std::optional<schema::GuessedPaths> at_first =
      first.ok() ? schema::GuessedPathsOf(*first->data) : std::nullopt;
  if (!at_first) return paths;
  for (const auto& [path, type] : schema::TypesByPath(*first->data)) {
    if (!at_first->contains(path)) paths.erase(path);
  }
  return paths;
}

std::shared_ptr<arrow::Schema> MergeGuessedPaths(std::shared_ptr<arrow::Schema> columns,
                                                 const arrow::Schema& input) {
  std::optional<schema::GuessedPaths> paths = schema::GuessedPathsOf(input);
  const std::optional<schema::GuessedPaths> before = schema::GuessedPathsOf(*columns);
  if (!paths || paths == before) return columns;
  const auto given = schema::TypesByPath(input);
  for (const std::string& path : before.value_or(schema::GuessedPaths())) {
    if (!given.contains(path)) paths->insert(path);
  }
  return paths == before ? columns : schema::WithGuessedPaths(*columns, *paths);
}

}  // namespace weir::write
