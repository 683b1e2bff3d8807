#include "sql/parse/select.h"

#include "base/text.h"

namespace weir::sql {
namespace {

class QueryParser {
 public:
  explicit QueryParser(Tokens& tokens) : tokens_(tokens) {}

  Result<QuerySyntax> Query() {
    QuerySyntax query;
    if (Take("with")) ARROW_RETURN_NOT_OK(With(query));
    bool is_plain_union = false;
    while (true) {
      ARROW_RETURN_NOT_OK(Select(query.selects.emplace_back()));
      query.selects.back().follows_plain_union = is_plain_union;
      ARROW_RETURN_NOT_OK(
          RefuseAny({"except", "intersect", "qualify", "fetch"}, " is not supported"));
      if (!Take("union")) break;
      is_plain_union = Take("distinct") || !Take("all");
    }
    ARROW_RETURN_NOT_OK(Tail(query));
    return query;
  }

 private:
  bool Take(std::string_view text) { return tokens_.Take(text); }

  Status RefuseAny(std::initializer_list<const char*> words, std::string_view reason) const {
    const bool has_one =
        std::ranges::any_of(words, [&](const char* word) { return tokens_.Has(word); });
    return has_one ? tokens_.Fail(Concat(tokens_.Peek().text, reason)) : Status::OK();
  }

  Result<Name> TakeName(std::string_view what) {
    if (!tokens_.HasName()) return tokens_.Expected(what);
    const Token& name = tokens_.Pop();
    return Name{name.text, name.offset};
  }

  // There are none without a bracket.
  Result<std::vector<Name>> Names() {
    std::vector<Name> names;
    if (!Take("(")) return names;
    do {
      ARROW_ASSIGN_OR_RAISE(names.emplace_back(), TakeName("a column's name"));
    } while (Take(","));
    ARROW_RETURN_NOT_OK(tokens_.Require(")", "a comma or a closing bracket"));
    return names;
  }

  // Empty if there is none.
  Result<std::string> Alias() {
    if (!Take("as")) return tokens_.HasName() ? tokens_.Pop().text : "";
    const Token::Kind kind = tokens_.Peek().kind;
    if ((kind != Token::kWord && kind != Token::kQuotedName) || tokens_.Peek().text.empty())
      return tokens_.Expected("a name");
    return tokens_.Pop().text;
  }

  Result<std::shared_ptr<const QuerySyntax>> Subquery() {
    ARROW_RETURN_NOT_OK(tokens_.Enter());
    ARROW_RETURN_NOT_OK(tokens_.Require("(", "a query in brackets"));
    ARROW_ASSIGN_OR_RAISE(QuerySyntax query, Query());
    ARROW_RETURN_NOT_OK(tokens_.Require(")", "a closing bracket"));
    tokens_.Leave();
    return std::make_shared<const QuerySyntax>(std::move(query));
  }

  Status With(QuerySyntax& query) {
    if (!tokens_.Has("as", 1)) ARROW_RETURN_NOT_OK(RefuseAny({"recursive"}, " is not supported"));
    do {
      QuerySyntax::Definition& definition = query.with.emplace_back();
      ARROW_ASSIGN_OR_RAISE(definition.name, TakeName("a name for the subquery"));
      ARROW_ASSIGN_OR_RAISE(definition.column_names, Names());
      ARROW_RETURN_NOT_OK(tokens_.Require("as", "AS"));
      ARROW_ASSIGN_OR_RAISE(definition.query, Subquery());
    } while (Take(","));
    return Status::OK();
  }

  Status Select(SelectSyntax& select) {
    select.offset = tokens_.Peek().offset;
    if (tokens_.Has("(")) return Subquery().Value(&select.in_brackets);
    ARROW_RETURN_NOT_OK(tokens_.Require("select", "SELECT"));
    select.is_distinct = !Take("all") && Take("distinct");
    do {
      ARROW_RETURN_NOT_OK(Item(select.items.emplace_back()));
    } while (Take(","));
    if (Take("from")) ARROW_RETURN_NOT_OK(From(select.from));
    if (Take("where")) ARROW_RETURN_NOT_OK(ParseExpression(tokens_).Value(&select.where));
    if (Take("group")) ARROW_RETURN_NOT_OK(GroupBy(select));
    return Take("having") ? ParseExpression(tokens_).Value(&select.having) : Status::OK();
  }

  Status Item(SelectItem& item) {
    const size_t offset = tokens_.Peek().offset;
    item.value = {Syntax::kStar, offset};
    if (tokens_.HasName() && tokens_.Has(".", 1) && tokens_.Has("*", 2)) {
      item.value.path = {tokens_.Pop().text};
      tokens_.Pop();
    }
    if (Take("*")) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(item.value, ParseExpression(tokens_));
    const std::string_view text = tokens_.sql().substr(offset, tokens_.end_of_taken() - offset);
    ARROW_ASSIGN_OR_RAISE(item.name, Alias());
    item.has_alias = !item.name.empty();
    if (!item.has_alias) item.name = text;
    return Status::OK();
  }

