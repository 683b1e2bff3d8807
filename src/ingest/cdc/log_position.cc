#include "ingest/cdc/log_position.h"

#include <array>

#include "base/text.h"

namespace weir::ingest {
namespace {

std::optional<uint64_t> NumberIn(std::string_view value) {
  return ParseNumber<uint64_t>(Unquoted(value));
}

void AppendPart(uint64_t number, size_t digits, std::string& out) {
  out.append(digits + 1, '.');
  for (auto digit = out.rbegin() + 1; digits > 0; --digits, number >>= 4)
    *digit++ = "0123456789abcdef"[number & 15];
}

std::string Numbers(std::initializer_list<uint64_t> numbers) {
  std::string text;
  text.reserve((17 * numbers.size()) + 1);
  for (const uint64_t number : numbers) AppendPart(number, 16, text);
  return text;
}

// From the JSON text of "[null,\"24023128\"]": the LSN of the previous commit, and the event's own.
std::array<std::optional<uint64_t>, 2> SequenceOf(std::string_view text) {
  const auto number = [](std::string_view part) {
    const size_t first = std::min(part.find_first_of("0123456789"), part.size());
    return ParseNumber<uint64_t>(
        part.substr(first, part.find_first_not_of("0123456789", first) - first));
  };
  const size_t comma = text.find(',');
  if (comma == std::string_view::npos) return {};
  return {number(text.substr(0, comma)), number(text.substr(comma))};
}

// The LSN of the snapshot that was read nearest to `time_ms`, and not long after it.
uint64_t SnapshotBefore(int64_t time_ms, const SnapshotMarks& snapshots) {
  constexpr int64_t kLongestSnapshotMs = 3'600'000;
  if (snapshots.empty()) return 0;
  const auto nearest = std::ranges::min_element(
      snapshots, {}, [&](const auto& mark) { return std::abs(mark.first - time_ms); });
  return nearest->first - time_ms > kLongestSnapshotMs ? 0 : nearest->second;
}

int64_t TimeOfSource(const JsonMembers& source) {
  return static_cast<int64_t>(NumberIn(source["ts_ms"]).value_or(0) % (uint64_t{1} << 62));
}

// The changes of one row have rising LSNs. But a transaction that was open when a snapshot was
// taken has LSNs below the snapshot's, and must beat it: the commit before it tells, or for the
// first one after the snapshot, the lack of any.
std::optional<std::string> PostgresPosition(const JsonMembers& source, bool is_snapshot,
                                            const SnapshotMarks& snapshots) {
  const auto [previous_commit, in_sequence] = SequenceOf(source["sequence"]);
  const std::optional<uint64_t> lsn = source["lsn"].empty() ? in_sequence : NumberIn(source["lsn"]);
  if (!lsn) return std::nullopt;
  uint64_t not_before = previous_commit.value_or(0);
  if (!is_snapshot && in_sequence && !previous_commit)
    not_before = SnapshotBefore(TimeOfSource(source), snapshots);
  return Numbers({std::max(not_before, *lsn), is_snapshot ? 0 : *lsn});
}

// Where a log does not order the changes of a transaction, this stands after the transaction's own
// place: when the connector sent the event, and the commit that took it in. It sorts after any
// digits, and so after the positions of tables from before it, which have none.
constexpr char kArrivalSign = 't';
constexpr size_t kArrivalSize = 1 + (2 * 17);

std::string ArrivalOf(const JsonMembers& event, int64_t generation) {
  const uint64_t sent_us =
      NumberIn(event["ts_us"]).value_or(NumberIn(event["ts_ms"]).value_or(0) * 1000);
  return kArrivalSign + Numbers({NumberIn(event["ts_ns"]).value_or(sent_us * 1000),
                                 static_cast<uint64_t>(generation)});
}

// A compressed transaction has one `pos`, and `row` starts again with each of its statements.
std::optional<std::string> BinlogPosition(const JsonMembers& source, const std::string& arrival) {
  const std::string_view file = Unquoted(source["file"]);
  const auto number = ParseNumber<uint64_t>(file.substr(file.find_last_not_of("0123456789") + 1));
  const auto offset = NumberIn(source["pos"]);
  if (!number || !offset) return std::nullopt;
  return Numbers({*number, *offset}) + arrival + Numbers({NumberIn(source["row"]).value_or(0)});
}

// SQL Server and Db2 have them as hexadecimal digits of a fixed width.
std::optional<std::string> CommitLsnPosition(const JsonMembers& source,
                                             const std::string& arrival) {
  std::string both =
      ToLower(Concat(Unquoted(source["commit_lsn"]), ".", Unquoted(source["change_lsn"]), "."));
  if (both.starts_with('.') || both.find_first_not_of("0123456789abcdef:.") != std::string::npos)
    return std::nullopt;
  return both.insert(both.find('.') + 1, arrival) +
         Numbers({NumberIn(source["event_serial_no"]).value_or(0)});
}

std::optional<std::string> OraclePosition(const JsonMembers& source) {
  const auto scn = NumberIn(source["scn"]);
  if (!scn) return std::nullopt;
  return Numbers(
      {NumberIn(source["commit_scn"]).value_or(*scn), *scn, NumberIn(source["txSeq"]).value_or(0)});
}

std::string WithoutArrival(std::string_view position) {
  std::string text(position);
  if (const size_t at = text.find(kArrivalSign); at != std::string::npos)
    text.erase(at, kArrivalSize);
  return text;
}

bool HasCommitLsn(std::string_view position) {
  return position.substr(0, position.find('.')).find(':') != std::string_view::npos;
}

// The event_serial_no and the rank, after a commit_lsn and a change_lsn.
std::string_view SerialOf(std::string_view position) {
  constexpr size_t kSerialSize = 17 + 1;
  return position.substr(position.size() - std::min(position.size(), kSerialSize));
}

}  // namespace

std::string WithRank(std::string_view position, PositionRank rank) {
  return std::string(position.substr(0, position.size() - 1)) + static_cast<char>(rank);
}

std::string PositionInOrder(uint64_t number) {
  return Numbers({number}) + static_cast<char>(PositionRank::kChange);
}

std::string MessagePosition::Text() const {
  std::string text;
  text.reserve(kBytes);
  AppendPart(time_ms, 12, text);
  AppendPart(partition, 8, text);
  AppendPart(topic, 8, text);
  AppendPart(offset, 16, text);
  return text += static_cast<char>(PositionRank::kChange);
}

std::optional<MessagePosition> MessagePosition::Parse(std::string_view text) {
  MessagePosition position;
  const auto take = [&](size_t digits, auto& number) {
    const char* end = text.data() + digits;
    const bool is_whole = std::from_chars(text.data(), end, number, 16).ptr == end && *end == '.';
    text.remove_prefix(digits + 1);
    return is_whole;
  };
  if (text.size() != kBytes || !take(12, position.time_ms) || !take(8, position.partition) ||
      !take(8, position.topic) || !take(16, position.offset))
    return std::nullopt;
  return position;
}

void NoteSnapshot(const JsonMembers& source, SnapshotMarks& snapshots) {
  constexpr size_t kMostSnapshots = 16;
  const std::optional<uint64_t> lsn = NumberIn(source["lsn"]);
  if (!lsn || source["sequence"].empty() ||
      std::ranges::any_of(snapshots, [&](const auto& mark) { return mark.second == *lsn; }))
    return;
  snapshots.emplace(TimeOfSource(source), *lsn);
  if (snapshots.size() > kMostSnapshots) snapshots.erase(snapshots.begin());
}

bool IsOfSqlServer(const JsonMembers& source) {
  return source.has("commit_lsn") && Unquoted(source["connector"]) != "db2";
}

Result<std::string> PositionOf(const JsonMembers& event, const JsonMembers& source,
                               bool is_snapshot, const SnapshotMarks& snapshots,
                               int64_t generation) {
  std::optional<std::string> position;
  if (source.has("lsn")) {
    position = PostgresPosition(source, is_snapshot, snapshots);
  } else if (source.has("pos")) {
    position = BinlogPosition(source, is_snapshot ? "" : ArrivalOf(event, generation));
  } else if (source.has("commit_lsn")) {
    // SQL Server orders a transaction by __$command_id, which events lack, and not by change_lsn.
    const bool has_arrival = !is_snapshot && IsOfSqlServer(source);
    position = CommitLsnPosition(source, has_arrival ? ArrivalOf(event, generation) : "");
  } else {
    position = OraclePosition(source);
  }
  if (!position && !is_snapshot) {
    return InvalidInput(
        "its source has no log position that Weir knows: lsn, file and pos, commit_lsn, or scn; ",
        "keep those fields in the events");
  }
  // Alone, the rank of a snapshot is below every position.
  return position.value_or("") +
         static_cast<char>(is_snapshot ? PositionRank::kSnapshot : PositionRank::kChange);
}

std::string PlaceOf(std::string_view position) {
  std::string place = WithoutArrival(position);
  if (HasCommitLsn(place)) place.resize(place.size() - SerialOf(place).size());
  return place;
}

bool Follows(PlacedChange later, PlacedChange earlier) {
  // SQL Server may make a delete and then an insert of an update, which share their change_lsn.
  if (HasCommitLsn(later.position) && PlaceOf(later.position) == PlaceOf(earlier.position)) {
    return std::pair(SerialOf(later.position), !later.deletes) >=
           std::pair(SerialOf(earlier.position), !earlier.deletes);
  }
  const size_t arrival = later.position.find(kArrivalSign);
  const size_t size = arrival == std::string_view::npos ? arrival : arrival + kArrivalSize;
  const auto rank = [](std::string_view position) {
    return position.empty() ? '0' : position.back();
  };
  return std::pair(later.position.substr(0, size), rank(later.position)) >=
         std::pair(earlier.position.substr(0, size), rank(earlier.position));
}

// PostgreSQL's own LSN and Oracle's SCN do not rise from one transaction to the next.
LogHead LogHead::OfChange(const JsonMembers& source) {
  LogHead head{.time_ms = TimeOfSource(source)};
  if (source.has("pos")) {
    head.transaction = BinlogPosition(source, "").value_or("").substr(0, 2 * size_t{17});
  } else if (source.has("commit_lsn")) {
    head.transaction = ToLower(Unquoted(source["commit_lsn"]));
  } else if (const auto commit = source.has("lsn") ? SequenceOf(source["sequence"])[0]
                                                   : NumberIn(source["commit_scn"])) {
    head.transaction = Numbers({*commit});
  }
  return head;
}

bool LogHead::IsStartedAnewBy(const LogHead& change) const {
  // Some logs have the time at which a statement began, and a slow one commits after later ones.
  constexpr int64_t kMostDisorderMs = 60'000;
  return !change.transaction.empty() && change.transaction < transaction && time_ms > 0 &&
         change.time_ms - time_ms > kMostDisorderMs;
}

void LogHead::Advance(const LogHead& change) {
  if (change.transaction.empty() || change.transaction < transaction) return;
  transaction = change.transaction;
  time_ms = std::max(time_ms, change.time_ms);
}

}  // namespace weir::ingest
