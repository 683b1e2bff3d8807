#include "python/arguments.h"

#include <ranges>

#include "base/text.h"
#include "config/words.h"

namespace weir::python {
namespace {

template <typename Choice, typename Target>
void TakeChoice(const nb::dict& given, const char* name, const Words<Choice>& words,
                Target& target) {
  if (!given.contains(name) || given[name].is_none()) return;
  const auto word = words.find(Taken<std::string>(given, name));
  if (word == words.end()) {
    const auto known = std::views::keys(words);
    throw nb::value_error(
        Concat(name, " must be one of ", Join({known.begin(), known.end()}, ", ")).c_str());
  }
  target = word->second;
}

}  // namespace

std::string TextOf(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

Place::Place(const nb::dict& given, const Caller& caller)
    : path(TextOf(nb::cast<nb::bytes>(given["path"]))),
      options{.sync = Sync, .cancelled = caller.cancelled()} {
  Take(given, "key", options.key);
  Take(given, "ordering_by", options.ordering_by);
  Take(given, "partition_by", options.partition_by);
  Take(given, "table_version", options.table_version);
  Take(given, "buckets", options.buckets);
  Take(given, "global_key", options.global_key);
  Take(given, "threads", options.threads);
  Take(given, "options", options.settings);
  Take(given, "storage_options", options.storage_options);
  TakeChoice(given, "table_type", WordsFor(TableType()), options.table_type);
}

SyncTarget SyncTargetOf(const nb::dict& given) {
  return {Taken<std::string>(given, "catalog"), Taken<std::string>(given, "database"),
          Taken<std::string>(given, "name")};
}

InputOptions InputOptionsOf(const nb::dict& given) {
  InputOptions options;
  TakeChoice(given, "input_format", WordsFor(options.format), options.format);
  TakeChoice(given, "quoting", WordsFor(options.quoting), options.quoting);
  TakeChoice(given, "date_order", WordsFor(options.date_order), options.date_order);
  TakeChoice(given, "decimal_mark", WordsFor(options.decimal_mark), options.decimal_mark);
  Take(given, "schema", options.schema);
  Take(given, "encoding", options.encoding);
  Take(given, "separator", options.separator);
  Take(given, "skip_lines", options.skip_lines);
  Take(given, "header", options.header);
  Take(given, "null", options.nulls);
  Take(given, "trim", options.trim);
  return options;
}

write::WriteRequest WriteRequestOf(const nb::dict& given) {
  write::WriteRequest request{};
  TakeChoice(
      given, "operation",
      Words<write::Operation>{{"upsert", write::Operation::kUpsert},
                              {"append", write::Operation::kAppend},
                              {"delete", write::Operation::kDelete},
                              {"overwrite_partitions", write::Operation::kOverwritePartitions},
                              {"overwrite_table", write::Operation::kOverwriteTable}},
      request.operation);
  Take(given, "where", request.condition);
  Take(given, "idempotency_key", request.options.idempotency_key);
  Take(given, "update_columns", request.options.update_columns);
  TakeChoice(given, "missing_columns", WordsFor(MissingColumns()), request.options.missing_columns);
  Take(given, "repeated_key_remedy", request.repeated_key_remedy);
  Take(given, "services", request.options.services);
  Take(given, "dry_run", request.options.dry_run);
  if (given.contains("bad_rows"))
    request.options.bad_rows = TextOf(nb::cast<nb::bytes>(given["bad_rows"]));
  return request;
}

distributed::ReadPart ReadPartOf(const nb::dict& given) {
  distributed::ReadPart part;
  ReadOptions& options = part.options;
  Take(given, "columns", options.columns);
  Take(given, "meta", options.meta_columns);
  Take(given, "limit", options.limit);
  Take(given, "where", options.where);
  Take(given, "read_optimized", options.read_optimized);
  Take(given, "as_of", options.as_of);
  Take(given, "since", options.since);
  Take(given, "until", options.until);
  Take(given, "changes", part.changes);
  Take(given, "is_pinned", part.is_pinned);
  part.first_group = Base64Decode(Taken<std::string>(given, "first_group")).value_or("");
  part.end_group = Base64Decode(Taken<std::string>(given, "end_group")).value_or("");
  return part;
}

// Only what pinning and splitting change.
api::Report ReadPartToJson(const distributed::ReadPart& part) {
  return {{"as_of", part.options.as_of},
          {"until", part.options.until},
          {"is_pinned", part.is_pinned},
          {"first_group", Base64Encode(part.first_group)},
          {"end_group", Base64Encode(part.end_group)}};
}

}  // namespace weir::python
