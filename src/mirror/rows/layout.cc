#include "mirror/rows/layout.h"

#include <arrow/type.h>

#include "base/text.h"
#include "hudi/keys/value_text.h"
#include "schema/column_names.h"
#include "schema/table_schema.h"

namespace weir::mirror {
namespace {

using FormAndType = std::pair<ColumnForm, std::shared_ptr<arrow::DataType>>;

FormAndType TextForm(Oid binary_type = 0) { return {{.binary_type = binary_type}, arrow::utf8()}; }

FormAndType NumericForm(int32_t modifier) {
  constexpr int kHeaderBytes = 4;
  const int precision = (modifier - kHeaderBytes) >> 16;
  // A negative scale has its eleventh bit set, and so exceeds any precision.
  const int scale = (modifier - kHeaderBytes) & 0x7FF;
  if (modifier < kHeaderBytes || precision > arrow::Decimal128Type::kMaxPrecision ||
      scale > precision)
    return TextForm();
  return {{.kind = ColumnForm::Kind::kDecimal, .scale = scale, .binary_type = kNumericOid},
          arrow::decimal128(precision, scale)};
}

FormAndType FormOfValue(Oid type, int32_t modifier) {
  using enum ColumnForm::Kind;
  const auto as = [type](ColumnForm::Kind kind, const std::shared_ptr<arrow::DataType>& stored) {
    return FormAndType({.kind = kind, .binary_type = type}, stored);
  };
  switch (type) {
    case kBoolOid:
      return as(kBool, arrow::boolean());
    case kInt2Oid:
    case kInt4Oid:
      return as(kInteger, arrow::int32());
    case kInt8Oid:
    case kOidOid:
      return as(kInteger, arrow::int64());
    case kFloat4Oid:
      return as(kFloat, arrow::float32());
    case kFloat8Oid:
      return as(kDouble, arrow::float64());
    case kNumericOid:
      return NumericForm(modifier);
    case kDateOid:
      return as(kDate, arrow::date32());
    case kTimestampOid:
    case kTimestampTzOid:
      return as(kTimestamp, arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"));
    case kByteaOid:
      return as(kBytes, arrow::binary());
    case kTextOid:
    case kVarcharOid:
    case kBpcharOid:
    case kNameOid:
    case kJsonOid:
    case kJsonbOid:
    case kUuidOid:
      return TextForm(type);
    default:
      return TextForm();
  }
}

FormAndType FormOfColumn(const SourceColumn& column) {
  if (column.dimensions > 1) return TextForm();
  auto [form, type] = FormOfValue(column.value_type, column.value_modifier);
  if (column.dimensions == 0) return {form, type};
  return {{.kind = form.kind, .scale = form.scale, .is_list = true, .delimiter = column.delimiter},
          arrow::list(type)};
}

}  // namespace

Result<Layout> Layout::Of(const SourceTable& source, const std::set<int>& text_columns) {
  Layout layout{.source = source, .key = std::vector<std::string>(source.key.size())};
  arrow::FieldVector fields;
  schema::NameIndex names;
  for (const SourceColumn& column : source.columns) {
    auto [form, type] = FormOfColumn(column);
    const bool is_key = source.IsKey(column);
    if (text_columns.contains(column.number) || (is_key && !hudi::CanKeyBy(*type)))
      std::tie(form, type) = TextForm();
    const std::string name = schema::StoredName(column.name);
    const std::string folded = ToLower(name);
    if (name.empty() || folded.starts_with("_hoodie_") || folded.starts_with("_weir_"))
      return InvalidInput("Hudi cannot have a column named ", Quoted(column.name), "; rename it");
    if (const int twin = names.Find(column.name); twin >= 0) {
      return InvalidInput("Hudi cannot tell the column ", Quoted(column.name), " from ",
                          Quoted(source.columns[twin].name), "; rename one");
    }
    names.Add(column.name, static_cast<int>(fields.size()));
    if (is_key)
      layout.key[std::ranges::find(source.key, column.number) - source.key.begin()] = name;
    layout.forms.push_back(form);
    fields.push_back(arrow::field(name, type));
  }
  if (fields.empty()) return InvalidInput("it has no columns; add one");
  layout.columns = arrow::schema(std::move(fields));
  return layout;
}

}  // namespace weir::mirror
