#include "sql/bind/parameters.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "base/text.h"
#include "sql/parse/tokens.h"

namespace weir::sql {
namespace {

struct Placeholder {
  size_t offset;
  size_t end;
  size_t parameter;
  bool is_row_count;  // After LIMIT or OFFSET.
};

struct Placeholders {
  std::vector<Placeholder> places;
  size_t parameters = 0;
};

Result<Placeholders> FindPlaceholders(const std::string& sql) {
  ARROW_ASSIGN_OR_RAISE(Tokens tokens, Tokens::Of(sql));
  Placeholders found;
  for (bool wants_count = false; tokens.Peek().kind != Token::kEnd;) {
    const size_t offset = tokens.Peek().offset;
    const bool is_count = std::exchange(wants_count, tokens.Has("limit") || tokens.Has("offset"));
    size_t number = found.parameters + 1;
    if (tokens.Take("$")) {
      number = ParseNumber<size_t>(tokens.Pop().text).value_or(0);
    } else if (!tokens.Take("?")) {
      tokens.Pop();
      continue;
    }
    if (number < 1 || number > kMostParameters)
      return ErrorAt(sql, offset, Concat("parameters have the numbers 1 to ", kMostParameters));
    found.places.push_back({offset, tokens.end_of_taken(), number - 1, is_count});
    found.parameters = std::max(found.parameters, number);
  }
  return found;
}

// `literal` gets a placeholder, and the offset that it has in the result.
template <typename Literal>
Result<std::string> Substitute(const std::string& sql, const Placeholders& found,
                               const Literal& literal) {
  std::string bound;
  size_t copied = 0;
  for (const Placeholder& place : found.places) {
    bound += sql.substr(copied, place.offset - copied) + " ";
    ARROW_ASSIGN_OR_RAISE(const std::string text,
                          Result<std::string>(literal(place, bound.size())));
    bound += text + ' ';
    copied = place.end;
    if (bound.size() > kMaxSqlBytes)
      return InvalidInput("with its parameters, the SQL may have ", kMaxSqlBytes, " bytes");
  }
  return bound + sql.substr(copied);
}

std::string InSingleQuotes(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
  return quoted + "'";
}

Result<std::string> LiteralOf(const arrow::Scalar& value, bool is_row_count) {
  const arrow::Type::type id = value.type->id();
  if (!value.is_valid) return "NULL";
  if (arrow::is_string(id) || id == arrow::Type::STRING_VIEW)
    return InSingleQuotes(static_cast<const arrow::BaseBinaryScalar&>(value).view());
  if (arrow::is_binary(id) || id == arrow::Type::FIXED_SIZE_BINARY ||
      id == arrow::Type::BINARY_VIEW)
    return "X'" + static_cast<const arrow::BaseBinaryScalar&>(value).value->ToHexString() + "'";
  if (id == arrow::Type::TIMESTAMP) {
    const auto& time = static_cast<const arrow::TimestampScalar&>(value);
    const auto unit = static_cast<const arrow::TimestampType&>(*value.type).unit();
    return "TIMESTAMP " + InSingleQuotes(arrow::TimestampScalar(time.value, unit).ToString());
  }
  // A bare number would be narrower, and in ORDER BY a column's place.
  if (arrow::is_integer(id) && id != arrow::Type::UINT64 && !is_row_count) {
    const bool is_wide = id == arrow::Type::INT64 || id == arrow::Type::UINT32;
    return Concat("CAST('", value.ToString(), is_wide ? "' AS BIGINT)" : "' AS INT)");
  }
  if (id == arrow::Type::BOOL || arrow::is_integer(id) || arrow::is_decimal(id)) {
    const std::string text = value.ToString();
    if (text.find('E') != std::string::npos) {  // As a literal, that would be a double.
      const auto& type = static_cast<const arrow::DecimalType&>(*value.type);
      return Concat("CAST('", text, "' AS DECIMAL(38, ", std::max(type.scale(), 0), "))");
    }
    return text.starts_with('-') ? "(" + text + ")" : text;
  }
  if (id == arrow::Type::FLOAT || id == arrow::Type::DOUBLE)
    return Concat("CAST(", InSingleQuotes(value.ToString()),
                  id == arrow::Type::FLOAT ? " AS FLOAT)" : " AS DOUBLE)");
  if (id == arrow::Type::DATE32 || id == arrow::Type::DATE64)
    return "DATE " + InSingleQuotes(value.ToString());
  return InvalidInput("it is ", *value.type, "; give a number, text, bytes, a date or a timestamp");
}

// Where the rows of an INSERT start and end, if it has just VALUES.
std::optional<std::pair<size_t, size_t>> RowsOfInsert(const std::string& sql) {
  Result<Tokens> tokens = Tokens::Of(sql);
  if (!tokens.ok() || !tokens->Has("insert")) return std::nullopt;
  std::optional<size_t> begin;
  size_t end = 0;
  for (int depth = 0; tokens->Peek().kind != Token::kEnd && !tokens->Has(";");
       end = tokens->Pop().end) {
    depth += static_cast<int>(tokens->Has("(")) - static_cast<int>(tokens->Has(")"));
    if (depth > 0 || tokens->Has(")") || tokens->Has(",")) continue;
    if (begin || tokens->Has("select")) return std::nullopt;
    if (tokens->Has("values")) begin = tokens->Peek().end;
  }
  if (!begin || tokens->Peek(1).kind != Token::kEnd) return std::nullopt;
  return std::pair(*begin, end);
}

}  // namespace

Result<std::string> BindParameters(const std::string& sql, const arrow::RecordBatch& row) {
  ARROW_ASSIGN_OR_RAISE(const Placeholders found, At("the SQL", FindPlaceholders(sql)));
  if (std::cmp_not_equal(row.num_columns(), found.parameters))
    return InvalidInput("the SQL has ", found.parameters, " parameters, but ", row.num_columns(),
                        " are given");
  if (found.parameters > 0 && row.num_rows() != 1)
    return InvalidInput("a query takes one row of parameters, not ", row.num_rows());
  return Substitute(sql, found, [&](const Placeholder& place, size_t) -> Result<std::string> {
    ARROW_ASSIGN_OR_RAISE(const auto value,
                          row.column(static_cast<int>(place.parameter))->GetScalar(0));
    return At(Concat("parameter ", place.parameter + 1), LiteralOf(*value, place.is_row_count));
  });
}

Result<std::vector<std::string>> BindEachRow(const std::string& sql,
                                             const arrow::RecordBatch& rows) {
  std::vector<std::string> statements;
  for (int64_t row = 0; row < std::max<int64_t>(rows.num_rows(), rows.num_columns() == 0 ? 1 : 0);
       ++row) {
    ARROW_ASSIGN_OR_RAISE(std::string bound, BindParameters(sql, *rows.Slice(row, 1)));
    const std::optional<std::pair<size_t, size_t>> values = RowsOfInsert(bound);
    if (values) bound.resize(values->second);
    if (values && row > 0 && statements.back().size() + bound.size() < kMaxSqlBytes / 8) {
      statements.back() += "," + bound.substr(values->first);
    } else {
      statements.push_back(std::move(bound));
    }
  }
  return statements;
}

Result<Prepared> Prepare(const std::string& sql,
                         const std::function<Result<QueryPlan>(const std::string&)>& plan) {
  ARROW_ASSIGN_OR_RAISE(const Placeholders found, At("the SQL", FindPlaceholders(sql)));
  arrow::DataTypeVector types(found.parameters, arrow::utf8());
  std::map<size_t, size_t> parameters_by_offset;
  ARROW_ASSIGN_OR_RAISE(const std::string with_nulls,
                        Substitute(sql, found, [&](const Placeholder& place, size_t offset) {
                          parameters_by_offset[offset] = place.parameter;
                          if (place.is_row_count) types[place.parameter] = arrow::int64();
                          return place.is_row_count ? "0" : "NULL";
                        }));
  ARROW_ASSIGN_OR_RAISE(const QueryPlan query, plan(with_nulls));
  for (const auto& [offset, type] : query.types_of_nulls) {
    if (parameters_by_offset.contains(offset)) types[parameters_by_offset[offset]] = type;
  }
  arrow::FieldVector fields;
  for (const TypePtr& type : types)
    fields.push_back(arrow::field(Concat("$", fields.size() + 1), type));
  return Prepared{query.schema(), arrow::schema(std::move(fields))};
}

}  // namespace weir::sql
