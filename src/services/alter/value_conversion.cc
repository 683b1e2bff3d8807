#include "services/alter/value_conversion.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/util.h>

#include <cmath>

#include "base/arrow_internal.h"
#include "base/text.h"
#include "columns/column_values.h"
#include "sql/functions/functions.h"

namespace weir::services {
namespace {

using arrow::Type;
using sql::TypePtr;
using Conversion = std::function<ColumnPtr(const ColumnPtr&)>;  // It throws what fails.

// The significant digits of a number's text, and the power of ten that they are multiplied by.
// Empty if it is no such text, as "nan" is.
std::pair<std::string, int64_t> DigitsOfText(std::string_view text) {
  const size_t mark = std::min(text.find_first_of("eE"), text.size());
  std::string_view power = text.substr(std::min(mark + 1, text.size()));
  if (power.starts_with('+')) power.remove_prefix(1);
  int64_t exponent = ParseNumber<int>(power).value_or(0);
  std::string digits;
  bool is_fraction = false;
  for (const char c : text.substr(0, mark)) {
    is_fraction |= c == '.';
    if (c < '0' || c > '9') continue;
    exponent -= is_fraction ? 1 : 0;
    if (c != '0' || !digits.empty()) digits += c;
  }
  for (; digits.ends_with('0'); ++exponent) digits.pop_back();
  return {digits, digits.empty() ? 0 : exponent};
}

// Converts values of a plain type, by SQL's casts, and makes sure that none has changed.
class ExactCast {
 public:
  static Result<ExactCast> Make(std::string path, const TypePtr& from, TypePtr to,
                                arrow::MemoryPool* pool) {
    const bool has_way_back = to->id() == Type::STRING || sql::CastKernel(to, from) != nullptr;
    if (sql::CastKernel(from, to) == nullptr || (!has_way_back && !AlwaysFits(*from, *to))) {
      return InvalidInput("column ", path, " cannot change from ", *from, " to ", *to,
                          "; add a new column, fill it, and drop this one");
    }
    ExactCast cast;
    cast.path_ = std::move(path);
    cast.to_ = std::move(to);
    cast.pool_ = pool;
    return cast;
  }

  ColumnPtr operator()(const ColumnPtr& values) const {
    if (ColumnPtr converted = Try(values)) return converted;
    ColumnPtr bad = values;
    while (bad->length > 1) {
      const ColumnPtr front = bad->Slice(0, bad->length / 2);
      bad = Try(front) == nullptr ? front : bad->Slice(front->length, bad->length - front->length);
    }
    const Result<ColumnPtr> text =
        Guarded([&] { return Result<ColumnPtr>(Cast(InMicros(bad), arrow::utf8())); });
    OrThrow(
        InvalidInput("column ", path_, " cannot become ", *to_, ", since ",
                     text.ok() ? "its value " + Quoted(Strings(**text)[0]) : "one of its values",
                     " would not stay the same; change such values first, or choose a type ",
                     "that holds them"));
    return nullptr;
  }

 private:
  ColumnPtr Cast(const ColumnPtr& values, const TypePtr& to) const {
    if (values->type->Equals(*to)) return values;
    return sql::CastKernel(values->type, to)({values}, values->length, to, pool_);
  }

