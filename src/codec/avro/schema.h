#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"

namespace weir::avro {

// How deeply structs, lists and maps may nest.
constexpr int kMaxNesting = 32;

enum class Kind : uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kFixed,
  kEnum,
  kRecord,
  kArray,
  kMap,
  kUnion,
};

struct Schema;
using SchemaPtr = std::shared_ptr<const Schema>;

struct Schema {
  Kind kind = Kind::kNull;
  std::string logical_type;
  std::string connect_name;  // The logical type, as Kafka Connect names it.
  int size = 0;              // Of a fixed.
  int precision = 0;
  int scale = 0;
  // A record's field types, a union's branches, or the one item type of an array or map.
  std::vector<SchemaPtr> children;
  // A record's field names, or an enum's symbols.
  std::vector<std::string> names;
  // Of a record's fields.
  std::vector<std::string> docs;
  std::vector<bool> have_defaults;  // Other than null.
};

// Recursive types are refused, and so are named types that nest too deeply or repeat too much once
// they are written out. So a walk of the result, or of the JSON, may recurse and visit every use.
Result<SchemaPtr> ParseSchema(std::string_view json);

// A type with its union, if it has one, taken apart.
struct Optional {
  const Schema* type = nullptr;
  int value_branch = -1;  // -1 if there is no union.
  int null_branch = -1;   // -1 if null is not allowed.
};

// Fails for a union of several types besides null, which no table column can be.
Result<Optional> AsOptional(const Schema& schema);

bool IsValidName(std::string_view name);

}  // namespace weir::avro
