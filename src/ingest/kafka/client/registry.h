#pragma once

#include <nlohmann/json_fwd.hpp>
#include <set>

#include "base/mutex.h"
#include "codec/avro/schema.h"
#include "ingest/kafka/client/settings.h"

namespace weir::ingest::kafka {

// A key or a value in Confluent's wire format: a zero, the id of its schema, and the data.
struct Framed {
  int32_t schema_id;
  std::string_view data;

  static std::optional<Framed> Parse(std::string_view bytes);
};

// The schemas of a registry that has Confluent's API. Thread-safe.
class Registry {
 public:
  explicit Registry(Settings::Registry settings) : settings_(std::move(settings)) {}

  bool is_given() const { return !settings_.url.empty(); }

  // Null if the data is JSON. It fails as invalid input only if the fault is the message's.
  Result<avro::SchemaPtr> SchemaOf(int32_t id);

 private:
  Result<avro::SchemaPtr> Load(int32_t id) const;
  // Appends the schemas that `schema` refers to, each after those that it needs, and then itself.
  Status AppendWithReferences(const nlohmann::json& schema, std::set<std::string>& seen,
                              std::string& out) const;
  Result<nlohmann::json> Get(const std::string& path) const;

  const Settings::Registry settings_;
  Mutex mutex_;
  std::map<int32_t, Result<avro::SchemaPtr>> known_ GUARDED_BY(mutex_);
};

}  // namespace weir::ingest::kafka
