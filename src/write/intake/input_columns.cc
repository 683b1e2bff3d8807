#include "write/intake/input_columns.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "base/log.h"
#include "input/names.h"
#include "input/pandas_notes.h"
#include "schema/stored_types.h"
#include "schema/table_schema.h"
#include "schema/type_conversion.h"

namespace weir::write {
namespace {

using arrow::Type;
using TypePtr = std::shared_ptr<arrow::DataType>;
using FieldPtr = std::shared_ptr<arrow::Field>;

// The same buffers under a type that differs only in its fields' names and metadata.
ColumnPtr Relabelled(const ColumnPtr& column, const TypePtr& type) {
  if (column->type->Equals(*type, /*check_metadata=*/true)) return column;
  ColumnPtr copy = column->Copy();
  copy->type = type;
  if (type->id() == Type::DICTIONARY) {
    copy->dictionary = Relabelled(column->dictionary,
                                  static_cast<const arrow::DictionaryType&>(*type).value_type());
  }
  for (int i = 0; i < type->num_fields(); ++i)
    copy->child_data[i] = Relabelled(column->child_data[i], type->field(i)->type());
  return copy;
}

// Of a list, a map or run ends: the same kind of type around other values.
TypePtr WithItem(const arrow::DataType& type, const FieldPtr& item) {
  switch (type.id()) {
    case Type::LARGE_LIST:
      return arrow::large_list(item);
    case Type::LIST_VIEW:
      return arrow::list_view(item);
    case Type::LARGE_LIST_VIEW:
      return arrow::large_list_view(item);
    case Type::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(item,
                                    static_cast<const arrow::FixedSizeListType&>(type).list_size());
    case Type::MAP:
      return arrow::map(static_cast<const arrow::MapType&>(type).key_type(), item);
    case Type::RUN_END_ENCODED:
      return arrow::run_end_encoded(type.field(0)->type(), item->type());
    default:
      return arrow::list(item);
  }
}

// Null if it is no list, map or run ends.
FieldPtr ItemOf(const arrow::DataType& type) {
  if (type.id() == Type::MAP) return static_cast<const arrow::MapType&>(type).item_field();
  const bool has_items = arrow::is_list(type.id()) || arrow::is_list_view(type.id()) ||
                         type.id() == Type::RUN_END_ENCODED;
  return has_items ? type.fields().back() : nullptr;
}

// Gives one column and its fields the table's names.
class Relabeller {
 public:
  Relabeller(const input::InputExpectation& roles, bool is_inferred, ColumnFindings& findings)
      : roles_(roles), is_inferred_(is_inferred), findings_(findings) {}

  // `table` has the table's fields at this place, and `prefix` is its path with a dot.
  FieldPtr Member(const FieldPtr& field, size_t position, const input::NameMatcher& matcher,
                  const arrow::Schema& table, const std::string& prefix) const {
    const std::string& given = field->name();
    const std::string name = matcher.NameOf(given, position);
    const FieldPtr stored = table.GetFieldByName(name);
    const bool is_new =
        stored == nullptr && !roles_.ignores_other_columns() && !schema::IsMetaColumn(name);
    if (is_new && schema::IsUntyped(*field->type())) {
      findings_.untyped.insert(prefix + name);
      return field->WithName(name);
    }
    if (is_new && name != given)
      findings_.remarks.insert(input::RemarkOnName(prefix + given, prefix + name));
    const FieldPtr inner =
        Within(field, stored != nullptr ? stored->type().get() : nullptr, prefix + name);
    return name == given ? inner : inner->WithName(name);
  }