  // SQL's casts take timestamps in no other unit.
  ColumnPtr InMicros(const ColumnPtr& values) const {
    if (values->type->id() != Type::TIMESTAMP) return values;
    return Cast(values, arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"));
  }

  // Null if a value would change.
  ColumnPtr Try(const ColumnPtr& values) const {
    const Result<ColumnPtr> converted =
        Guarded([&] { return Result<ColumnPtr>(Convert(InMicros(values))); });
    return Is(ErrorKind::kInvalidInput, converted.status()) ? nullptr : OrThrow(converted);
  }

  ColumnPtr Convert(const ColumnPtr& values) const {
    const Type::type from = values->type->id();
    if (AlwaysFits(*values->type, *to_) || to_->id() == Type::STRING) return Cast(values, to_);
    // The double 0.1 stands for that decimal, though its bits are not exactly a tenth.
    if (from == Type::STRING || (arrow::is_floating(from) && to_->id() == Type::DECIMAL128) ||
        (from == Type::DECIMAL128 && arrow::is_floating(to_->id())))
      return Parse(Cast(values, arrow::utf8()));
    ColumnPtr converted = Cast(values, to_);
    const Chunk both = {values, Cast(converted, values->type)};
    const ColumnValues before(*both[0]);
    const ColumnValues back(*both[1]);
    for (int64_t row = 0; row < values->length; ++row) {
      if (before.IsNull(row)) continue;
      const bool is_same = before.kind() == ValueKind::kReal
                               ? before.Real(row) == back.Real(row) ||
                                     (std::isnan(before.Real(row)) && std::isnan(back.Real(row)))
                               : before.Exact(row) == back.Exact(row);
      if (is_same) continue;
      const bool narrows = from == Type::DOUBLE && to_->id() == Type::FLOAT;
      if (!narrows || !Parse(Cast(values->Slice(row, 1), arrow::utf8()))) return nullptr;
    }
    return converted;
  }

  ColumnPtr Parse(const ColumnPtr& texts) const {
    ColumnPtr parsed = Cast(texts, to_);
    if (to_->id() == Type::BOOL) return parsed;
    const ColumnPtr printed = Cast(parsed, arrow::utf8());
    const bool is_time = to_->id() == Type::DATE32 || to_->id() == Type::TIMESTAMP;
    const auto time_of = [](std::string_view text) {
      return sql::ParseTime(text).value_or(sql::Number()).digits;
    };
    for (int64_t row = 0; row < texts->length; ++row) {
      if (texts->IsNull(row)) continue;
      const std::string_view given = Trim(Strings(*texts)[row]);
      const std::string_view kept = Strings(*printed)[row];
      if (given == kept) continue;
      if (is_time ? time_of(given) != time_of(kept) : DigitsOfText(given) != DigitsOfText(kept))
        return nullptr;
    }
    return parsed;
  }

  std::string path_;
  TypePtr to_;
  arrow::MemoryPool* pool_ = nullptr;
};

// Plans the conversion of one column.
class ColumnConverter {
 public:
  explicit ColumnConverter(arrow::MemoryPool* pool) : pool_(pool) {}

  // `origins` are those of the struct that `to` is, or holds.
  Result<Conversion> Plan(const std::string& path, const TypePtr& from, const TypePtr& to,
                          const std::vector<schema::FieldOrigin>& origins) {
    if (to->id() == Type::STRUCT) return PlanStruct(path + ".", from, to, origins);
    if (to->id() == Type::LIST || to->id() == Type::MAP) return PlanList(path, from, to, origins);
    if (from->Equals(*to)) return Conversion(std::identity());
    keeps_leaves_ = false;
    ARROW_ASSIGN_OR_RAISE(ExactCast cast, ExactCast::Make(path, from, to, pool_));
    return Conversion(std::move(cast));
  }

  // Whether only names change.
  bool keeps_leaves() const { return keeps_leaves_; }

 private:
  // An array of `type` with no offset, and the nulls of `like`.
  static ColumnPtr WithNullsOf(const arrow::ArrayData& like, const TypePtr& type,
                               arrow::MemoryPool* pool) {
    ColumnPtr out = arrow::ArrayData::Make(type, like.length, {nullptr}, like.GetNullCount());
    if (like.GetNullCount() > 0)
      out->buffers[0] =
          OrThrow(CopyBitmap(pool, like.buffers[0]->data(), like.offset, like.length));
    return out;
  }