  Status From(std::vector<FromItem>& items) {
    for (std::optional join = FromItem::kComma; join;) {
      FromItem& item = items.emplace_back(FromItem{.join = *join});
      ARROW_RETURN_NOT_OK(Source(item));
      if (item.join == FromItem::kInner || item.join == FromItem::kLeft)
        ARROW_RETURN_NOT_OK(Condition(item));
      ARROW_ASSIGN_OR_RAISE(join, NextJoin());
    }
    return Status::OK();
  }

  Status Source(FromItem& item) {
    item.table.offset = tokens_.Peek().offset;
    std::string last_part;
    if (tokens_.Has("(")) {
      ARROW_ASSIGN_OR_RAISE(item.subquery, Subquery());
    } else {
      ARROW_ASSIGN_OR_RAISE(item.table, TakeName("a table's name, or a subquery"));
      last_part = item.table.text;
      while (Take(".")) {
        ARROW_ASSIGN_OR_RAISE(const Name part, TakeName("a table's name"));
        last_part = part.text;
        item.table.text += "." + last_part;
      }
    }
    ARROW_ASSIGN_OR_RAISE(item.alias, Alias());
    if (!item.alias.empty()) return Names().Value(&item.column_names);
    item.alias = last_part;
    return Status::OK();
  }

  Status Condition(FromItem& item) {
    if (Take("on")) return ParseExpression(tokens_).Value(&item.on);
    if (!tokens_.Has("(", 1) || !Take("using")) return tokens_.Expected("ON or USING");
    return Names().Value(&item.shared_columns);
  }

  Result<std::optional<FromItem::Join>> NextJoin() {
    if (Take(",")) return FromItem::kComma;
    if (Take("join")) return FromItem::kInner;
    ARROW_RETURN_NOT_OK(
        RefuseAny({"right", "full", "natural", "semi", "anti"},
                  " joins are not supported; there are inner, LEFT and CROSS ones"));
    for (const auto& [word, join] : {std::pair{"inner", FromItem::kInner},
                                     {"left", FromItem::kLeft},
                                     {"cross", FromItem::kCross}}) {
      if (!Take(word)) continue;
      if (join == FromItem::kLeft) Take("outer");
      ARROW_RETURN_NOT_OK(tokens_.Require("join", "JOIN"));
      return join;
    }
    return std::nullopt;
  }

  Status GroupBy(SelectSyntax& select) {
    ARROW_RETURN_NOT_OK(tokens_.Require("by", "BY"));
    select.groups_by_all = Take("all");
    if (select.groups_by_all) return Status::OK();
    do {
      if (tokens_.Has("(", 1) || tokens_.Has("sets", 1)) {
        ARROW_RETURN_NOT_OK(
            RefuseAny({"rollup", "cube", "grouping"}, " is not supported; use UNION ALL"));
      }
      ARROW_ASSIGN_OR_RAISE(select.group_by.emplace_back(), ParseExpression(tokens_));
    } while (Take(","));
    return Status::OK();
  }

  Status Tail(QuerySyntax& query) {
    if (tokens_.Has("order") || tokens_.Has("limit") || tokens_.Has("offset"))
      query.tail_offset = tokens_.Peek().offset;
    if (Take("order")) {
      ARROW_RETURN_NOT_OK(tokens_.Require("by", "BY"));
      do {
        ARROW_RETURN_NOT_OK(Order(query.order_by.emplace_back()));
      } while (Take(","));
    }
    if (Take("limit")) ARROW_RETURN_NOT_OK(Count().Value(&query.limit));
    return Take("offset") ? Count().Value(&query.skipped) : Status::OK();
  }

  Status Order(QuerySyntax::Order& order) {
    ARROW_ASSIGN_OR_RAISE(order.value, ParseExpression(tokens_));
    order.descending = !Take("asc") && Take("desc");
    if (!Take("nulls")) return Status::OK();
    order.nulls_first = Take("first");
    return order.nulls_first ? Status::OK() : tokens_.Require("last", "FIRST or LAST");
  }

  Result<int64_t> Count() {
    const std::optional<int64_t> count = ParseNumber<int64_t>(tokens_.Peek().text);
    if (tokens_.Peek().kind != Token::kNumber || !count) return tokens_.Expected("a whole number");
    tokens_.Pop();
    return *count;
  }

  Tokens& tokens_;
};

}  // namespace

Result<QuerySyntax> ParseQuery(std::string_view sql) {
  ARROW_ASSIGN_OR_RAISE(Tokens tokens, Tokens::Of(sql));
  ARROW_ASSIGN_OR_RAISE(QuerySyntax query, QueryParser(tokens).Query());
  tokens.Take(";");
  if (tokens.Peek().kind != Token::kEnd)
    return tokens.Expected("an operator, a comma, the next clause or the end");
  return query;
}

}  // namespace weir::sql
