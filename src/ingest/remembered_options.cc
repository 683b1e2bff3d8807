#include "config/words.h"
#include "ingest/batch_write.h"

namespace weir::ingest {
namespace {

using nlohmann::json;

// An enum is stored as its word.
template <typename Options, typename Visit>
void VisitSpellings(Options& options, const Visit& visit) {
  visit("date_order", options.input.date_order);
  visit("decimal_mark", options.input.decimal_mark);
  visit("encoding", options.input.encoding);
  visit("nulls", options.input.nulls);
  visit("trim", options.input.trim);
  visit("key_format", options.kafka.key_format);
}

template <typename Options, typename Visit>
void VisitKindOfChanges(Options& options, const Visit& visit) {
  visit("envelope", options.envelope);
  visit("op_column", options.op_column);
}

template <typename Options, typename Visit>
void VisitRulesOfChanges(Options& options, const Visit& visit) {
  visit("placeholder", options.placeholder);
  visit("merge_tables", options.merge_tables);
}

auto RecallerFrom(const json& known) {
  return [&known]<typename T>(const char* name, T& value) {
    if (value != T() || !known.contains(name)) return;
    if constexpr (std::is_enum_v<T>) {
      const Words<T> words = WordsFor(value);
      const auto word =
          known[name].is_string() ? words.find(known[name].get<std::string>()) : words.end();
      if (word == words.end()) {
        OrThrow(Unsupported("the checkpoint's ", name, " is from a newer Weir; upgrade"));
      } else {
        value = word->second;
      }
    } else {
      known[name].get_to(value);
    }
  };
}

void RecallChanges(const json& known, IngestOptions& options) {
  if (!HasChanges(options)) VisitKindOfChanges(options, RecallerFrom(known));
  VisitRulesOfChanges(options, RecallerFrom(known));
  if (!options.remember_deletes && known.contains("remember_deletes"))
    options.remember_deletes = std::chrono::seconds(known["remember_deletes"].get<int64_t>());
}

}  // namespace

json OptionsToRemember(const IngestOptions& options) {
  json known = json::object();
  const auto note = [&]<typename T>(const char* name, const T& value) {
    if (value == T()) return;
    if constexpr (std::is_enum_v<T>) {
      known[name] = WordOf(value);
    } else {
      known[name] = value;
    }
  };
  VisitSpellings(options, note);
  VisitKindOfChanges(options, note);
  VisitRulesOfChanges(options, note);
  if (options.remember_deletes) known["remember_deletes"] = options.remember_deletes->count();
  return known;
}

void RecallOptions(const state::Checkpoint& checkpoint, const std::string& source,
                   IngestOptions& options) {
  if (const auto own = checkpoint.sources.find(source); own != checkpoint.sources.end()) {
    VisitSpellings(options, RecallerFrom(own->second.options));
    RecallChanges(own->second.options, options);
    return;
  }
  for (const auto& [name, other] : checkpoint.sources) RecallChanges(other.options, options);
}

}  // namespace weir::ingest
