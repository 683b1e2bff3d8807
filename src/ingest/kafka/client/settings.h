#pragma once

#include "base/errors.h"
#include "weir/ingest.h"

namespace weir::ingest::kafka {

bool IsAddress(std::string_view source);
bool IsTopicName(std::string_view name);

// kafka://HOST:PORT[,HOST:PORT]/TOPIC[,TOPIC], where a topic may be a pattern.
struct Address {
  std::string brokers;
  std::vector<std::string> topics;

  // Its errors do not repeat the text, into which a password may have been put.
  static Result<Address> Parse(std::string_view source);

  bool has_pattern() const;
  bool names_one_topic() const { return topics.size() == 1 && !has_pattern(); }
  // A wildcard does not match a leading `_` or `.`, as Kafka's and the registry's own topics have.
  // A pattern that starts with `!` leaves topics out.
  bool Matches(const std::string& topic) const;
};

// All that the user has set, by whom it is for. It holds secrets, so no value may be shown.
struct Settings {
  struct Registry {
    std::string url;  // Empty if there is none.
    std::string user_and_password;
    std::string bearer_token;
    std::string ca_file;
    std::string certificate_file;
    std::string key_file;
  };

  std::map<std::string, std::string> client;
  Registry registry;

  static Result<Settings> Of(const KafkaOptions& options);
};

// A failure to reach a server, which may pass.
Status Outage(std::string message);
bool IsOutage(const Status& status);

}  // namespace weir::ingest::kafka
