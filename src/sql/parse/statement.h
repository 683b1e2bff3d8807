#pragma once

#include "sql/parse/select.h"

// A statement as it was written. All four kinds are parsed as a MERGE: an INSERT is one that
// matches no source row, and an UPDATE or a DELETE is one that has no source.
namespace weir::sql {

enum class Verb : uint8_t { kUpdate, kDelete, kInsert, kNothing };

struct ActionSyntax {
  Verb verb = Verb::kNothing;
  size_t offset = 0;
  std::optional<Syntax> condition;
  // The columns, or fields, that get values. If there are none, all do.
  std::vector<Syntax> targets;
  // Without these, the values are the source's columns: by name, or else in order.
  std::vector<Syntax> values;
  bool is_by_name = false;
  std::vector<Syntax> exceptions;  // The columns that get no value by name.
};

struct StatementSyntax {
  FromItem table;
  std::optional<FromItem> source;
  std::optional<Syntax> on;  // Only a MERGE has it.
  std::vector<ActionSyntax> matched;
  std::vector<ActionSyntax> not_matched;  // For rows of the source.
  std::vector<ActionSyntax> not_matched_by_source;
};

// Whether the text starts as one that changes a table does, and not as a query.
bool IsStatement(std::string_view sql);

// Bad SQL is thrown.
StatementSyntax ParseStatement(std::string_view sql);

}  // namespace weir::sql
