#include "schema/type_conversion.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/ree_util.h>

#include <algorithm>
#include <array>

#include "base/arrow_internal.h"
#include "base/text.h"
#include "codec/avro/arrow_types.h"
#include "columns/column_values.h"
#include "columns/gather.h"

namespace weir::schema {
namespace {

using arrow::ArrayData;
using arrow::DataType;
using arrow::Type;
using TypePtr = std::shared_ptr<DataType>;

bool IsBytes(Type::type id) {
  return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id) ||
         id == Type::FIXED_SIZE_BINARY;
}

// Whether a cast keeps the meaning of each value for which it succeeds.
bool IsFaithfulCast(const DataType& from_type, const DataType& to_type) {
  const Type::type from = from_type.id();
  const Type::type to = to_type.id();
  if (arrow::is_integer(from)) return arrow::is_numeric(to) || arrow::is_decimal(to);
  // Data frames hold whole numbers as floats once one is missing.
  if (arrow::is_floating(from)) {
    return arrow::is_integer(to) ||
           (arrow::is_floating(to) && from_type.bit_width() <= to_type.bit_width());
  }
  return from == to || (IsBytes(from) && IsBytes(to)) ||
         (arrow::is_decimal(from) && arrow::is_decimal(to)) ||
         (arrow::is_date(from) && arrow::is_date(to)) ||
         (arrow::is_time(from) && arrow::is_time(to));
}

Status CheckValues(const arrow::ArraySpan& array, const arrow::Field& field) {
  if (array.length == 0) return Status::OK();
  const auto first_bad = [&](const auto& is_good) -> std::optional<int64_t> {
    for (int64_t row = 0; row < array.length; ++row) {
      if (!is_good(row) && !IsNullAt(array, row)) return row;
    }
    return std::nullopt;
  };
  if (array.type->id() == Type::DECIMAL128) {
    const int precision = static_cast<const arrow::DecimalType&>(*array.type).precision();
    if (first_bad([&](int64_t row) { return DecimalAt(array, row).FitsInPrecision(precision); })) {
      return InvalidInput("it has more than ", precision, " digits");
    }
  }
  if (array.type->id() != Type::STRING) return Status::OK();
  const Strings text(array);
  if (!IsAscii(text.Span(0, array.length)) &&
      first_bad([&](int64_t row) { return IsUtf8(text[row]); })) {
    return InvalidInput("it is not valid UTF-8");
  }
  if (field.HasMetadata() && field.metadata()->Contains(avro::kEnumSymbolsKey)) {
    const auto symbols = Split(*field.metadata()->Get(avro::kEnumSymbolsKey), ',');
    if (first_bad([&](int64_t row) { return std::ranges::count(symbols, text[row]) > 0; })) {
      return InvalidInput("it is not one of ", Join(symbols, ", "));
    }
  }
  return Status::OK();
}

class Converter {
 public:
  Converter(bool is_input, arrow::MemoryPool* pool) : is_input_(is_input), pool_(pool) {}

  // `excused_nulls` of the nulls are those of an enclosing struct.
  Result<ColumnPtr> Convert(ColumnPtr column, const arrow::Field& field,
                            int64_t excused_nulls = 0) {
    ARROW_ASSIGN_OR_RAISE(column, Unwrap(std::move(column)));
    const TypePtr& type = field.type();
    if (is_input_ && !field.nullable() && column->GetNullCount() > excused_nulls) {
      return InvalidInput("the table does not allow null in ", field.name());
    }
    const Type::type from = column->type->id();
    if (from == Type::NA) return Nulls(type, column->length);
    if (type->id() == Type::STRUCT && from == Type::STRUCT) return ConvertStruct(column, type);
    if (type->id() == Type::MAP && from == Type::MAP) return ConvertList(*column, type);
    if (type->id() == Type::LIST && from == Type::LIST) return ConvertList(*column, type);
    if (type->num_fields() > 0 || (is_input_ && !IsFaithfulCast(*column->type, *type))) {
      return InvalidInput("its type is ", *column->type, " where the table has ", *type);
    }
    if (arrow::is_integer(from) && type->id() == Type::DECIMAL128) {
      // Arrow goes by the digits that the integer type could have, not those that the values have.
      ARROW_ASSIGN_OR_RAISE(column, Cast(column, arrow::decimal128(38, 0)));
    }
    if (arrow::is_floating(from) && type->id() == Type::STRING) return PrintAsJava(*column);
    ARROW_ASSIGN_OR_RAISE(column, Cast(column, type));
    if (is_input_) ARROW_RETURN_NOT_OK(CheckValues(*column, field));
    return column;
  }

