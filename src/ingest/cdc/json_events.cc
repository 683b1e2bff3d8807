#include "ingest/cdc/json_events.h"

#include "schema/column_names.h"
#include "schema/table_schema.h"

namespace weir::ingest {
namespace {

void EndRowOfEvent(const std::string& position, std::string& out) {
  out.append("\"").append(kPositionColumn).append("\":\"").append(position).append("\"}\n");
}

}  // namespace

Result<char> JsonEvents::Parse(std::string_view padded) {
  has_schema_ = false;
  ARROW_RETURN_NOT_OK(event_.Parse(padded));
  if (event_.has("payload") && !event_.has("op")) {
    const std::string_view schema = event_["schema"];
    ARROW_RETURN_NOT_OK(event_.Parse(event_["payload"]));
    has_schema_ = !schema.empty() && event_.has("op");
    if (has_schema_ && schema != schema_text_) {
      ARROW_ASSIGN_OR_RAISE(schema_, EventSchema::Parse(schema));
      schema_text_ = schema;
      has_new_schema_ = true;
    }
  }
  ARROW_ASSIGN_OR_RAISE(const char op, OpOfEvent(event_));
  if (op == 0) return op;
  if (!event_[op == 'd' ? "before" : "after"].starts_with('{')) return EventLacksRow(op);
  ARROW_RETURN_NOT_OK(source_.Parse(event_["source"]));
  return op;
}

Result<char> JsonEvents::Study(std::string_view padded, Debezium& stream) {
  const Result<char> op = Parse(padded);
  if (!op.ok()) stream.NoteBadEvent();
  if (op.ValueOr('\0') == 0) return '\0';
  ARROW_ASSIGN_OR_RAISE(
      const bool is_taken,
      stream.Study(*op, source_, has_schema_ && has_new_schema_ ? &schema_ : nullptr));
  if (!is_taken) return '\0';
  if (has_schema_) has_new_schema_ = false;
  if (has_schema_ || !stream.doubts_decimals() || !after_.Parse(event_["after"]).ok()) return op;
  for (const auto& [name, value] : after_.all()) stream.StudyValue(key_of_(name), value);
  return op;
}

Status JsonEvents::Unwrap(std::string_view padded, std::string& rows) {
  ARROW_ASSIGN_OR_RAISE(const char op, Parse(padded));
  if (op == 0) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const std::string position, Position(op));
  ARROW_RETURN_NOT_OK(before_.Parse(op == 'u' || op == 'd' ? event_["before"] : ""));
  if (op == 'd') return AppendDelete(position, rows);
  ARROW_RETURN_NOT_OK(after_.Parse(event_["after"]));
  if (op == 'u' && has_schema_ && before_.all().empty())
    ARROW_RETURN_NOT_OK(stream_.CheckKeyCannotHaveChanged(schema_));
  // Debezium sends a delete and a create if the primary key changes, but our key may be another.
  const bool changes_key = std::ranges::any_of(before_.all(), [&](const JsonMembers::Member& old) {
    return old.value != "null" && stream_.IsKey(key_of_(old.name)) && old.value != after_[old.name];
  });
  if (changes_key) ARROW_RETURN_NOT_OK(AppendDelete(position, rows));
  return AppendRow(padded, position, op == 'c' || changes_key, rows);
}

Status JsonEvents::AppendDeleteOf(std::string_view padded_key, const std::string& position,
                                  std::string& rows) {
  has_schema_ = false;
  ARROW_RETURN_NOT_OK(before_.Parse(padded_key));
  return AppendDelete(position, rows);
}

Status JsonEvents::AppendMember(std::string_view name, std::string_view value, std::string& out) {
  const Encodings& encodings = has_schema_ ? schema_.encodings : stream_.encodings();
  const std::string& key = key_of_(name);
  const auto found = encodings.find(key);
  Encoding encoding = found != encodings.end() ? found->second : Encoding();
  encoding.is_cut = encoding.kind != Encoding::kPlain && !stream_.IsExact(key);
  out.append("\"").append(name).append("\":");
  const Status status = AppendDecoded(value, encoding, out);
  out += ',';
  return status.ok() ? status : At(Concat("column ", name), status);
}

// The other columns of `before` may have values that the row never had.
Status JsonEvents::AppendDelete(const std::string& position, std::string& out) {
  out += '{';
  for (const auto& [name, value] : before_.all()) {
    if (stream_.IsKey(key_of_(name))) ARROW_RETURN_NOT_OK(AppendMember(name, value, out));
  }
  out.append("\"").append(schema::kIsDeletedColumn).append("\":true,");
  EndRowOfEvent(position, out);
  return Status::OK();
}

Status JsonEvents::AppendRow(std::string_view record, const std::string& position, bool has_new_key,
                             std::string& out) {
  std::string unchanged;
  out += '{';
  for (const auto& [name, value] : after_.all()) {
    if (!stream_.placeholder().Is(value)) {
      ARROW_RETURN_NOT_OK(AppendMember(name, value, out));
    } else {
      unchanged.append(unchanged.empty() ? "" : ",").append(schema::FoldedName(Unescaped(name)));
    }
  }
  if (!unchanged.empty()) {
    ARROW_ASSIGN_OR_RAISE(const std::string note, stream_.NoteOf(record, unchanged, has_new_key));
    out.append("\"").append(kNoteColumn).append("\":\"").append(note).append("\",");
  }
  EndRowOfEvent(position, out);
  return Status::OK();
}

Status StudyJsonFiles(const input::InputFiles& files, const InputOptions& options, Workspace& work,
                      Debezium& stream) {
  JsonEvents reader(stream);
  for (const auto& file : files) {
    if (const std::string extension = file->extension();
        extension == ".avro" || extension == ".parquet")
      return InvalidInput(file->name(),
                          ": Weir reads Debezium's events as JSON; give the sink a JsonConverter");
    ARROW_RETURN_NOT_OK(file->Identify(InputFormat::kJsonLines, work));
    ARROW_ASSIGN_OR_RAISE(const auto blocks, input::TextBlocks::Open(*file, options, {}, work));
    while (true) {
      ARROW_RETURN_NOT_OK(work.executor().CheckWanted());
      ARROW_ASSIGN_OR_RAISE(const std::optional<input::TextBlock> block,
                            blocks->Next(work.sizes().chunk));
      if (!block) break;
      Reservation parser_memory(work.budget());
      ARROW_RETURN_NOT_OK(At(file->name(), parser_memory.Resize(3 * std::ssize(block->text))));
      std::string_view rest = block->text;
      while (const auto record = input::TakeJsonRecord(rest, block->layout->json))
        ARROW_RETURN_NOT_OK(At(file->name(), reader.Study(*record, stream).status()));
    }
  }
  return Status::OK();
}

}  // namespace weir::ingest
