#include "input/pandas_notes.h"

#include <arrow/util/key_value_metadata.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/varint.h"

namespace weir::input {

PandasNotes PandasNotes::Of(const arrow::KeyValueMetadata* metadata) {
  const int position = metadata != nullptr ? metadata->FindKey(kKey) : -1;
  if (position < 0) return {};
  try {
    PandasNotes notes;
    const nlohmann::json frame = nlohmann::json::parse(metadata->value(position));
    for (const nlohmann::json& column : frame.at("columns")) {
      if (column.at("numpy_type") == "object")
        notes.object_columns.insert(column.at("field_name").get<std::string>());
    }
    for (const nlohmann::json& index : frame.at("index_columns")) {
      if (!index.is_object() || index.at("kind") != "range" || !index.at("name").is_string())
        continue;
      const int64_t start = index.at("start");
      const int64_t step = index.at("step");
      const Int128 span = static_cast<Int128>(index.at("stop").get<int64_t>()) - start;
      if (step == 0) continue;
      const auto rows = static_cast<int64_t>((span + step - (step > 0 ? 1 : -1)) / step);
      notes.named_range = {index.at("name"), start, step, rows};
    }
    return notes;
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

bool IsUnnamedIndex(std::string_view column) {
  constexpr std::string_view kFront = "__index_level_";
  if (!column.starts_with(kFront)) return column == "__null_dask_index__";
  column.remove_prefix(kFront.size());
  return column.ends_with("__") && ParseNumber<int>(column.substr(0, column.size() - 2));
}

}  // namespace weir::input