  Result<ColumnPtr> Nulls(const TypePtr& type, int64_t length) const {
    ARROW_ASSIGN_OR_RAISE(const auto nulls, arrow::MakeArrayOfNull(type, length, pool_));
    return nulls->data();
  }

 private:
  Result<ColumnPtr> Cast(const ColumnPtr& column, const TypePtr& type) const {
    if (column->type->Equals(*type)) return column;
    auto options = arrow::compute::CastOptions::Safe(type);
    options.allow_float_truncate = !is_input_;  // Avro promotes a long to a float.
    arrow::compute::ExecContext context(pool_);
    ARROW_ASSIGN_OR_RAISE(const arrow::Datum cast, arrow::compute::Cast(column, options, &context));
    return cast.array();
  }

  // What Hudi makes of the old values of a column that has become a string.
  Result<ColumnPtr> PrintAsJava(const arrow::ArraySpan& numbers) const {
    arrow::StringBuilder texts(pool_);
    std::string text;
    for (int64_t row = 0; row < numbers.length; ++row) {
      text.clear();
      AppendJavaText(numbers, row, text);
      ARROW_RETURN_NOT_OK(IsNullAt(numbers, row) ? texts.AppendNull() : texts.Append(text));
    }
    ARROW_ASSIGN_OR_RAISE(const auto column, texts.Finish());
    return column->data();
  }

  // Takes off the encodings that do not change what the values are.
  Result<ColumnPtr> Unwrap(ColumnPtr column) const {
    const TypePtr type = column->type;
    if (type->id() == Type::EXTENSION) {
      return Unwrap(arrow::ExtensionArray(column).storage()->data());
    }
    if (type->id() == Type::DICTIONARY) {
      const TypePtr& values = column->dictionary->type;
      const bool is_text =
          arrow::is_base_binary_like(values->id()) || arrow::is_binary_view_like(values->id());
      if (values->id() == Type::NA) return Nulls(values, column->length);
      const bool is_nested = arrow::is_nested(ValueTypeOf(*values).id());
      ARROW_ASSIGN_OR_RAISE(column, is_text     ? DecodeText(column)
                                    : is_nested ? DecodeNested(column)
                                                : Cast(column, values));
      return Unwrap(column);
    }
    if (type->id() == Type::RUN_END_ENCODED) {
      ARROW_ASSIGN_OR_RAISE(column, DecodeRuns(*column));
      return Unwrap(column);
    }
    if (type->id() == Type::LARGE_LIST_VIEW) {
      ARROW_ASSIGN_OR_RAISE(const auto list, arrow::LargeListArray::FromListView(
                                                 arrow::LargeListViewArray(column), pool_));
      return Unwrap(list->data());
    }
    if (type->id() == Type::LIST_VIEW) {
      ARROW_ASSIGN_OR_RAISE(const auto list,
                            arrow::ListArray::FromListView(arrow::ListViewArray(column), pool_));
      return list->data();
    }
    if (type->id() == Type::LARGE_LIST || type->id() == Type::FIXED_SIZE_LIST) {
      return Cast(column, arrow::list(type->field(0)));
    }
    return column;
  }

