#include "ingest/kafka/messages/sample.h"

#include "base/text.h"
#include "ingest/cdc/json_events.h"
#include "ingest/kafka/messages/json_messages.h"

namespace weir::ingest::kafka {

bool MayBeChange(std::string_view json) {
  const auto has = [&](std::string_view text) {
    return memmem(json.data(), json.size(), text.data(), text.size()) != nullptr;
  };
  return has(R"("__)") || (has(R"("source")") && has(R"("op")"));
}

Result<std::optional<Sample>> SampleOfValue(const input::Message& message, Registry& registry) {
  Sample sample;
  bool may_be_event = true;
  if (message.is_avro) {
    ARROW_ASSIGN_OR_RAISE(const auto schema, registry.SchemaOf(FramedValueOf(message).schema_id));
    sample.columns = schema->names;
  } else {
    ARROW_ASSIGN_OR_RAISE(const auto json,
                          UnlessBad(JsonOfValue(message.value.value_or(""), registry)));
    ConnectJson value;
    if (!json || !value.Parse(*json).ok() || !value.text().starts_with('{')) return std::nullopt;
    for (const auto& member : value.members().all())
      sample.columns.push_back(Unescaped(member.name));
    const std::string_view op = Unquoted(value.members()["op"]);
    may_be_event = value.members()["source"].starts_with('{') && op.size() == 1;
  }
  const auto has = [&](const char* name) { return std::ranges::count(sample.columns, name) > 0; };
  sample.are_events = may_be_event && has("op") && has("source") && (has("before") || has("after"));
  return sample;
}

}  // namespace weir::ingest::kafka
