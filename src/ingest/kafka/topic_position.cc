#include "ingest/kafka/topic_position.h"

#include "base/log.h"

namespace weir::ingest::kafka {
namespace {

constexpr int kPositionVersion = 1;

}  // namespace

Result<TopicPosition> TopicPosition::Parse(const state::SourcePosition& stored) {
  const nlohmann::json& mark = stored.mark;
  if (mark.is_null()) return TopicPosition();
  if (!mark.contains("kafka"))
    return InvalidInput("the table's source of that name is no topic; give another ",
                        Option("checkpoint"));
  try {
    if (mark.at("kafka").get<int>() > kPositionVersion)
      return Unsupported("the table has the offsets of a later Weir; ingest with that");
    TopicPosition position{.topic_id = mark.at("topic_id"),
                           .schema_id = mark.at("schema_id"),
                           .has_had_no_keys = mark.at("has_had_no_keys"),
                           .has_key_of_messages = mark.at("has_key_of_messages"),
                           .has_other_keys = mark.at("has_other_keys")};
    for (const nlohmann::json& each : mark.at("partitions"))
      position.partitions.push_back({each.at(0), each.at(1), each.at(2), each.at(3)});
    return position;
  } catch (const nlohmann::json::exception& error) {
    return Corrupt("the offsets in the table's checkpoint are damaged (", error.what(), ")");
  }
}

state::SourcePosition TopicPosition::ToStored() const {
  nlohmann::json all = nlohmann::json::array();
  for (const Partition& each : partitions)
    all.push_back({each.next, each.latest_time_ms, each.last_change, each.expected_tombstone});
  return {{{"kafka", kPositionVersion},
           {"topic_id", topic_id},
           {"partitions", all},
           {"schema_id", schema_id},
           {"has_had_no_keys", has_had_no_keys},
           {"has_key_of_messages", has_key_of_messages},
           {"has_other_keys", has_other_keys}}};
}

Offsets TopicPosition::offsets() const {
  Offsets all(partitions.size());
  std::ranges::transform(partitions, all.begin(), &Partition::next);
  return all;
}

int64_t TopicPosition::sum() const {
  int64_t sum = 0;
  for (const Partition& each : partitions) sum += each.next;
  return sum;
}

Status TopicPosition::Meet(const Topic& topic, bool skips_lost) {
  if (topic_id.empty()) {
    topic_id = topic.id;
    for (const int64_t first : topic.first) partitions.push_back({.next = first});
  }
  if (topic.id != topic_id) {
    return InvalidInput(
        "topic ", topic.name, " is not the one that the table has read: it was ",
        "created again, or is in another cluster; ingest into a new table, or give ",
        Option("checkpoint"),
        " and a new name to apply this topic, from its start, to the rows that there are");
  }
  if (topic.end.size() < partitions.size())
    return Outage(Concat("the broker does not know all partitions of topic ", topic.name));
  partitions.resize(topic.end.size());
  for (size_t i = 0; i < partitions.size(); ++i) {
    int64_t& next = partitions[i].next;
    const std::string place = Concat("topic ", topic.name, ", partition ", i);
    if (next > topic.end[i]) {
      return InvalidInput(
          place, " ends at offset ", topic.end[i], ", and the table has read up to ", next,
          ", so Kafka has lost messages that the table has; ingest into a new table");
    }
    if (next >= topic.first[i]) continue;
    const std::string lost = Concat(place, ": Kafka has deleted offsets ", next, " to ",
                                    topic.first[i] - 1, " before they were read");
    if (!skips_lost) {
      return InvalidInput(lost, "; ingest into a new table, or go on without them with ",
                          Option("skip_lost_messages"));
    }
    Log(LogLevel::kWarning, lost);
    next = topic.first[i];
  }
  return Status::OK();
}

}  // namespace weir::ingest::kafka
