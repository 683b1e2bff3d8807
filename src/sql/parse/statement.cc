#include "sql/parse/statement.h"

namespace weir::sql {
namespace {

class StatementParser {
 public:
  explicit StatementParser(Tokens& tokens) : tokens_(tokens) {}

  StatementSyntax Statement() {
    const size_t offset = tokens_.Peek().offset;
    if (Take("update")) {
      Target();
      ActionSyntax& action = out_.not_matched_by_source.emplace_back(Verb::kUpdate, offset);
      tokens_.Require("set", "SET");
      Assignments(action);
      Where(action);
    } else if (Take("delete")) {
      tokens_.Require("from", "FROM");
      Target();
      Where(out_.not_matched_by_source.emplace_back(Verb::kDelete, offset));
    } else if (Take("truncate")) {
      Target();
      out_.not_matched_by_source.emplace_back(Verb::kDelete, offset);
    } else if (tokens_.Has("with")) {
      tokens_.Fail("WITH cannot start a statement; put it into the subquery that needs it");
    } else if (Take("insert")) {
      Insert(out_.not_matched.emplace_back(Verb::kInsert, offset));
    } else {
      tokens_.Require("merge", "INSERT, UPDATE, DELETE or MERGE");
      Merge();
    }
    if (tokens_.Has("returning")) tokens_.Fail("RETURNING is not supported");
    if (tokens_.Has(";") && tokens_.Peek(1).kind != Token::kEnd)
      tokens_.FailAt(tokens_.Peek(1).offset,
                     "each statement is a commit of its own; run one at a time");
    RequireEnd(tokens_);
    return std::move(out_);
  }

 private:
  bool Take(std::string_view text) { return tokens_.Take(text); }

  void Target() {
    if (tokens_.Has("table") && tokens_.HasName(1) && !tokens_.Has("set", 1) &&
        !tokens_.Has("values", 1))
      tokens_.Pop();
    if (!tokens_.HasName()) tokens_.Expected("the name of the table to change");
    out_.table.table = ParseTableName(tokens_);
    out_.table.alias = tokens_.Previous().text;
    const bool is_next_clause = tokens_.Has("set") || tokens_.Has("values") || tokens_.Has("by");
    if (Take("as") || (tokens_.HasName() && !is_next_clause)) {
      if (!tokens_.HasName()) tokens_.Expected("a name");
      out_.table.alias = tokens_.Pop().text;
    }
  }

  void Where(ActionSyntax& action) {
    if (tokens_.Has("from") || tokens_.Has("using"))
      tokens_.Fail("to go by another table's rows, write a MERGE, or use IN (SELECT ...)");
    if (Take("where")) action.condition = ParseExpression(tokens_);
  }

  Syntax Path() {
    Syntax column{Syntax::kColumn, tokens_.Peek().offset};
    do {
      if (tokens_.Peek().kind != Token::kWord && tokens_.Peek().kind != Token::kQuotedName)
        tokens_.Expected("a column's name");
      column.path.push_back(tokens_.Pop().text);
    } while (Take("."));
    return column;
  }

  void Assignments(ActionSyntax& action) {
    do {
      action.targets.push_back(Path());
      tokens_.Require("=", "= and a value");
      action.values.push_back(ParseExpression(tokens_));
    } while (Take(","));
  }

  std::vector<Syntax> Paths() {
    std::vector<Syntax> paths;
    tokens_.Require("(", "columns in brackets");
    do {
      paths.push_back(Path());
    } while (Take(","));
    tokens_.Require(")", "a comma or a closing bracket");
    return paths;
  }

  void Targets(ActionSyntax& action) {
    if (!HasSubquery(tokens_) && tokens_.Has("(")) action.targets = Paths();
  }

  void Exceptions(ActionSyntax& action) {
    if (Take("except")) action.exceptions = Paths();
  }

  bool ByName() {
    if (!Take("by")) return false;
    tokens_.Require("name", "NAME");
    return true;
  }

