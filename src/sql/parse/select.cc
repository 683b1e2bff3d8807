#include "sql/parse/select.h"

#include "base/text.h"

namespace weir::sql {
namespace {

class QueryParser {
 public:
  explicit QueryParser(Tokens& tokens) : tokens_(tokens) {}

  QuerySyntax Query() {
    QuerySyntax query;
    if (Take("with")) With(query);
    bool is_plain_union = false;
    while (true) {
      Select(query.selects.emplace_back());
      query.selects.back().follows_plain_union = is_plain_union;
      RefuseAny({"except", "intersect", "qualify", "fetch"}, " is not supported");
      if (!Take("union")) break;
      is_plain_union = Take("distinct") || !Take("all");
    }
    Tail(query);
    return query;
  }

  // The names in brackets, if a bracket is next.
  std::vector<Name> Names() {
    std::vector<Name> names;
    if (!Take("(")) return names;
    do {
      names.push_back(TakeName("a column's name"));
    } while (Take(","));
    tokens_.Require(")", "a comma or a closing bracket");
    return names;
  }

  std::shared_ptr<const QuerySyntax> Subquery() {
    tokens_.Enter();
    tokens_.Require("(", "a query in brackets");
    QuerySyntax query = Query();
    tokens_.Require(")", "a closing bracket");
    tokens_.Leave();
    return std::make_shared<const QuerySyntax>(std::move(query));
  }

  Name TableName() {
    Name name = TakeName("a table's name, or a subquery");
    while (Take(".")) name.text += "." + TakeName("a table's name").text;
    return name;
  }

  void Source(FromItem& item) {
    item.table.offset = tokens_.Peek().offset;
    if (tokens_.Has("(")) {
      item.subquery = Subquery();
    } else {
      item.table = TableName();
    }
    const std::string last_part = item.subquery ? "" : tokens_.Previous().text;
    item.alias = Alias();
    if (!item.alias.empty()) item.column_names = Names();
    if (item.alias.empty()) item.alias = last_part;
  }

 private:
  bool Take(std::string_view text) { return tokens_.Take(text); }

  void RefuseAny(std::initializer_list<const char*> words, std::string_view reason) const {
    for (const char* word : words) {
      if (tokens_.Has(word)) tokens_.Fail(Concat(tokens_.Peek().text, reason));
    }
  }

  Name TakeName(std::string_view what) {
    if (!tokens_.HasName()) tokens_.Expected(what);
    const Token& name = tokens_.Pop();
    return Name{name.text, name.offset};
  }

  // Empty if no alias is next.
  std::string Alias() {
    if (!Take("as")) return tokens_.HasName() ? tokens_.Pop().text : "";
    const Token::Kind kind = tokens_.Peek().kind;
    if ((kind != Token::kWord && kind != Token::kQuotedName) || tokens_.Peek().text.empty())
      tokens_.Expected("a name");
    return tokens_.Pop().text;
  }

  void With(QuerySyntax& query) {
    if (!tokens_.Has("as", 1)) RefuseAny({"recursive"}, " is not supported");
    do {
      QuerySyntax::Definition& definition = query.with.emplace_back();
      definition.name = TakeName("a name for the subquery");
      definition.column_names = Names();
      tokens_.Require("as", "AS");
      definition.query = Subquery();
    } while (Take(","));
  }

  void Select(SelectSyntax& select) {
    select.offset = tokens_.Peek().offset;
    if (tokens_.Has("(")) {
      select.in_brackets = Subquery();
      return;
    }
    if (tokens_.Has("(", 1) && Take("values")) return Values(select.values);
    tokens_.Require("select", "SELECT");
    select.is_distinct = !Take("all") && Take("distinct");
    do {
      Item(select.items.emplace_back());
    } while (Take(","));
    if (Take("from")) From(select.from);
    if (Take("where")) select.where = ParseExpression(tokens_);
    if (Take("group")) GroupBy(select);
    if (Take("having")) select.having = ParseExpression(tokens_);
  }

  void Values(std::vector<std::vector<Syntax>>& rows) {
    do {
      const size_t offset = tokens_.Peek().offset;
      tokens_.Require("(", "a row of values in brackets");
      std::vector<Syntax>& row = rows.emplace_back();
      do {
        row.push_back(ParseExpression(tokens_));
      } while (Take(","));
      tokens_.Require(")", "a comma or a closing bracket");
      if (row.size() != rows[0].size())
        tokens_.FailAt(offset,
                       Concat("this row must have ", rows[0].size(), " values, as the first has"));
    } while (Take(","));
  }

