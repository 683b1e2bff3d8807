#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/errors.h"

namespace weir::mirror {

using Oid = uint32_t;

// The object ids of built-in types, which never change.
enum BuiltInType : Oid {  // NOLINT(performance-enum-size)
  kBoolOid = 16,
  kByteaOid = 17,
  kNameOid = 19,
  kInt8Oid = 20,
  kInt2Oid = 21,
  kInt4Oid = 23,
  kTextOid = 25,
  kOidOid = 26,
  kJsonOid = 114,
  kFloat4Oid = 700,
  kFloat8Oid = 701,
  kBpcharOid = 1042,
  kVarcharOid = 1043,
  kDateOid = 1082,
  kTimestampOid = 1114,
  kTimestampTzOid = 1184,
  kNumericOid = 1700,
  kUuidOid = 2950,
  kJsonbOid = 3802,
};

struct SourceColumn {
  int number = 0;  // It stays through a rename, and no other column ever gets it.
  std::string name;
  Oid type = 0;
  int32_t modifier = -1;  // Such as the digits of a numeric.
  std::string version;    // It changes with any ALTER of the column.

  // Only what is read from the catalog has the rest.
  Oid value_type = 0;  // Within any domains and one array.
  int32_t value_modifier = -1;
  int dimensions = 0;  // Of an array, as it was declared, which PostgreSQL does not enforce.
  char delimiter = ',';
  bool is_enum = false;
  bool fills_old_rows = false;  // It was added with a default.

  // Whether values that the log has with that type are values of this column too.
  bool Takes(Oid other_type, int32_t other_modifier) const;
  bool operator==(const SourceColumn&) const = default;
};

// A table that has rows of its own: a partition, or the table itself.
struct Leaf {
  Oid oid = 0;
  // It changes if the rows are written to a new file, or the partition is attached again.
  std::string storage;

  // Only what is read from the catalog has the rest.
  std::string sql_name;
  // It was created as a partition and has been left so, which puts all of its rows in the log.
  bool is_born = false;

  bool operator==(const Leaf& other) const { return oid == other.oid && storage == other.storage; }
};

// What the catalog says of a table.
struct SourceTable {
  Oid oid = 0;
  std::string membership;  // Empty if it is not in the publication. It changes if it joins again.
  bool is_partitioned = false;
  int columns_ever = 0;
  std::vector<SourceColumn> columns;
  std::vector<int> key;  // The numbers of its columns. Empty if whole rows are its identity.
  std::vector<Leaf> leaves;
  // What the text of its values depends on, for each enum or composite type at any depth: the
  // labels, oldest first, or one text for all fields.
  std::map<Oid, std::vector<std::string>> labels;

  // Only what is read from the catalog has the rest.
  std::string sql_name;
  std::string problem;  // Why it must not be in the publication, with the remedy.

  bool IsKey(const SourceColumn& column) const;
  bool operator==(const SourceTable&) const = default;
};

// What the log does not tell of the way from one definition of a table to a later one.
struct Drift {
  std::string reason_to_copy;    // Empty if the rows that were copied still hold.
  std::vector<Leaf> new_leaves;  // Their rows may be in no change of the log.

  static Drift Between(const SourceTable& before, const SourceTable& after);
};

// Whether a snapshot that saw `before` can still read the table, and finds each row where it was.
bool IsStoredAlike(const SourceTable& before, const SourceTable& after);

}  // namespace weir::mirror
