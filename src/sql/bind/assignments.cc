#include "sql/bind/assignments.h"

#include "base/text.h"
#include "columns/row_codec.h"
#include "schema/column_names.h"
#include "sql/bind/scalar_binder.h"
#include "sql/functions/functions.h"

namespace weir::sql {
namespace {

TypePtr TypeInSql(const TypePtr& stored) {
  if (stored->id() == arrow::Type::FIXED_SIZE_BINARY) return arrow::binary();
  return stored->id() == arrow::Type::TIMESTAMP ? TimestampType() : stored;
}

bool MayLoseDigits(const arrow::DataType& from, const arrow::DataType& to) {
  if (from.id() == arrow::Type::TIMESTAMP) return to.id() == arrow::Type::DATE32;
  return IsNumber(from) && IsExactNumber(to) &&
         (!IsExactNumber(from) || FractionDigitsOf(from) > FractionDigitsOf(to));
}

}  // namespace

ExprPtr Assigned(const Builder& builder, const ExprPtr& value, const arrow::Field& column,
                 bool is_exact) {
  if (value->is_null()) return builder.Null(column.type());
  const TypePtr type = TypeInSql(column.type());
  if (value->type->Equals(*type)) return value;
  if (!CastKernel(value->type, type)) {
    // A query gives a bare NULL as a string.
    if (value->type->id() == type->id() || value->type->id() == arrow::Type::STRING) return value;
    builder.Fail(
        Concat("column ", column.name(), " is ", *type, ", and cannot take ", *value->type));
  }
  ExprPtr cast = builder.Cast(value, type);
  if (!is_exact || !MayLoseDigits(*value->type, *type)) return cast;
  const ExprPtr is_same = Apply(builder, "=", {builder.Cast(cast, value->type), value});
  const std::string refusal =
      Concat(" has more digits than the column ", column.name(), ", which is ", *type,
             "; to round it, give the column a value of its own");
  const ExprPtr refuse = builder.Call("inexact", type, {builder.Cast(value, arrow::utf8())},
                                      Strict([refusal](Operands in, int64_t row, ColumnWriter&) {
                                        Refuse(Concat(in[0].Text(row), refusal));
                                      }));
  return Apply(builder, "if", {is_same, cast, refuse});
}

ExprPtr WithField(const Builder& builder, const ExprPtr& whole, std::span<const std::string> names,
                  const ExprPtr& value) {
  ExprPtr part = FieldOf(builder, whole, names[0]);
  const int place =
      schema::NameIndex(arrow::Schema(whole->type->fields()).field_names()).Find(names[0]);
  const auto& field = whole->type->field(place);
  part = names.size() > 1 ? WithField(builder, part, names.subspan(1), value)
                          : Assigned(builder, value, *field, /*is_exact=*/false);
  const bool has_same_units = part->type->id() == arrow::Type::TIMESTAMP &&
                              UnitScale(*field->type()) == UnitScale(*part->type);
  if (!part->type->Equals(*field->type()) && !has_same_units) {
    builder.Fail(Concat("the field ", field->name(), " is ", *field->type(), ", and cannot take ",
                        *part->type));
  }
  const auto kernel = [place](Operands in, int64_t rows, ColumnWriter& out) {
    std::string bytes;
    for (int64_t row = 0; row < rows; ++row) {
      for (int i = 0; ColumnWriter& child : out.children()) {
        bytes.clear();
        if (i == place) {
          EncodeValue(in[1], row, bytes);
        } else {
          in[0].IsNull(row) ? EncodeNull(bytes)
                            : EncodeValue(in[0].children()[i], in[0].At(row), bytes);
        }
        ByteCursor cursor(bytes);
        DecodeValue(cursor, child);
        ++i;
      }
      out.EndValue();
    }
  };
  return builder.Call("with " + field->name(), whole->type, {whole, part}, ForAllRows(kernel));
}

}  // namespace weir::sql