  void Insert(ActionSyntax& action) {
    if (tokens_.Has("or") || tokens_.Has("overwrite"))
      tokens_.Fail("to replace stored rows, write a MERGE");
    tokens_.Require("into", "INTO");
    Target();
    action.is_by_name = ByName();
    if (!action.is_by_name) Targets(action);
    const size_t offset = tokens_.Peek().offset;
    out_.source = {.table = {"", offset},
                   .subquery = std::make_shared<const QuerySyntax>(ParseQuery(tokens_))};
    if (tokens_.Has("on") && tokens_.Has("conflict", 1))
      tokens_.Fail("ON CONFLICT is not supported; write a MERGE");
  }

  void Merge() {
    tokens_.Require("into", "INTO");
    Target();
    tokens_.Require("using", "USING");
    out_.source = ParseSource(tokens_);
    tokens_.Require("on", "ON");
    out_.on = ParseExpression(tokens_);
    do {
      When();
    } while (tokens_.Has("when"));
  }

  void When() {
    const size_t offset = tokens_.Peek().offset;
    tokens_.Require("when", "WHEN");
    std::vector<ActionSyntax>* actions = Take("not") ? &out_.not_matched : &out_.matched;
    tokens_.Require("matched", "MATCHED or NOT MATCHED");
    if (actions == &out_.not_matched && Take("by") && !Take("target")) {
      tokens_.Require("source", "SOURCE or TARGET");
      actions = &out_.not_matched_by_source;
    }
    if (!actions->empty() && !actions->back().condition)
      tokens_.FailAt(offset,
                     "no row can reach this, since an earlier WHEN of its kind has no condition");
    ActionSyntax& action = actions->emplace_back(Verb::kNothing, offset);
    if (Take("and")) action.condition = ParseExpression(tokens_);
    tokens_.Require("then", "AND or THEN");
    action.offset = tokens_.Peek().offset;
    if (Take("do")) return tokens_.Require("nothing", "NOTHING");
    if (actions == &out_.not_matched) return InsertAction(action);
    if (Take("delete")) {
      action.verb = Verb::kDelete;
      return;
    }
    tokens_.Require("update", "UPDATE, DELETE or DO NOTHING");
    action.verb = Verb::kUpdate;
    action.is_by_name = ByName() || !Take("set") || Take("*");
    if (!action.is_by_name) return Assignments(action);
    if (actions != &out_.matched)
      tokens_.FailAt(action.offset, "there is no source row here; SET each column to a value");
    Exceptions(action);
  }

  void InsertAction(ActionSyntax& action) {
    tokens_.Require("insert", "INSERT or DO NOTHING");
    action.verb = Verb::kInsert;
    action.is_by_name = ByName() || Take("*") || (!tokens_.Has("(") && !tokens_.Has("values"));
    if (action.is_by_name) return Exceptions(action);
    Targets(action);
    tokens_.Require("values", "VALUES");
    tokens_.Require("(", "values in brackets");
    do {
      action.values.push_back(ParseExpression(tokens_));
    } while (Take(","));
    tokens_.Require(")", "a comma or a closing bracket");
  }

  Tokens& tokens_;
  StatementSyntax out_;
};

}  // namespace

bool IsStatement(std::string_view sql) {
  const Result<Tokens> tokens = Tokens::Of(sql);
  if (!tokens.ok()) return false;
  const auto starts_at = [&](size_t place) {
    return std::ranges::any_of(std::array{"insert", "update", "delete", "merge", "truncate"},
                               [&](const char* word) { return tokens->Has(word, place); });
  };
  for (size_t i = 0, depth = 0; tokens->Has("with") && tokens->Peek(i).kind != Token::kEnd; ++i) {
    if (tokens->Has("(", i)) ++depth;
    if (!tokens->Has(")", i) || --depth > 0) continue;
    if (!tokens->Has(",", i + 1) && !tokens->Has("as", i + 1)) return starts_at(i + 1);
  }
  return starts_at(0);
}

StatementSyntax ParseStatement(std::string_view sql) {
  Tokens tokens = OrThrow(Tokens::Of(sql));
  return StatementParser(tokens).Statement();
}

}  // namespace weir::sql
