#include "ingest/kafka/client/settings.h"

#include <fnmatch.h>

#include <fstream>

#include "base/local_path.h"
#include "base/text.h"
#include "storage/certificates.h"

namespace weir::ingest::kafka {
namespace {

using SettingMap = std::map<std::string, std::string>;

constexpr std::string_view kWildcards = "*?[]!";

bool HasOnly(std::string_view text, std::string_view signs) {
  return std::ranges::all_of(text, [&](unsigned char c) {
    return c < 0x80 &&
           (std::isalnum(c) != 0 || signs.find(static_cast<char>(c)) != std::string_view::npos);
  });
}

Status ReadSettingsFile(const std::string& name, SettingMap& settings) {
  ARROW_ASSIGN_OR_RAISE(const std::string path, LocalPath(name));
  std::ifstream file(path);
  int number = 0;
  for (std::string text; std::getline(file, text);) {
    ++number;
    const std::string_view line = Trim(WithoutByteOrderMark(text));
    if (line.empty() || line.starts_with('#')) continue;
    const size_t equals = line.find('=');
    const std::string_view key = Trim(line.substr(0, equals));
    if (equals == std::string_view::npos || key.empty() || !HasOnly(key, "._"))
      return InvalidInput(name, ", line ", number, ": it is not of the form KEY=VALUE");
    settings[std::string(key)] = Trim(line.substr(equals + 1));
  }
  if (file.eof()) return Status::OK();
  return InvalidInput("cannot read ", name, ": ", std::generic_category().message(errno));
}

// Java's clients put the prefix before some of these names, and Confluent's others do not.
Settings::Registry TakeRegistrySettings(SettingMap& settings) {
  constexpr std::string_view kPrefix = "schema.registry.";
  const auto take = [&](const std::string& key) {
    auto found = settings.extract(key);
    return found.empty() ? std::string() : found.mapped();
  };
  const auto own = [&](const char* key) { return take(Concat(kPrefix, key)); };
  const auto either = [&](const char* key) {
    const std::string bare = take(key);
    const std::string prefixed = own(key);
    return prefixed.empty() ? bare : prefixed;
  };
  either("basic.auth.credentials.source");
  either("bearer.auth.credentials.source");
  Settings::Registry registry{own("url"),
                              either("basic.auth.user.info"),
                              either("bearer.auth.token"),
                              own("ssl.ca.location"),
                              own("ssl.certificate.location"),
                              own("ssl.key.location")};
  if (registry.ca_file.empty()) registry.ca_file = SystemCaBundle();
  return registry;
}

// Each message counts once only with these.
Status FixWhatWeirDependsOn(SettingMap& settings) {
  const std::string start = settings["auto.offset.reset"];
  if (start == "earliest" || start == "smallest" || start == "beginning")
    settings["auto.offset.reset"].clear();
  for (const auto& [key, value] : SettingMap{{"auto.offset.reset", "error"},
                                             {"isolation.level", "read_committed"},
                                             {"enable.auto.commit", "false"},
                                             {"enable.partition.eof", "true"},
                                             {"allow.auto.create.topics", "false"}}) {
    const std::string given = std::exchange(settings[key], value);
    if (given.empty() || given == value) continue;
    return InvalidInput("Weir reads each committed message of a topic once, from its start, so it ",
                        "sets ", key, " itself; take that out of the settings for Kafka");
  }
  return Status::OK();
}

}  // namespace

bool IsAddress(std::string_view source) { return source.starts_with("kafka://"); }

bool IsTopicName(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && HasOnly(name, "._-");
}

Result<Address> Address::Parse(std::string_view source) {
  if (source.find_first_of("@=") != std::string_view::npos) {
    return InvalidInput("the address of a topic takes no user, password or setting; put those in ",
                        "a file, and give ", Option("kafka_config"));
  }
  source.remove_prefix(source.find("//") + 2);
  const size_t slash = std::min(source.find('/'), source.size());
  Address address{std::string(source.substr(0, slash)),
                  SplitList(source.substr(std::min(slash + 1, source.size())))};
  const auto is_topic = [](const std::string& topic) {
    return IsTopicName(topic) || (topic.find_first_of(kWildcards) != std::string::npos &&
                                  HasOnly(topic, Concat("._-", kWildcards)));
  };
  if (!address.brokers.empty() && HasOnly(address.brokers, "._-:,[]") && !address.topics.empty() &&
      std::ranges::all_of(address.topics, is_topic))
    return address;
  return InvalidInput("the source must be kafka://HOST:PORT/TOPIC, where TOPIC is a name, a ",
                      "pattern such as shop.*, or several of those with commas between them");
}

bool Address::has_pattern() const { return !std::ranges::all_of(topics, IsTopicName); }

bool Address::Matches(const std::string& topic) const {
  bool is_named = false;
  for (const std::string& pattern : topics) {
    const bool excludes = pattern.starts_with('!');
    if (fnmatch(pattern.c_str() + (excludes ? 1 : 0), topic.c_str(), FNM_PERIOD) != 0) continue;
    if (excludes) return false;
    is_named |= !topic.starts_with('_') || pattern.starts_with('_');
  }
  return is_named && IsTopicName(topic);
}

Result<Settings> Settings::Of(const KafkaOptions& options) {
  Settings settings;
  SettingMap& client = settings.client;
  if (!options.config_file.empty())
    ARROW_RETURN_NOT_OK(ReadSettingsFile(options.config_file, client));
  for (const auto& [key, value] : options.settings) client[key] = value;
  settings.registry = TakeRegistrySettings(client);
  if (!options.schema_registry.empty()) settings.registry.url = options.schema_registry;
  ARROW_RETURN_NOT_OK(FixWhatWeirDependsOn(client));
  client.erase("metadata.broker.list");
  if (const std::string file = SystemCaBundle(); !file.empty() && !client.contains("ssl.ca.pem"))
    client.emplace("ssl.ca.location", file);
  return settings;
}

Status Outage(std::string message) { return ErrnoError(EHOSTUNREACH, std::move(message)); }

bool IsOutage(const Status& status) { return ErrnoOf(status) == EHOSTUNREACH; }

}  // namespace weir::ingest::kafka
