#pragma once

#include <map>

#include "api/fields.h"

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
  std::optional<int64_t> Number(const std::string& name, int64_t most = INT64_MAX);
  std::optional<bool> Flag(const std::string& name);

  // Stores in `request` each option that one of the commands takes.
  void TakeOptions(api::Commands commands, api::Request& request);

  // Fails if there is a field that nobody has asked for.
  Status CheckAllUsed() const;

 private:
  const api::Report* Find(const std::string& name);

  std::map<std::string, api::Report> given_;
  std::vector<std::string> asked_;
};

// As the fields of a request and as actions, or else as the flags that the operator has.
std::string WordForClient(const Remedy& remedy);

}  // namespace weir::flight