  // Rows of `values`, by the position that `index_of` gives for each, or null where it gives none.
  // Arrow's kernels lack this for some types, such as views.
  template <typename IndexOf>
  Result<ColumnPtr> Pick(ColumnPtr values, int64_t rows, const IndexOf& index_of) const {
    if (values->type->id() == Type::EXTENSION)
      values = arrow::ExtensionArray(values).storage()->data();
    ARROW_ASSIGN_OR_RAISE(const auto builder, arrow::MakeBuilder(values->type, pool_));
    const arrow::ArraySpan source(*values);
    for (int64_t row = 0; row < rows; ++row) {
      const std::optional<int64_t> index = index_of(row);
      if (index && (*index < 0 || *index >= source.length))
        return InvalidInput("its index ", *index, " is not among its values");
      ARROW_RETURN_NOT_OK(index ? builder->AppendArraySlice(source, *index, 1)
                                : builder->AppendNull());
    }
    ARROW_ASSIGN_OR_RAISE(const auto picked, builder->Finish());
    return picked->data();
  }

  Result<ColumnPtr> DecodeNested(const ColumnPtr& column) const {
    const arrow::DictionaryArray encoded(column);
    return Pick(column->dictionary, column->length, [&](int64_t row) {
      return encoded.IsNull(row) ? std::nullopt : std::optional(encoded.GetValueIndex(row));
    });
  }

  Result<ColumnPtr> DecodeRuns(const ArrayData& column) const {
    const arrow::ArraySpan runs(column);
    return Pick(column.child_data[1], column.length, [&](int64_t row) {
      return std::optional(arrow::ree_util::FindPhysicalIndex(runs, row, runs.offset));
    });
  }

  // Arrow would make room for the dictionary's average value in each row, whichever the rows have.
  Result<ColumnPtr> DecodeText(const ColumnPtr& column) const {
    const arrow::DictionaryArray encoded(column);
    const TypePtr& type = column->dictionary->type;
    ARROW_ASSIGN_OR_RAISE(
        const ColumnPtr values,
        Cast(column->dictionary, type->id() == Type::STRING ? type : arrow::binary()));
    ARROW_ASSIGN_OR_RAISE(const ColumnPtr null, Nulls(values->type, 1));
    Picks picks(pool_);
    picks.Reserve(encoded.length());
    for (int64_t row = 0; row < encoded.length(); ++row) {
      const bool is_null = encoded.IsNull(row);
      const int64_t index = is_null ? 0 : encoded.GetValueIndex(row);
      if (!is_null && (index < 0 || index >= values->length)) {
        return InvalidInput("its index ", index, " is not in the dictionary");
      }
      picks.Add(is_null ? 1 : 0, index);
    }
    return GatherColumn(std::array<const ArrayData*, 2>{values.get(), null.get()}, picks, pool_);
  }

  // An array of `type` with no offset, and the nulls of `column`.
  Result<ColumnPtr> StartLike(const ArrayData& column, const TypePtr& type) const {
    ColumnPtr out = ArrayData::Make(type, column.length, {nullptr}, column.GetNullCount());
    if (column.GetNullCount() > 0) {
      ARROW_ASSIGN_OR_RAISE(out->buffers[0], CopyBitmap(pool_, column.buffers[0]->data(),
                                                        column.offset, column.length));
    }
    return out;
  }

  // A map's entries are matched by position, since writers name them as they like.
  Result<ColumnPtr> ConvertStruct(const ColumnPtr& column, const TypePtr& type,
                                  bool by_position = false) {
    const arrow::StructArray source(column);
    for (const auto& field : column->type->fields()) {
      if (is_input_ && !by_position && !IsUntyped(*field->type()) &&
          static_cast<const arrow::StructType&>(*type).GetFieldIndex(field->name()) < 0) {
        return InvalidInput("it has a field ", Quoted(field->name()), " that the table lacks");
      }
    }
    ARROW_ASSIGN_OR_RAISE(ColumnPtr out, StartLike(*column, type));
    for (int i = 0; i < type->num_fields(); ++i) {
      const arrow::Field& field = *type->field(i);
      const int from = by_position ? i : source.struct_type()->GetFieldIndex(field.name());
      ColumnPtr& child = out->child_data.emplace_back();
      if (from >= 0) {
        ARROW_ASSIGN_OR_RAISE(const auto values, source.GetFlattenedField(from, pool_));
        ARROW_ASSIGN_OR_RAISE(child, Convert(values->data(), field, source.null_count()));
      } else if (is_input_ && !field.nullable()) {
        return InvalidInput("it lacks the field ", field.name(), ", which cannot be null");
      } else {
        ARROW_ASSIGN_OR_RAISE(child, Nulls(field.type(), column->length));
      }
    }
    return out;
  }

