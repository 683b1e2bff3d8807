#pragma once

#include "ingest/cdc/json_events.h"
#include "ingest/kafka/messages/avro_values.h"
#include "input/message.h"

namespace weir::ingest::kafka {

// Shows Debezium's rules the values of a topic, in either format.
class EventStudy {
 public:
  struct Change {
    char op = 0;  // 0 for an event that changes no row, or is bad.
    std::string position;
  };

  EventStudy(Debezium& debezium, Registry& registry)
      : debezium_(debezium), registry_(registry), json_(debezium), forms_(registry, true) {}

  Result<Change> Study(const input::Message& message);

 private:
  Change Bad();
  Result<Change> StudyJson(std::string_view value);
  Result<Change> StudyAvro(const Framed& value);

  Debezium& debezium_;
  Registry& registry_;
  JsonEvents json_;
  AvroForms forms_;
  AvroEvent avro_;
  const AvroForm* last_form_ = nullptr;
};

}  // namespace weir::ingest::kafka
