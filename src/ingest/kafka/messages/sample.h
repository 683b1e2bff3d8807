#pragma once

#include "ingest/kafka/messages/message_keys.h"
#include "input/message.h"

namespace weir::ingest::kafka {

// What a message says of the table that it needs.
struct Sample {
  bool are_events = false;
  std::vector<std::string> columns;  // Of the value.
  std::vector<KeyPart> key;
};

// Nothing if the value cannot be read. The key is left empty.
Result<std::optional<Sample>> SampleOfValue(const input::Message& message, Registry& registry);

// Tells without parsing. If false, the value is no event of Debezium's, whole or flattened.
bool MayBeChange(std::string_view json);

}  // namespace weir::ingest::kafka
