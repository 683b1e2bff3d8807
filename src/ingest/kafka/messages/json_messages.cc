#include "ingest/kafka/messages/json_messages.h"

#include "base/text.h"
#include "ingest/cdc/json_events.h"
#include "schema/table_schema.h"

namespace weir::ingest::kafka {
namespace {

class JsonMessages {
 public:
  explicit JsonMessages(MessageRules& rules) : rules_(rules), keys_(rules) {
    if (rules.debezium != nullptr) events_.emplace(*rules.debezium);
  }

  Status Unwrap(std::string_view record, std::string& rows) {
    const auto message = input::Message::Parse(record);
    if (!message.value) return AppendTombstone(message, rows);
    ARROW_ASSIGN_OR_RAISE(const std::string_view json,
                          JsonOfValue(*message.value, rules_.registry));
    if (events_) return events_->Unwrap(json, rows);
    ARROW_RETURN_NOT_OK(value_.Parse(json));
    if (value_.text().empty()) return AppendTombstone(message, rows);
    if (!value_.text().starts_with('{')) return InvalidInput("its payload is not a JSON object");
    return AppendRow(message, rows);
  }

 private:
  void AppendKey(const KeyColumns::Parts& parts, std::string& out) const {
    for (size_t i = 0; i < parts.size(); ++i) {
      if (parts[i] == nullptr) continue;
      parts[i]->AppendAsMember(keys_.names()[i], out);
      out += ',';
    }
  }

  static void EndRow(const std::string& position, std::string& out) {
    if (!position.empty())
      out.append("\"").append(kPositionColumn).append("\":\"").append(position).append("\"");
    if (out.ends_with(',')) out.pop_back();
    out += "}\n";
  }

  Status AppendTombstone(const input::Message& message, std::string& out) {
    const std::string position = rules_.PositionOf(message);
    if (events_ && position.empty()) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const KeyColumns::Parts* parts, keys_.OfTombstone(message));
    std::string key = "{";
    AppendKey(*parts, key);
    if (events_) {
      key.back() = '}';
      const size_t size = key.size();
      key.append(input::TextBlock::kPadding, ' ');
      return events_->AppendDeleteOf({key.data(), size}, position, out);
    }
    out.append(key).append("\"").append(schema::kIsDeletedColumn).append("\":true,");
    EndRow(position, out);
    return Status::OK();
  }

  // Members nearly always come in the same order.
  int KeyColumnOf(size_t place, std::string_view name) {
    if (place == usual_members_.size())
      usual_members_.emplace_back(name, keys_.IndexOf(key_of_(name)));
    auto& [usual, index] = usual_members_[place];
    if (usual != name) usual_members_[place] = {std::string(name), keys_.IndexOf(key_of_(name))};
    return index;
  }

  // Most values need no change. Returns false for one that does.
  bool AppendAsItIs(std::string& out) {
    if (value_.schema() != nullptr) return false;
    const auto& members = value_.members().all();
    for (size_t i = 0; i < members.size(); ++i) {
      const int index = KeyColumnOf(i, members[i].name);
      if (index >= 0 && members[i].value == "null") return false;
      if (index >= 0) own_[index] = TextOfJson(members[i].value);
    }
    AppendOnOneLine(value_.text(), out);
    out.pop_back();
    if (!members.empty()) out += ',';
    return true;
  }

  // A key column that is null is left out, for the message's key to fill.
  Status AppendMembers(std::string& out) {
    out += '{';
    for (const auto& [name, value] : value_.members().all()) {
      const std::string& column = key_of_(name);
      const int index = keys_.IndexOf(column);
      if (index >= 0 && value == "null") continue;
      out.append("\"").append(name).append("\":");
      const size_t start = out.size();
      const Status status = value_.AppendValue(column, value, index >= 0, out);
      if (!status.ok()) return At(Concat("column ", name), status);
      if (index >= 0) own_[index] = TextOfJson(std::string_view(out).substr(start));
      out += ',';
    }
    return Status::OK();
  }

  Status AppendRow(const input::Message& message, std::string& out) {
    own_.assign(keys_.names().size(), std::nullopt);
    if (!AppendAsItIs(out)) ARROW_RETURN_NOT_OK(AppendMembers(out));
    ARROW_ASSIGN_OR_RAISE(const KeyColumns::Parts* parts, keys_.ForRow(message, own_));
    AppendKey(*parts, out);
    EndRow(rules_.PositionOf(message), out);
    return Status::OK();
  }

  MessageRules& rules_;
  KeyColumns keys_;
  std::optional<JsonEvents> events_;
  ConnectJson value_;
  KeysOfNames key_of_;
  std::vector<std::pair<std::string, int>> usual_members_;  // With their key columns.
  std::vector<std::optional<std::string>> own_;
};

}  // namespace

Result<std::string_view> JsonOfValue(std::string_view value, Registry& registry) {
  if (const std::optional<Framed> framed = Framed::Parse(value)) {
    ARROW_RETURN_NOT_OK(registry.SchemaOf(framed->schema_id));
    value = framed->data;
  }
  value = Trim(WithoutByteOrderMark(value));
  if (value.starts_with('{')) return value;
  return InvalidInput("its value is neither a JSON object nor Avro in Confluent's wire format; ",
                      "pass over such messages with ", Option("bad_rows"));
}

input::Unwrapper UnwrapperOfMessages(MessageRules& rules) {
  return std::bind_front(&JsonMessages::Unwrap, std::make_shared<JsonMessages>(rules));
}

}  // namespace weir::ingest::kafka
