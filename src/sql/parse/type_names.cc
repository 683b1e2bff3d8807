#include "sql/parse/type_names.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <set>

#include "base/text.h"
#include "codec/avro/arrow_types.h"
#include "schema/column_names.h"

namespace weir::sql {
namespace {

using NamedType = std::shared_ptr<arrow::DataType>;

// The places of any of `signs` that are in no brackets and no quotes.
std::vector<size_t> OuterSigns(std::string_view text, std::string_view signs) {
  std::vector<size_t> places;
  int depth = 0;
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '`' || c == '"') {
      quote = c;
    } else if (c == '(' || c == '<') {
      ++depth;
    } else if (c == ')' || c == '>') {
      --depth;
    } else if (depth == 0 && signs.find(c) != std::string_view::npos) {
      places.push_back(at);
    }
  }
  return places;
}

std::vector<std::string_view> OuterParts(std::string_view text) {
  std::vector<std::string_view> parts;
  std::vector<size_t> ends = OuterSigns(text, ",\n");
  ends.push_back(text.size());
  for (size_t begin = 0; const size_t end : ends) {
    if (const auto part = Trim(text.substr(begin, end - begin)); !part.empty())
      parts.push_back(part);
    begin = end + 1;
  }
  return parts;
}

Result<NamedType> PlainType(const std::string& word) {
  const auto timestamp = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  const std::vector<std::pair<NamedType, std::vector<std::string>>> types = {
      {arrow::utf8(), {"string", "text", "varchar", "char", "utf8", "str"}},
      {arrow::boolean(), {"boolean", "bool"}},
      {arrow::int32(), {"int", "integer", "int32", "smallint", "tinyint"}},
      {arrow::int64(), {"long", "bigint", "int64"}},
      {arrow::float32(), {"float", "real", "float32"}},
      {arrow::float64(), {"double", "float64", "double precision"}},
      {arrow::date32(), {"date", "date32"}},
      {timestamp, {"timestamp", "timestamptz", "datetime"}},
      {arrow::binary(), {"bytes", "binary", "blob"}}};
  std::vector<std::string> all = {"decimal", "array", "map", "struct"};
  for (const auto& [type, words] : types) {
    if (std::ranges::count(words, word) > 0) return type;
    all.insert(all.end(), words.begin(), words.end());
  }
  return InvalidInput(
      "there is no type ", Quoted(word), DidYouMean(word, all),
      "; there are string, boolean, int, long, float, double, decimal(9, 2), date, timestamp, ",
      "bytes, array<T>, map<string, T> and struct<a T, b T>");
}

}  // namespace

Result<std::shared_ptr<arrow::Field>> ParseType(const std::string& name, std::string_view text,
                                                int depth) {
  if (depth > avro::kMaxNesting)
    return InvalidInput("it nests more than ", avro::kMaxNesting, " levels deep");
  const size_t open = std::min(text.find_first_of("(<"), text.size());
  const std::string word = ToLower(Trim(text.substr(0, open)));
  if (open < text.size() && text.back() != (text[open] == '(' ? ')' : '>'))
    return InvalidInput("a bracket in ", Quoted(text), " is not closed");
  const std::string_view inner =
      open < text.size() ? text.substr(open + 1, text.size() - open - 2) : "";
  const std::vector<std::string_view> parts = OuterParts(inner);
  if (word == "struct" && !parts.empty()) {
    ARROW_ASSIGN_OR_RAISE(const auto fields, ParseNamesAndTypes(inner, depth + 1));
    return arrow::field(name, arrow::struct_(fields));
  }
  const bool is_map = word == "map" && parts.size() == 2 && ToLower(parts[0]) == "string";
  if (is_map || ((word == "array" || word == "list") && parts.size() == 1)) {
    ARROW_ASSIGN_OR_RAISE(const auto item, ParseType("", parts.back(), depth + 1));
    return arrow::field(
        name, is_map ? arrow::map(arrow::utf8(), item->type()) : arrow::list(item->type()),
        item->metadata());
  }
  if (word == "decimal" || word == "numeric" || word == "decimal128") {
    const int digits = parts.empty() ? 0 : ParseNumber<int>(parts[0]).value_or(0);
    const int scale = parts.size() < 2 ? 0 : ParseNumber<int>(parts[1]).value_or(-1);
    if (parts.size() > 2 || digits < 1 || digits > 38 || scale < 0 || scale > digits)
      return InvalidInput(
          "a decimal needs its digits, up to 38, and how many follow the point, as in decimal(9, "
          "2)");
    return arrow::field(name, arrow::decimal128(digits, scale));
  }
  ARROW_ASSIGN_OR_RAISE(const NamedType type, PlainType(word));
  if (type->id() != arrow::Type::TIMESTAMP || !ParseNumber<int>(Trim(inner)))
    return arrow::field(name, type);
  return arrow::field(name, type,
                      arrow::key_value_metadata({kDeclaredDigitsKey}, {std::string(Trim(inner))}));
}

Result<arrow::FieldVector> ParseNamesAndTypes(std::string_view text, int depth) {
  arrow::FieldVector fields;
  std::set<std::string> seen;
  for (const std::string_view part : OuterParts(text)) {
    // The type is the last word or DOUBLE PRECISION, with what it has in brackets.
    std::vector<size_t> gaps = OuterSigns(part, " \t:=");
    std::erase_if(gaps, [&](size_t gap) { return Trim(part.substr(gap + 1)).starts_with('('); });
    if (gaps.size() > 1 && ToLower(part).ends_with("double precision")) gaps.pop_back();
    const std::string name = gaps.empty() ? "" : schema::StoredName(part.substr(0, gaps.back()));
    if (name.empty())
      return InvalidInput(Quoted(part), " is not a name and a type, such as 'zip string'");
    if (!seen.insert(ToLower(name)).second) return InvalidInput(name, " occurs twice; drop one");
    // A column's letters are kept, so that they can be matched in any case.
    const std::string given(Trim(part.substr(0, gaps.back())));
    ARROW_ASSIGN_OR_RAISE(fields.emplace_back(),
                          At(name, ParseType(depth > 0 || IsAscii(given) ? name : given,
                                             part.substr(gaps.back() + 1), depth)));
  }
  return fields;
}

}  // namespace weir::sql
