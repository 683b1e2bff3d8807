#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace weir::input {

// What pyarrow notes of a data frame, in the metadata of an Arrow schema or a Parquet file.
struct PandasNotes {
  static constexpr const char* kKey = "pandas";

  // An index of evenly spaced numbers, which is stored only here.
  struct Range {
    std::string name;
    int64_t start = 0;
    int64_t step = 0;
    int64_t rows = 0;
  };

  std::set<std::string> object_columns;  // Their types were inferred from their values.
  std::optional<Range> named_range;

  // Notes that are missing, or in another form, say nothing. `metadata` may be null.
  static PandasNotes Of(const arrow::KeyValueMetadata* metadata);
};

// Whether pandas or Dask gives this name to an index that has none.
bool IsUnnamedIndex(std::string_view column);

}  // namespace weir::input
