#pragma once

#include "ingest/kafka/messages/message_rules.h"

namespace weir::ingest::kafka {

// The object that a value is, which may be in Confluent's wire format.
Result<std::string_view> JsonOfValue(std::string_view value, Registry& registry);

// For the records of tombstones, and of messages that are not Avro. `rules` must outlive it.
input::Unwrapper UnwrapperOfMessages(MessageRules& rules);

}  // namespace weir::ingest::kafka
