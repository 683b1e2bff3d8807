#include "flight/methods/fields.h"

#include "base/text.h"

namespace weir::flight {
namespace {

[[noreturn]] void RefuseField(const std::string& name, std::string_view wanted) {
  OrThrow(InvalidInput("the request's \"", name, "\" must be ", wanted));
  std::abort();
}

}  // namespace

Result<Fields> Fields::Parse(std::string_view json) {
  constexpr int kMostValues = 100'000;
  int values = 0;
  const auto check = [&](int depth, nlohmann::json::parse_event_t, const nlohmann::json&) {
    if (depth > 2 || ++values > kMostValues)
      OrThrow(InvalidInput("a request is a JSON object of plain values and lists of them, ",
                           kMostValues, " at most"));
    return true;
  };
  return Guarded([&]() -> Result<Fields> {
    const auto parsed = nlohmann::json::parse(json, check, /*allow_exceptions=*/false);
    if (!parsed.is_object())
      return InvalidInput(R"(the request must be a JSON object such as {"table": "trips"}, not )",
                          Quoted(json));
    Fields fields;
    for (const auto& [name, value] : parsed.items()) {
      if (!value.is_null()) fields.given_[name] = value;
    }
    return fields;
  });
}

const api::Report* Fields::Find(const std::string& name) {
  asked_.push_back(name);
  const auto found = given_.find(name);
  return found == given_.end() ? nullptr : &found->second;
}

std::string Fields::Text(const std::string& name) {
  const api::Report* value = Find(name);
  if (value == nullptr) return "";
  if (!value->is_string() || Trim(value->get_ref<const std::string&>()).empty())
    RefuseField(name, "a text that is not empty");
  return *value;
}

std::string Fields::RequiredText(const std::string& name) {
  if (!Has(name)) RefuseField(name, "given");
  return Text(name);
}

std::vector<std::string> Fields::List(const std::string& name) {
  const api::Report* value = Find(name);
  if (value == nullptr) return {};
  std::vector<std::string> list;
  if (value->is_string()) list = SplitList(value->get<std::string>());
  if (value->is_array() && std::all_of(value->begin(), value->end(),
                                       [](const api::Report& item) { return item.is_string(); }))
    list = value->get<std::vector<std::string>>();
  if (list.empty()) RefuseField(name, "a list of one or more names");
  return list;
}

std::optional<int64_t> Fields::Number(const std::string& name, int64_t most) {
  const api::Report* value = Find(name);
  if (value == nullptr) return std::nullopt;
  const auto number =
      ParseNumber<int64_t>(value->is_string() ? value->get<std::string>() : value->dump());
  if (!number || *number < 0 || *number > most)
    RefuseField(name, Concat("a whole number from 0 to ", most));
  return number;
}

std::optional<bool> Fields::Flag(const std::string& name) {
  const api::Report* value = Find(name);
  if (value == nullptr) return std::nullopt;
  if (!value->is_boolean() && *value != "true" && *value != "false")
    RefuseField(name, "true or false");
  return *value == true || *value == "true";
}

Status Fields::CheckAllUsed() const {
  for (const auto& [name, value] : given_) {
    if (std::ranges::count(asked_, name) == 0)
      return InvalidInput("this request takes no ", Quoted(name), "; it takes ",
                          asked_.empty() ? "nothing" : Join(asked_, ", "));
  }
  return Status::OK();
}

}  // namespace weir::flight