 private:
  FieldPtr Within(const FieldPtr& field, const arrow::DataType* known,
                  const std::string& path) const {
    const arrow::DataType& type = *field->type();
    if (arrow::is_decimal(type.id()) && is_inferred_) {
      // Prices and rates fit, and so do their products. Keys and folders would show the zeros.
      const char* scale = std::ranges::count(roles_.identity_paths, path) > 0 ? "0" : "12";
      return field->WithMergedMetadata(
          arrow::key_value_metadata({schema::kLeastScaleKey}, {scale}));
    }
    if (type.id() == Type::STRUCT) {
      const arrow::Schema table(known != nullptr ? known->fields() : arrow::FieldVector());
      const input::NameMatcher matcher(table.fields(), path + ".", roles_);
      arrow::FieldVector fields = type.fields();
      for (size_t i = 0; i < fields.size(); ++i)
        fields[i] = Member(fields[i], i, matcher, table, path + ".");
      return fields == type.fields() ? field : field->WithType(arrow::struct_(fields));
    }
    if (type.id() == Type::DICTIONARY) {
      const auto& dictionary = static_cast<const arrow::DictionaryType&>(type);
      const TypePtr values = Within(arrow::field("", dictionary.value_type()), known, path)->type();
      if (values == dictionary.value_type()) return field;
      return field->WithType(arrow::dictionary(dictionary.index_type(), values));
    }
    const FieldPtr item = ItemOf(type);
    if (item == nullptr) return field;
    if (known != nullptr && type.id() != Type::RUN_END_ENCODED) {
      const FieldPtr known_item = ItemOf(*known);
      known = known_item != nullptr ? known_item->type().get() : nullptr;
    }
    const FieldPtr changed = Within(item, known, path);
    return changed == item ? field : field->WithType(WithItem(type, changed));
  }

  const input::InputExpectation& roles_;
  bool is_inferred_;
  ColumnFindings& findings_;
};

}  // namespace

void ColumnFindings::Add(ColumnFindings other) {
  remarks.merge(other.remarks);
  untyped.merge(other.untyped);
}

std::set<std::string> ColumnFindings::Report(const arrow::Schema& columns) const {
  for (const std::string& remark : remarks) Log(LogLevel::kInfo, remark);
  std::set<std::string> left_out = untyped;
  if (untyped.empty()) return left_out;
  const auto stored = schema::TypesByPath(columns);
  std::erase_if(left_out, [&](const std::string& path) {
    return stored.contains(path) || path == schema::kIsDeletedColumn;
  });
  for (const std::string& path : left_out) {
    Log(LogLevel::kInfo, Concat("the new column ", path,
                                " has no values to give it a type, so it is not added yet"));
  }
  return left_out;
}

std::shared_ptr<arrow::RecordBatch> InTableTerms(std::shared_ptr<arrow::RecordBatch> rows,
                                                 const input::InputExpectation& expected,
                                                 ColumnFindings& findings) {
  const arrow::Schema& input = *rows->schema();
  const arrow::Schema table(expected.columns ? expected.columns->fields() : arrow::FieldVector());
  const input::NameMatcher matcher(table.fields(), "", expected);
  const input::PandasNotes pandas = input::PandasNotes::Of(input.metadata().get());
  arrow::FieldVector fields;
  arrow::ArrayDataVector columns;
  for (int i = 0; i < input.num_fields(); ++i) {
    const FieldPtr& field = input.field(i);
    if (input::IsUnnamedIndex(field->name()) && !matcher.Knows(field->name())) continue;
    if (field->name() == input::kMissingMembersColumn) {
      fields.push_back(field);
      columns.push_back(rows->column_data(i));
      continue;
    }
    const auto has = [&](const char* key) {
      return field->HasMetadata() && field->metadata()->Contains(key);
    };
    const bool is_inferred =
        !has(input::kDeclaredTypeKey) &&
        (pandas.object_columns.contains(field->name()) || has(kInferredTypeKey));
    fields.push_back(
        Relabeller(expected, is_inferred, findings).Member(field, i, matcher, table, ""));
    const bool is_same = fields.back()->type() == field->type();
    columns.push_back(is_same ? rows->column_data(i)
                              : Relabelled(rows->column_data(i), fields.back()->type()));
  }
  if (fields == input.fields()) return rows;
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields), input.metadata()),
                                  rows->num_rows(), std::move(columns));
}

}  // namespace weir::write
