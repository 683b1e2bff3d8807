#include "state/column_mark.h"

#include <nlohmann/json.hpp>

namespace weir::state {
namespace {

constexpr int kColumnMarkVersion = 1;

}  // namespace

Result<ColumnMark> ColumnMark::Of(const hudi::CommitMetadata& commit) {
  if (!ChangesColumns(commit)) return ColumnMark();
  try {
    const nlohmann::json record = nlohmann::json::parse(commit.state.at(kColumnsState));
    if (record.at("version") != kColumnMarkVersion)
      return Unsupported("a later release of Weir has changed its columns; upgrade Weir");
    return ColumnMark{record.at("paths"), record.at("summary")};
  } catch (const nlohmann::json::exception& error) {
    return Corrupt("its record of a change of columns is damaged: ", error.what());
  }
}

std::string ColumnMark::ToString() const {
  return nlohmann::json{{"version", kColumnMarkVersion}, {"paths", paths}, {"summary", summary}}
      .dump();
}

}  // namespace weir::state
