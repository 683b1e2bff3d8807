#include "python/sources.h"

namespace weir::python {

GivenRows::GivenRows(const nb::dict& given, const InputOptions& options, Caller& caller) {
  if (given.contains("pieces")) {
    pieces_ = ReadCapsules(given["pieces"], caller);
    input_ = Input::FromReader({std::shared_ptr<void>(), pieces_.get()}, options.schema);
  } else if (given.contains("files")) {
    std::vector<std::string> paths;
    for (const nb::bytes& path : Taken<std::vector<nb::bytes>>(given, "files"))
      paths.push_back(TextOf(path));
    input_ = Input::FromFiles(std::move(paths), options);
  }
}

GivenSources::GivenSources(const std::map<std::string, nb::dict>& given,
                           const InputOptions& options, Caller& caller)
    : options_(options) {
  for (const auto& [name, source] : given) {
    if (source.contains("path")) {
      places_.try_emplace(name, Place(source, caller), Taken<bool>(source, "may_be_files"));
    } else {
      rows_.try_emplace(name, source, options, caller);
    }
  }
}

Result<api::SqlSources> GivenSources::Open() const {
  api::SqlSources sources;
  for (const auto& [name, rows] : rows_)
    sources.inputs.emplace(name, rows.input().value_or(Input::FromReader(nullptr)));
  for (const auto& [name, given] : places_) {
    const auto& [place, may_be_files] = given;
    if (may_be_files) {
      ARROW_RETURN_NOT_OK(sources.Add(name, place.path, place.options, options_));
    } else {
      ARROW_ASSIGN_OR_RAISE(Table table, place.Open());
      sources.tables.emplace(name, std::move(table));
    }
  }
  return sources;
}

}  // namespace weir::python