  Result<ColumnPtr> ConvertList(const ArrayData& column, const TypePtr& type) {
    ARROW_ASSIGN_OR_RAISE(ColumnPtr out, StartLike(column, type));
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateBuffer((column.length + 1) * 4, pool_));
    auto* offsets = buffer->mutable_data_as<int32_t>();
    out->buffers.push_back(std::move(buffer));
    const auto* source = column.GetValues<int32_t>(1);
    const int32_t first = column.length > 0 ? source[0] : 0;
    offsets[0] = 0;
    for (int64_t i = 1; i <= column.length; ++i) offsets[i] = source[i] - first;
    const ColumnPtr items = column.child_data[0]->Slice(first, offsets[column.length]);
    ARROW_ASSIGN_OR_RAISE(out->child_data.emplace_back(),
                          type->id() == Type::MAP
                              ? ConvertStruct(items, type->field(0)->type(), /*by_position=*/true)
                              : Convert(items, *type->field(0)));
    return out;
  }

  bool is_input_;
  arrow::MemoryPool* pool_;
};

}  // namespace

const DataType& ValueTypeOf(const DataType& type) {
  switch (type.id()) {
    case Type::DICTIONARY:
      return ValueTypeOf(*static_cast<const arrow::DictionaryType&>(type).value_type());
    case Type::RUN_END_ENCODED:
      return ValueTypeOf(*static_cast<const arrow::RunEndEncodedType&>(type).value_type());
    case Type::EXTENSION:
      return ValueTypeOf(*static_cast<const arrow::ExtensionType&>(type).storage_type());
    default:
      return type;  // NOLINT(*-const-ref-from-parameter): no type is a temporary
  }
}

bool IsUntyped(const DataType& type) {
  const DataType& plain = ValueTypeOf(type);
  if (plain.id() == Type::MAP)
    return IsUntyped(*static_cast<const arrow::MapType&>(plain).item_type());
  if (!arrow::is_nested(plain.id())) return plain.id() == Type::NA;
  return std::ranges::all_of(plain.fields(),
                             [](const auto& field) { return IsUntyped(*field->type()); });
}

Result<ColumnPtr> ConvertInput(const ColumnPtr& column, const arrow::Field& field,
                               arrow::MemoryPool* pool) {
  return Converter(/*is_input=*/true, pool).Convert(column, field);
}

Result<std::shared_ptr<arrow::RecordBatch>> ConvertStored(
    const arrow::RecordBatch& batch, const std::shared_ptr<arrow::Schema>& schema,
    arrow::MemoryPool* pool) {
  Converter converter(/*is_input=*/false, pool);
  arrow::ArrayDataVector columns;
  for (const auto& field : schema->fields()) {
    const int index = batch.schema()->GetFieldIndex(field->name());
    Result<ColumnPtr> column = index < 0 ? converter.Nulls(field->type(), batch.num_rows())
                                         : converter.Convert(batch.column_data(index), *field);
    if (column.status().IsOutOfMemory()) return column.status();
    if (!column.ok()) return Corrupt("column ", field->name(), ": ", column.status().message());
    columns.push_back(std::move(*column));
  }
  return arrow::RecordBatch::Make(schema, batch.num_rows(), std::move(columns));
}

}  // namespace weir::schema
