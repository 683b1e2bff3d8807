#pragma once

#include "input/expectation.h"
#include "input/types/shape_guess.h"
#include "sql/parse/type_names.h"

namespace weir::input {

// How a column of text, a part of one or a whole row is read.
struct ColumnPlan {
  std::string name;
  std::string spelling;   // As the input is likely to have it.
  bool was_seen = false;  // The input has had `spelling`.
  ValueForm form;
  bool is_dropped = false;
  // A struct's fields, a list's item, or a map's key and value.
  std::vector<ColumnPlan> children;
  schema::NameIndex child_names;
  // For a delete, to which a field that is missing is not one that is null.
  bool takes_just_its_fields = false;
  schema::NameIndex unseen_names;  // If so, the fields that it wants but has not seen.
  std::string path;                // Dotted. Empty within a list or a map.

  // -1 if it has none by that name.
  int FindChild(std::string_view given) const { return child_names.Find(given); }
  Status CheckSpelling(std::string_view given) const {
    return was_seen && given != spelling ? CheckSameName(spelling, given) : Status::OK();
  }
};

struct PlanRequest {
  const InputExpectation& expected;
  const InputOptions& options;
  arrow::FieldVector declared;        // By the user.
  arrow::FieldVector suggested;       // By the input itself, for columns that have no type yet.
  schema::NameIndex given_elsewhere;  // Columns that are not in the text, but are in its rows.
  bool is_json = false;               // Some of the input is JSON.
  bool has_semicolons = false;
  bool is_stream = false;    // A declared column may come in a later batch.
  bool needs_zones = false;  // Only what has a zone is taken for a time.

  // The row, as far as it has a type before any is seen.
  Result<std::shared_ptr<arrow::DataType>> KnownRow() const;
};

struct RowPlan {
  ColumnPlan row;
  bool is_provisional = false;  // More of the input could change it, and yet be readable by it.
  std::set<std::string> guessed_paths;  // New columns of numbers, whose types are guesses.
  std::vector<std::string> warnings;
  std::vector<std::string> remarks;
};

// Fails if some values can be read in two ways.
Result<RowPlan> PlanRow(const ShapeGuess& seen, const PlanRequest& request);

using sql::kDeclaredDigitsKey;

// From "zip string, fare decimal(9, 2), tags array<string>", or an Avro schema. The names are the
// stored ones.
Result<arrow::FieldVector> ParseDeclaredTypes(std::string_view text);

}  // namespace weir::input