  // The entries of a map have no path of their own, and so no `prefix` that ends in a dot.
  Result<Conversion> PlanStruct(const std::string& prefix, const TypePtr& from, const TypePtr& to,
                                const std::vector<schema::FieldOrigin>& origins) {
    std::vector<std::pair<int, Conversion>> fields;
    keeps_leaves_ &= from->num_fields() == to->num_fields();
    for (int i = 0; i < to->num_fields(); ++i) {
      const schema::FieldOrigin& origin = origins[i];
      keeps_leaves_ &= origin.index == i;
      Conversion& convert = fields.emplace_back(origin.index, nullptr).second;
      if (origin.index < 0) continue;
      const arrow::Field& old = *from->field(origin.index);
      ARROW_ASSIGN_OR_RAISE(convert, Plan(prefix.ends_with('.') ? prefix + old.name() : prefix,
                                          old.type(), to->field(i)->type(), origin.fields));
    }
    return Conversion([fields, to, pool = pool_](const ColumnPtr& column) {
      const arrow::StructArray source(column);
      ColumnPtr out = WithNullsOf(*column, to, pool);
      for (int i = 0; const auto& [index, convert] : fields) {
        const TypePtr& type = to->field(i++)->type();
        out->child_data.push_back(
            index < 0 ? OrThrow(arrow::MakeArrayOfNull(type, column->length, pool))->data()
                      : convert(OrThrow(source.GetFlattenedField(index, pool))->data()));
      }
      return out;
    });
  }

  Result<Conversion> PlanList(const std::string& path, const TypePtr& from, const TypePtr& to,
                              const std::vector<schema::FieldOrigin>& origins) {
    const TypePtr& old_items = from->field(0)->type();
    const TypePtr& items = to->field(0)->type();
    ARROW_ASSIGN_OR_RAISE(const Conversion convert,
                          to->id() == Type::MAP
                              ? PlanStruct(path, old_items, items, {{0}, {1, origins}})
                              : Plan(path, old_items, items, origins));
    return Conversion([convert, to, pool = pool_](const ColumnPtr& column) {
      ColumnPtr out = WithNullsOf(*column, to, pool);
      const std::shared_ptr<arrow::Buffer> buffer =
          OrThrow(arrow::AllocateBuffer((column->length + 1) * 4, pool));
      out->buffers.push_back(buffer);
      auto* offsets = buffer->mutable_data_as<int32_t>();
      const auto* source = column->GetValues<int32_t>(1);
      const int32_t first = column->length > 0 ? source[0] : 0;
      offsets[0] = 0;
      for (int64_t row = 1; row <= column->length; ++row) offsets[row] = source[row] - first;
      out->child_data = {convert(column->child_data[0]->Slice(first, offsets[column->length]))};
      return out;
    });
  }

  arrow::MemoryPool* pool_;
  bool keeps_leaves_ = true;
};

}  // namespace

bool AlwaysFits(const arrow::DataType& from, const arrow::DataType& to) {
  if (from.id() == Type::DECIMAL128 && to.id() == Type::DECIMAL128) {
    const auto whole_digits = [](const arrow::DataType& type) {
      return static_cast<const arrow::DecimalType&>(type).precision() - ScaleOf(type);
    };
    return ScaleOf(to) >= ScaleOf(from) && whole_digits(to) >= whole_digits(from);
  }
  return from.Equals(to) || to.id() == Type::BINARY ||
         (from.id() == Type::INT32 && to.id() == Type::INT64) ||
         ((from.id() == Type::INT32 || from.id() == Type::FLOAT) && to.id() == Type::DOUBLE);
}

Result<std::vector<hudi::ColumnSource>> SourcesOfColumns(const arrow::Schema& before,
                                                         const schema::EditedSchema& edited,
                                                         arrow::MemoryPool* pool) {
  std::vector<hudi::ColumnSource> sources(edited.origins.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    const schema::FieldOrigin& origin = edited.origins[i];
    if (origin.index < 0) continue;
    hudi::ColumnSource& source = sources[i];
    source.field = before.field(origin.index);
    const TypePtr& type = edited.schema.data->field(static_cast<int>(i))->type();
    ColumnConverter converter(pool);
    ARROW_ASSIGN_OR_RAISE(
        const Conversion convert,
        converter.Plan(source.field->name(), source.field->type(), type, origin.fields));
    source.keeps_leaves = converter.keeps_leaves();
    if (source.keeps_leaves && type->Equals(*source.field->type())) continue;
    source.convert = [convert](const ColumnPtr& column) {
      return Guarded([&] { return Result<ColumnPtr>(convert(column)); });
    };
  }
  return sources;
}

}  // namespace weir::services