  void Item(SelectItem& item) {
    const size_t offset = tokens_.Peek().offset;
    item.value = {Syntax::kStar, offset};
    if (tokens_.HasName() && tokens_.Has(".", 1) && tokens_.Has("*", 2)) {
      item.value.path = {tokens_.Pop().text};
      tokens_.Pop();
    }
    if (Take("*")) return;
    item.value = ParseExpression(tokens_);
    const std::string_view text = tokens_.sql().substr(offset, tokens_.end_of_taken() - offset);
    item.name = Alias();
    item.has_alias = !item.name.empty();
    if (!item.has_alias) item.name = text;
  }

  void From(std::vector<FromItem>& items) {
    for (std::optional join = FromItem::kComma; join;) {
      FromItem& item = items.emplace_back(FromItem{.join = *join});
      Source(item);
      if (item.join == FromItem::kInner || item.join == FromItem::kLeft) Condition(item);
      join = NextJoin();
    }
  }

  void Condition(FromItem& item) {
    if (Take("on")) {
      item.on = ParseExpression(tokens_);
    } else {
      if (!tokens_.Has("(", 1) || !Take("using")) tokens_.Expected("ON or USING");
      item.shared_columns = Names();
    }
  }

  std::optional<FromItem::Join> NextJoin() {
    if (Take(",")) return FromItem::kComma;
    if (Take("join")) return FromItem::kInner;
    RefuseAny({"right", "full", "natural", "semi", "anti"},
              " joins are not supported; there are inner, LEFT and CROSS ones");
    for (const auto& [word, join] : {std::pair{"inner", FromItem::kInner},
                                     {"left", FromItem::kLeft},
                                     {"cross", FromItem::kCross}}) {
      if (!Take(word)) continue;
      if (join == FromItem::kLeft) Take("outer");
      tokens_.Require("join", "JOIN");
      return join;
    }
    return std::nullopt;
  }

  void GroupBy(SelectSyntax& select) {
    tokens_.Require("by", "BY");
    select.groups_by_all = Take("all");
    if (select.groups_by_all) return;
    do {
      if (tokens_.Has("(", 1) || tokens_.Has("sets", 1)) {
        RefuseAny({"rollup", "cube", "grouping"}, " is not supported; use UNION ALL");
      }
      select.group_by.push_back(ParseExpression(tokens_));
    } while (Take(","));
  }

  void Tail(QuerySyntax& query) {
    if (tokens_.Has("order") || tokens_.Has("limit") || tokens_.Has("offset"))
      query.tail_offset = tokens_.Peek().offset;
    if (Take("order")) {
      tokens_.Require("by", "BY");
      do {
        Order(query.order_by.emplace_back());
      } while (Take(","));
    }
    if (Take("limit")) query.limit = Count();
    if (Take("offset")) query.skipped = Count();
  }

  void Order(QuerySyntax::Order& order) {
    order.value = ParseExpression(tokens_);
    order.descending = !Take("asc") && Take("desc");
    if (!Take("nulls")) return;
    order.nulls_first = Take("first");
    if (!order.nulls_first) tokens_.Require("last", "FIRST or LAST");
  }

  int64_t Count() {
    const std::optional<int64_t> count = ParseNumber<int64_t>(tokens_.Peek().text);
    if (tokens_.Peek().kind != Token::kNumber || !count) tokens_.Expected("a whole number");
    tokens_.Pop();
    return *count;
  }

  Tokens& tokens_;
};

}  // namespace

QuerySyntax ParseQuery(std::string_view sql) {
  Tokens tokens = OrThrow(Tokens::Of(sql));
  QuerySyntax query = QueryParser(tokens).Query();
  RequireEnd(tokens);
  return query;
}

QuerySyntax ParseQuery(Tokens& tokens) { return QueryParser(tokens).Query(); }

std::shared_ptr<const QuerySyntax> ParseSubquery(Tokens& tokens) {
  return QueryParser(tokens).Subquery();
}

FromItem ParseSource(Tokens& tokens) {
  FromItem item;
  QueryParser(tokens).Source(item);
  return item;
}

Name ParseTableName(Tokens& tokens) { return QueryParser(tokens).TableName(); }

std::vector<Name> ParseNames(Tokens& tokens) { return QueryParser(tokens).Names(); }

// A column may have the name of any of these words, but then no name or bracket follows it.
bool HasSubquery(const Tokens& tokens) {
  if (!tokens.Has("(") || tokens.Has(",", 2) || tokens.Has(")", 2)) return false;
  return tokens.Has("select", 1) || tokens.Has("with", 1) ||
         (tokens.Has("values", 1) && tokens.Has("(", 2));
}

void RequireEnd(Tokens& tokens) {
  tokens.Take(";");
  if (tokens.Peek().kind != Token::kEnd)
    tokens.Expected("an operator, a comma, the next clause or the end");
}

}  // namespace weir::sql
