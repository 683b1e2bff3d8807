#pragma once

#include <arrow/type_fwd.h>

#include <string>
#include <vector>

#include "input/expectation.h"
#include "schema/column_names.h"

namespace weir::input {

// Gives the table's names for the columns of the input, or for the fields of one of its structs.
class NameMatcher {
 public:
  // `known` are the table's fields there, and `prefix` is the struct's path with its dot. In a new
  // table, a name is spelt as the options spell it.
  NameMatcher(const arrow::FieldVector& known, const std::string& prefix,
              const InputExpectation& roles);

  // `position` counts from 0, and names what has no name.
  std::string NameOf(const std::string& given, size_t position) const;

  // Whether the table or the options have it.
  bool Knows(const std::string& given) const { return index_.Has(given); }

 private:
  void Add(const std::string& name);

  std::vector<std::string> names_;
  schema::NameIndex index_;
};

std::string RemarkOnName(const std::string& given, const std::string& stored);

// The error for a key, partition or ordering column that the input lacks.
Status NoSuchColumn(std::string_view role, const std::string& path, const arrow::Schema& input);

}  // namespace weir::input
