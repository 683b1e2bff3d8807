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

void Fields::TakeOptions(api::Commands commands, api::Request& request) {
  for (const api::Field& field : api::FieldsOf(request)) {
    if (!field.IsFor(commands, api::kFlight)) continue;
    if (const api::Report* value = Find(field.name))
      OrThrow(field.Take(*value, Concat("the request's \"", field.name, "\"")));
  }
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

std::string WordForClient(const Remedy& remedy) {
  const auto& [kind, name, value] = remedy;
  const std::string flag = api::WordForCommandLine(remedy);
  if (kind == Remedy::Kind::kCall) {
    const std::string_view action = api::CommandNamed(name).action;
    return action.empty() ? flag : Concat("the action \"", action, "\"");
  }
  if (kind != Remedy::Kind::kOption) return flag + " (of the server)";
  const api::Field& field = api::FieldNamed(name);
  if ((field.front_ends & api::kFlight) == 0)
    return flag + (field.IsFor(api::CommandsOf(api::Command::kServe), api::kCommandLine)
                       ? " (of the server)"
                       : " (of the command)");
  if (field.kind == api::Field::Kind::kSwitch) return Concat('"', name, "\": true");
  return Concat('"', name, '"', value.empty() ? "" : ": " + api::JsonLine(value));
}

}  // namespace weir::flight
