#pragma once

#include "codec/avro/binary.h"
#include "codec/avro/plan.h"
#include "ingest/kafka/client/registry.h"
#include "ingest/kafka/messages/avro_columns.h"

namespace weir::ingest::kafka {

// The values that have one schema.
struct AvroForm {
  avro::SchemaPtr record;
  AvroColumns columns;  // Of a plain value, or of an event's rows. Other events have none.
  avro::Step event;     // Only of events.
};

// The forms of Avro values, by the id of their schema. For one thread.
class AvroForms {
 public:
  AvroForms(Registry& registry, bool are_events) : registry_(registry), are_events_(are_events) {}

  // The result lives as long as this.
  Result<const AvroForm*> Of(int32_t schema_id);

 private:
  Registry& registry_;
  bool are_events_;
  std::map<int32_t, Result<AvroForm>> known_;
};

// One of Debezium's events, taken apart as far as its rows. It points into its form and its data.
class AvroEvent {
 public:
  // Returns the op, which is 0 if it changes no row.
  Result<char> Parse(const AvroForm& form, std::string_view data);

  // The scalars of the event and of its source.
  JsonMembers members;
  JsonMembers source;
  std::optional<std::string_view> before;
  std::optional<std::string_view> after;

 private:
  std::string_view ReadScalar(const avro::Step& step, avro::Reader& in);
  void ReadSource(const avro::Schema& schema, const avro::Step& step, avro::Reader& in);

  std::vector<std::array<char, 20>> digits_;
  size_t numbers_ = 0;
  std::vector<JsonMembers::Member> of_event_;
  std::vector<JsonMembers::Member> of_source_;
};

}  // namespace weir::ingest::kafka
