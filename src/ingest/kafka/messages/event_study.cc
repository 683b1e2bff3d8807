#include "ingest/kafka/messages/event_study.h"

#include "ingest/kafka/messages/json_messages.h"

namespace weir::ingest::kafka {

Result<EventStudy::Change> EventStudy::Study(const input::Message& message) {
  return message.is_avro ? StudyAvro(FramedValueOf(message))
                         : StudyJson(message.value.value_or(""));
}

EventStudy::Change EventStudy::Bad() {
  debezium_.NoteBadEvent();
  return {};
}

Result<EventStudy::Change> EventStudy::StudyJson(std::string_view value) {
  ARROW_ASSIGN_OR_RAISE(const auto json, UnlessBad(JsonOfValue(value, registry_)));
  if (!json) return Bad();
  ARROW_ASSIGN_OR_RAISE(const char op, json_.Study(*json, debezium_));
  return op == 0 ? Change() : Change{op, json_.Position(op).ValueOr("")};
}

Result<EventStudy::Change> EventStudy::StudyAvro(const Framed& value) {
  ARROW_ASSIGN_OR_RAISE(const auto form, UnlessBad(forms_.Of(value.schema_id)));
  if (!form) return Bad();
  const Result<char> op = avro_.Parse(**form, value.data);
  if (!op.ok()) return Bad();
  if (*op == 0) return Change();
  ARROW_ASSIGN_OR_RAISE(
      const bool is_taken,
      debezium_.Study(*op, avro_.source, *form != last_form_ ? &(*form)->columns.schema : nullptr));
  if (!is_taken) return Change();
  last_form_ = *form;
  return Change{*op, debezium_.PositionOf(*op, avro_.members, avro_.source).ValueOr("")};
}

}  // namespace weir::ingest::kafka
