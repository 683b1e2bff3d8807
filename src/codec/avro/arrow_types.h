#pragma once

#include <arrow/type_fwd.h>

#include <string>

#include "codec/avro/schema.h"

namespace weir::avro {

// An enum becomes a string field with its symbols, comma-separated, under this metadata key.
constexpr const char* kEnumSymbolsKey = "avro.enum.symbols";

Result<std::shared_ptr<arrow::Field>> ToArrowField(const std::string& name, const Schema& schema);
Result<std::shared_ptr<arrow::Schema>> ToArrowSchema(const Schema& record);

// The schema in the form that Spark gives it. The types must be ones that a new table can have.
Result<std::string> ToAvroJson(const arrow::Schema& schema, const std::string& record_name,
                               const std::string& name_space);

// A column's `doc` is the `comment` in its Arrow field's metadata. One that is not UTF-8 is none.
std::shared_ptr<arrow::Field> WithComment(std::shared_ptr<arrow::Field> field,
                                          const std::string& comment);
std::string CommentOf(const arrow::Field& field);

}  // namespace weir::avro
