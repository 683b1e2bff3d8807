#include "mirror/state.h"

namespace weir {

NLOHMANN_JSON_SERIALIZE_ENUM(MirroredTable::State,  // NOLINT(*-c-arrays, misc-use-internal-linkage)
                             {{MirroredTable::State::kFollowing, "following"},
                              {MirroredTable::State::kCopying, "copying"},
                              {MirroredTable::State::kStopped, "stopped"}})

}  // namespace weir

namespace weir::mirror {
namespace {

using nlohmann::json;

constexpr int kFormatVersion = 1;
constexpr const char* kStateFile = "mirror.json";

template <typename Parse>
auto ParseVersioned(std::string_view what, const std::function<json()>& read, const Parse& parse)
    -> Result<decltype(parse(json()))> {
  try {
    const json stored = read();
    if (stored.at("version") > kFormatVersion)
      return Unsupported(what, " is from a later Weir; mirror with that");
    return parse(stored);
  } catch (const json::exception& error) {
    return Corrupt(what, " is damaged (", error.what(), ")");
  }
}

Lsn LsnIn(const json& text) { return ParseLsn(text.get<std::string>()); }

TimePoint TimeIn(const json& ms) { return TimePoint(std::chrono::milliseconds(ms.get<int64_t>())); }

MirrorState StateFromJson(const json& stored) {
  const json& server = stored.at("server");
  MirrorState state{.slot = stored.at("slot"),
                    .run = stored.at("run"),
                    .server = {server.at("system"), server.at("database"), server.at("timeline")},
                    .given = stored.at("given"),
                    .selection = stored.at("selection"),
                    .position = LsnIn(stored.at("position")),
                    .applied = LsnIn(stored.at("applied")),
                    .applied_time = TimeIn(stored.at("applied_ms")),
                    .failure = stored.at("failure")};
  for (const json& table : stored.at("tables")) {
    state.tables[table.at("path")] = {
        {table.at("name"), table.at("path"), table.at("state"), table.at("problem")},
        LsnIn(table.at("committed")),
        TimeIn(table.at("behind_ms"))};
  }
  return state;
}

TableMark MarkFromJson(const json& stored) {
  TableMark mark{.run = stored.at("run"),
                 .position = LsnIn(stored.at("position")),
                 .table = {.oid = stored.at("oid"),
                           .membership = stored.at("membership"),
                           .is_partitioned = stored.at("is_partitioned"),
                           .columns_ever = stored.at("columns_ever"),
                           .key = stored.at("key"),
                           .labels = stored.at("labels")},
                 .text_columns = stored.at("text_columns")};
  for (const json& column : stored.at("columns")) {
    mark.table.columns.push_back(
        {column.at(0), column.at(1), column.at(2), column.at(3), column.at(4)});
  }
  for (const json& leaf : stored.at("leaves"))
    mark.table.leaves.push_back({leaf.at(0), leaf.at(1)});
  if (const json& progress = stored.at("progress"); !progress.is_null())
    mark.progress = {progress.at(0), {progress.at(1), progress.at(2)}};
  return mark;
}

}  // namespace

Result<std::optional<MirrorState>> MirrorState::Load(Storage& root) {
  const std::string path = JoinPath(kStateFolder, kStateFile);
  const Result<std::string> text = ReadWholeFile(root, path);
  if (Is(ErrorKind::kNotFound, text.status())) return std::nullopt;
  ARROW_RETURN_NOT_OK(text);
  ARROW_ASSIGN_OR_RAISE(
      MirrorState state,
      ParseVersioned(root.Describe(path), [&] { return json::parse(*text); }, StateFromJson));
  if (state.slot.empty() ||
      state.slot.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos)
    return Corrupt(root.Describe(path), " is damaged: ", Quoted(state.slot), " is no slot's name");
  return state;
}

Status MirrorState::Save(Storage& root, bool is_first) const {
  json all = json::array();
  for (const auto& [path, table] : tables) {
    all.push_back({{"name", table.shown.name},
                   {"path", path},
                   {"state", table.shown.state},
                   {"problem", table.shown.problem},
                   {"committed", LsnToText(table.committed)},
                   {"behind_ms", table.behind_since.time_since_epoch().count()}});
  }
  const json stored = {
      {"version", kFormatVersion},
      {"slot", slot},
      {"run", run},
      {"server",
       {{"system", server.system}, {"database", server.database}, {"timeline", server.timeline}}},
      {"given", given},
      {"selection", selection},
      {"position", LsnToText(position)},
      {"applied", LsnToText(applied)},
      {"applied_ms", applied_time.time_since_epoch().count()},
      {"failure", failure},
      {"tables", all}};
  const std::string text = stored.dump(1, ' ', false, json::error_handler_t::replace);
  const std::string path = JoinPath(kStateFolder, kStateFile);
  if (!is_first) return root.Put(path, text);
  ARROW_ASSIGN_OR_RAISE(const bool is_ours, root.PutIfAbsent(path, text));
  return is_ours ? Status::OK()
                 : Conflict("another mirror has just started in ", root.Describe(""));
}

Result<TableMark> TableMark::FromJson(const json& stored) {
  ARROW_ASSIGN_OR_RAISE(
      TableMark mark,
      ParseVersioned("the table's checkpoint", [&] { return stored; }, MarkFromJson));
  if (mark.progress && !ParseNumber<uint32_t>(mark.progress->oldest_transaction))
    return Corrupt("the table's checkpoint is damaged");
  return mark;
}

json TableMark::ToJson() const {
  json columns = json::array();
  for (const SourceColumn& each : table.columns)
    columns.push_back({each.number, each.name, each.type, each.modifier, each.version});
  json leaves = json::array();
  for (const Leaf& leaf : table.leaves) leaves.push_back({leaf.oid, leaf.storage});
  return {{"version", kFormatVersion},
          {"run", run},
          {"position", LsnToText(position)},
          {"oid", table.oid},
          {"membership", table.membership},
          {"is_partitioned", table.is_partitioned},
          {"columns_ever", table.columns_ever},
          {"columns", columns},
          {"key", table.key},
          {"leaves", leaves},
          {"labels", table.labels},
          {"text_columns", text_columns},
          {"progress",
           progress ? json{progress->oldest_transaction, progress->place.leaf, progress->place.page}
                    : json()}};
}

}  // namespace weir::mirror
