#include "ingest/cdc/json_members.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "input/text/json_document.h"
#include "input/types/shape_guess.h"

namespace weir::ingest {

Status JsonMembers::Parse(std::string_view padded) {
  members_.clear();
  if (padded.empty() || padded == "null") return Status::OK();
  return input::WithJsonDocument(padded, [&](input::JsonValue value) {
    if (padded[0] == '[') {
      for (auto item : value.get_array()) members_.push_back({"", Trim(item.raw_json().value())});
      return Status::OK();
    }
    for (simdjson::ondemand::field member : value.get_object()) {
      const std::string_view name = member.escaped_key();
      members_.push_back({name, Trim(member.value().raw_json().value())});
    }
    return Status::OK();
  });
}

std::string_view JsonMembers::operator[](std::string_view name) const {
  const auto found = std::ranges::find(members_, name, &Member::name);
  return found == members_.end() || found->value == "null" ? "" : found->value;
}

bool JsonMembers::has(std::string_view name) const {
  return std::ranges::count(members_, name, &Member::name) > 0;
}

std::string Unescaped(std::string_view raw) {
  if (raw.find('\\') == std::string_view::npos) return std::string(raw);
  const auto text =
      nlohmann::json::parse(Concat('"', raw, '"'), nullptr, /*allow_exceptions=*/false);
  return text.is_string() ? text.get<std::string>() : std::string(raw);
}

const std::string& KeysOfNames::operator()(std::string_view raw_name) {
  constexpr size_t kMostNames = 20'000;
  if (const auto found = known_.find(raw_name); found != known_.end()) return found->second;
  if (known_.size() > kMostNames) known_.clear();
  return known_.emplace(raw_name, input::KeyOfName(Unescaped(raw_name))).first->second;
}

}  // namespace weir::ingest
