#pragma once

#include <memory>
#include <optional>

#include "sql/parse/parser.h"

// A query as it was written, before its names and types are known.
namespace weir::sql {

struct Name {
  std::string text;
  size_t offset = 0;
};

struct SelectItem {
  Syntax value;  // A kStar has in its path the table, if it names one.
  std::string name;
  bool has_alias = false;
};

struct FromItem {
  enum Join : uint8_t { kComma, kCross, kInner, kLeft };  // With all items before it.

  Join join = kComma;
  Name table;  // A subquery has only the place.
  std::shared_ptr<const QuerySyntax> subquery;
  std::string alias;
  std::vector<Name> column_names;
  std::optional<Syntax> on;
  std::vector<Name> shared_columns;  // What USING names.
};

struct SelectSyntax {
  size_t offset = 0;
  bool follows_plain_union = false;                // Not UNION ALL.
  std::shared_ptr<const QuerySyntax> in_brackets;  // If so, it has none of the following.

  std::vector<std::vector<Syntax>> values;  // If so, it has none of the following.
  bool is_distinct = false;
  std::vector<SelectItem> items;
  std::vector<FromItem> from;
  std::optional<Syntax> where;
  bool groups_by_all = false;
  std::vector<Syntax> group_by;
  std::optional<Syntax> having;
};

struct QuerySyntax {
  struct Definition {
    Name name;
    std::vector<Name> column_names;
    std::shared_ptr<const QuerySyntax> query;
  };
  struct Order {
    Syntax value;
    bool descending = false;
    bool nulls_first = false;
  };

  std::vector<Definition> with;
  std::vector<SelectSyntax> selects;  // With UNION between them.
  std::vector<Order> order_by;
  std::optional<int64_t> limit;
  int64_t skipped = 0;
  std::optional<size_t> tail_offset;  // Where its ORDER BY, LIMIT or OFFSET starts.
};

// Bad SQL is thrown.
QuerySyntax ParseQuery(std::string_view sql);

// Each of these takes as many tokens as make its part of a longer text.
QuerySyntax ParseQuery(Tokens& tokens);
std::shared_ptr<const QuerySyntax> ParseSubquery(Tokens& tokens);
FromItem ParseSource(Tokens& tokens);
Name ParseTableName(Tokens& tokens);
std::vector<Name> ParseNames(Tokens& tokens);  // In brackets. Empty if no bracket is next.

// Whether a query in brackets is next.
bool HasSubquery(const Tokens& tokens);
// Takes a last semicolon, after which the text must end.
void RequireEnd(Tokens& tokens);

}  // namespace weir::sql
