#include "input/names.h"

#include <arrow/type.h>

#include "base/text.h"
#include "schema/table_schema.h"

namespace weir::input {

NameMatcher::NameMatcher(const arrow::FieldVector& known, const std::string& prefix,
                         const InputExpectation& roles) {
  for (const auto& field : known) Add(field->name());
  for (const auto* paths : {&roles.identity_paths, &roles.ordering_paths}) {
    for (const std::string& path : *paths) {
      if (path.starts_with(prefix))
        Add(schema::RootOfPath(std::string_view(path).substr(prefix.size())));
    }
  }
  if (prefix.empty()) Add(schema::kIsDeletedColumn);
}

void NameMatcher::Add(const std::string& name) {
  index_.Add(name, static_cast<int>(names_.size()));
  names_.push_back(name);
}

std::string NameMatcher::NameOf(const std::string& given, size_t position) const {
  const std::string stored = schema::StoredName(given);
  const std::string name = stored.empty() ? Concat("column_", position + 1) : stored;
  const int known = index_.Find(stored.empty() ? name : given);
  return known >= 0 ? names_[known] : name;
}

std::string RemarkOnName(const std::string& given, const std::string& stored) {
  return Concat("the column ", Quoted(given), " is named ", stored);
}

Status NoSuchColumn(std::string_view role, const std::string& path, const arrow::Schema& input) {
  return InvalidInput("there is no ", role, " column ", Quoted(path),
                      DidYouMean(path, input.field_names()), "; the columns are ",
                      Join(input.field_names(), ", "));
}

}  // namespace weir::input
