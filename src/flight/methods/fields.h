#pragma once

#include <map>

#include "api/reports.h"

namespace weir::flight {

// The fields of a request, which is a JSON object. A list, number or flag may also be given as
// text, as in a header. What is null counts as left out. A field of the wrong kind is thrown.
class Fields {
 public:
  Fields() = default;
  static Result<Fields> Parse(std::string_view json);

  // Unless it has that field.
  void Suggest(const std::string& name, const std::string& text) { given_.emplace(name, text); }
  bool Has(const std::string& name) const { return given_.contains(name); }

  // An empty text is refused, so that it cannot pass for no condition.
  std::string Text(const std::string& name);
  std::string RequiredText(const std::string& name);
  std::vector<std::string> List(const std::string& name);
  std::optional<int64_t> Number(const std::string& name, int64_t most = INT64_MAX);
  std::optional<bool> Flag(const std::string& name);

  // Fails if there is a field that nobody has asked for.
  Status CheckAllUsed() const;

 private:
  const api::Report* Find(const std::string& name);

  std::map<std::string, api::Report> given_;
  std::vector<std::string> asked_;
};

}  // namespace weir::flight
