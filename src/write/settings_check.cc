#include "write/settings_check.h"

#include "base/suggestion.h"
#include "base/text.h"

namespace weir {
namespace {

// As services/sort_key.h can.
bool CanSortBy(const arrow::DataType& type) {
  return type.num_fields() == 0 && type.id() != arrow::Type::FIXED_SIZE_BINARY;
}

}  // namespace

Status CheckSettings(const SettingMap& settings, const Snapshot& snapshot) {
  ARROW_ASSIGN_OR_RAISE(const Options options, ParseOptions({}, settings));
  const ServicePolicy& policy = options.services;
  if (policy.archive_down_to_commits >= policy.archive_above_commits) {
    return InvalidInput("hoodie.keep.min.commits (", policy.archive_down_to_commits,
                        ") must be below hoodie.keep.max.commits (", policy.archive_above_commits,
                        ")");
  }
  return policy.clusters || !policy.cluster_sort.empty()
             ? CheckClusterable(snapshot, policy.cluster_sort)
             : Status::OK();
}

Status CheckClusterable(const Snapshot& snapshot, const std::vector<std::string>& sort_by) {
  if (snapshot.config.buckets) {
    return InvalidInput(
        "a table with buckets has one file group for each, and cannot be clustered");
  }
  for (const std::string& path : ResolvePaths(*snapshot.schema.data, sort_by)) {
    const auto type = TypeAtPath(*snapshot.schema.data, path);
    if (type == nullptr) {
      const std::vector<std::string> names = snapshot.schema.data->field_names();
      return InvalidInput("the table has no column ", Quoted(path), " to sort by",
                          DidYouMean(path, names), "; its columns are ", Join(names, ", "));
    }
    if (!CanSortBy(*type))
      return InvalidInput("cannot sort by ", path, ", which is ", *type, "; name a plain column");
  }
  return Status::OK();
}

}  // namespace weir
