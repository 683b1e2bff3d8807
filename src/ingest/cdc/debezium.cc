#include "ingest/cdc/debezium.h"

#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "ingest/cdc/json_events.h"
#include "input/types/column_plan.h"
#include "schema/column_names.h"
#include "schema/table_schema.h"

namespace weir::ingest {
namespace {

// Empty if the event does not say.
std::string TableOfEvent(const JsonMembers& source) {
  if (Unquoted(source["table"]).empty()) return "";
  std::string name;
  for (const char* part : {"db", "schema"}) {
    if (!Unquoted(source[part]).empty()) name.append(Unquoted(source[part])).append(".");
  }
  return name.append(Unquoted(source["table"]));
}

}  // namespace

std::shared_ptr<arrow::DataType> WiderType(const std::shared_ptr<arrow::DataType>& one,
                                           const std::shared_ptr<arrow::DataType>& later) {
  using arrow::Type;
  if (one->id() == Type::DECIMAL128 && later->id() == Type::DECIMAL128) {
    const auto& a = static_cast<const arrow::DecimalType&>(*one);
    const auto& b = static_cast<const arrow::DecimalType&>(*later);
    const int scale = std::max(a.scale(), b.scale());
    const int digits = scale + std::max(a.precision() - a.scale(), b.precision() - b.scale());
    return digits > arrow::Decimal128Type::kMaxPrecision ? arrow::utf8()
                                                         : arrow::decimal128(digits, scale);
  }
  const auto rounds = [](const auto& whole, const auto& real) {
    return arrow::is_integer(whole->id()) && real->id() == Type::FLOAT;
  };
  if (rounds(one, later) || rounds(later, one)) return arrow::float64();
  constexpr std::array kByWidth = {Type::INT32,      Type::INT64,  Type::FLOAT,     Type::DOUBLE,
                                   Type::DECIMAL128, Type::DATE32, Type::TIMESTAMP, Type::STRING};
  return std::ranges::find(kByWidth, one->id()) > std::ranges::find(kByWidth, later->id()) ? one
                                                                                           : later;
}

Result<char> OpOfEvent(const JsonMembers& event) {
  const std::string_view op = Unquoted(event["op"]);
  // A tombstone, a heartbeat, a transaction's start or end, a change of schema, a message.
  const bool is_note = event.all().empty() || (event.all().size() == 1 && event.has("ts_ms")) ||
                       (event.has("status") && event.has("event_count")) ||
                       event.has("tableChanges") || (event.has("ddl") && event.has("source"));
  if (op.empty() ? is_note : op == "m") return '\0';
  if (op == "t") {
    return InvalidInput("it truncates the table, which Weir does not mirror; ",
                        "start a new table from a new snapshot, or pass over it with ",
                        Option("bad_rows"));
  }
  if (op.size() != 1 || std::string_view("crud").find(op) == std::string_view::npos) {
    return InvalidInput("it is not a Debezium event, which has an op of c, r, u or d; ",
                        "for events that were flattened, use ", Option("op_column"));
  }
  return op[0];
}

Status EventLacksRow(char op) {
  return InvalidInput("it has no row in ", op == 'd' ? "before" : "after",
                      "; keep that in the events");
}

Debezium::Debezium(const IngestOptions& options, std::shared_ptr<arrow::Schema> columns,
                   const std::vector<std::string>& key, Commit commit)
    : commit_(commit),
      placeholder_(options.placeholder),
      merges_tables_(options.merge_tables),
      columns_(std::move(columns)) {
  for (const std::string& path : key) key_.insert(input::KeyOfName(schema::RootOfPath(path)));
}

Result<std::unique_ptr<Debezium>> Debezium::Make(const nlohmann::json& learnt,
                                                 const IngestOptions& options,
                                                 const std::shared_ptr<arrow::Schema>& columns,
                                                 const std::vector<std::string>& key,
                                                 Commit commit) {
  auto stream = std::make_unique<Debezium>(options, columns, key, commit);
  if (!learnt.is_null()) {
    for (const auto& [name, form] : learnt.at("encodings").items())
      stream->encodings_[name] = {static_cast<Encoding::Kind>(form.at(0).get<int>()), form.at(1)};
    stream->snapshots_ = learnt.at("snapshots").get<SnapshotMarks>();
    stream->table_ = learnt.at("table");
    learnt.at("types").get_to(stream->type_names_);
    if (learnt.contains("head")) stream->head_ = {learnt["head"].at(0), learnt["head"].at(1)};
    stream->committed_transaction_ = stream->head_.transaction;
  }
  ARROW_ASSIGN_OR_RAISE(stream->declared_, input::ParseDeclaredTypes(options.input.schema));
  arrow::FieldVector typed = stream->declared_;
  if (columns != nullptr) std::ranges::copy(columns->fields(), std::back_inserter(typed));
  stream->exact_ = stream->key_;
  for (const auto& field : typed) {
    if (field->type()->id() == arrow::Type::STRING)
      stream->exact_.insert(input::KeyOfName(field->name()));
    const Encoding encoding = EncodingFor(*field);
    if (encoding.kind == Encoding::kTimestamp)
      stream->encodings_.erase(input::KeyOfName(field->name()));
    if (encoding.kind != Encoding::kPlain)
      stream->encodings_.emplace(input::KeyOfName(field->name()), encoding);
  }
  return stream;
}

nlohmann::json Debezium::Learnt() const {
  nlohmann::json encodings = nlohmann::json::object();
  for (const auto& [name, encoding] : encodings_) {
    if (encoding.kind < Encoding::kDecimalOrText)
      encodings[name] = {static_cast<int>(encoding.kind), encoding.scale};
  }
  return {{"encodings", encodings},
          {"snapshots", snapshots_},
          {"head", {head_.transaction, head_.time_ms}},
          {"table", table_},
          {"types", type_names_}};
}

bool Debezium::KnowsTypeOf(const std::string& column) const {
  return input::FieldLike(types_, column) != nullptr ||
         input::FieldLike(declared_, column) != nullptr;
}

// A stored column reads text in any way that it can, and so would take the string "007" for 7.
Status Debezium::CheckTypeChange(const arrow::Field& field) {
  using arrow::Type;
  const arrow::DataType& now = *field.type();
  const std::string before =
      std::exchange(type_names_[input::KeyOfName(field.name())], now.ToString());
  if (before.empty() || before == now.ToString() || columns_ == nullptr) return Status::OK();
  const auto column = input::FieldLike(columns_->fields(), field.name());
  if (column == nullptr) return Status::OK();
  const arrow::DataType& stored = *column->type();
  const std::string change = Concat("the source has changed column ", field.name(), " from ",
                                    before, " to ", now, ", and the table's is ", stored);
  const bool are_exact = (arrow::is_integer(stored.id()) || arrow::is_decimal(stored.id())) &&
                         arrow::is_decimal(now.id());
  if (are_exact && !stored.Equals(now)) {
    Log(LogLevel::kWarning,
        change + "; a value that does not fit is a bad row, and takes a new table");
  }
  if (are_exact || stored.id() == now.id() || stored.id() == Type::STRING ||
      (arrow::is_numeric(now.id()) &&
       (arrow::is_numeric(stored.id()) || arrow::is_decimal(stored.id()))) ||
      (now.id() == Type::DATE32 && stored.id() == Type::TIMESTAMP)) {
    return Status::OK();
  }
  return InvalidInput(change, "; start a new table from a new snapshot");
}

// A database gives a new column's default to the rows that it has, without an event for any.
Status Debezium::CheckNewColumns(const EventSchema& schema) const {
  if (columns_ == nullptr && type_names_.empty()) return Status::OK();
  for (const auto& field : schema.fields) {
    const std::string key = input::KeyOfName(field->name());
    if (!schema.defaulted.contains(key) || type_names_.contains(key) ||
        KnowsTypeOf(field->name()) ||
        (columns_ != nullptr && input::FieldLike(columns_->fields(), field->name()) != nullptr))
      continue;
    return InvalidInput("the source has added column ", field->name(), " with a default, which ",
                        "its older rows have, and no event tells; to go on with null in those ",
                        "until Debezium takes a snapshot again, name the column and its type in ",
                        Option("schema"));
  }
  return Status::OK();
}

Status Debezium::StudyPosition(const JsonMembers& source, bool deletes) {
  const LogHead change = LogHead::OfChange(source);
  may_repeat_deletes_ |=
      deletes && columns_ != nullptr && IsOfSqlServer(source) &&
      (committed_transaction_.empty() || change.transaction <= committed_transaction_);
  if (!merges_tables_ && head_.IsStartedAnewBy(change)) {
    return InvalidInput(
        "a change is newer than all before it, and yet stands earlier in the log, so it would lose "
        "to them; if the log has started anew, as on a failover, start a new table from a new "
        "snapshot, and if the events are of shards with logs of their own, give ",
        Option("merge_tables"));
  }
  head_.Advance(change);
  return Status::OK();
}

Status Debezium::TakeSchema(const EventSchema& schema) {
  ARROW_RETURN_NOT_OK(CheckNewColumns(schema));
  for (const auto& field : schema.fields) {
    ARROW_RETURN_NOT_OK(CheckTypeChange(*field));
    if (const auto same = input::FieldLike(types_, field->name()); same != nullptr) {
      std::ranges::replace(types_, same, field->WithType(WiderType(same->type(), field->type())));
    } else {
      types_.push_back(field);
    }
    const std::string key = input::KeyOfName(field->name());
    const Encoding encoding = schema.encodings.at(key);
    if (encoding.kind != Encoding::kPlain) encodings_[key] = encoding;
  }
  return Status::OK();
}

Result<bool> Debezium::Study(char op, const JsonMembers& source, const EventSchema* new_schema) {
  (op == 'd' ? has_deletes_ : has_rows_) = true;
  const std::string table = TableOfEvent(source);
  if (table_.empty()) table_ = table;
  if (!Takes(table)) return false;
  if (new_schema != nullptr) ARROW_RETURN_NOT_OK(TakeSchema(*new_schema));
  if (op == 'r') {
    NoteSnapshot(source, snapshots_);
  } else {
    ARROW_RETURN_NOT_OK(StudyPosition(source, op == 'd'));
  }
  return true;
}

bool Debezium::doubts_decimals() const {
  return std::ranges::any_of(
      encodings_, [](const auto& entry) { return entry.second.kind == Encoding::kDecimalOrText; });
}

void Debezium::StudyValue(const std::string& key, std::string_view value) {
  const auto found = encodings_.find(key);
  if (found != encodings_.end() && found->second.kind == Encoding::kDecimalOrText &&
      !placeholder_.Is(value))
    found->second.kind = DecimalKindOf(value).value_or(Encoding::kDecimalOrText);
}

Result<std::string> Debezium::PositionOf(char op, const JsonMembers& event,
                                         const JsonMembers& source) const {
  if (const std::string table = TableOfEvent(source); !Takes(table)) {
    return InvalidInput("it is of the table ", Quoted(table), ", and this one mirrors ",
                        Quoted(table_), "; give each a source of its own, or if they are ",
                        "parts of one, give ", Option("merge_tables"));
  }
  return ingest::PositionOf(event, source, op == 'r', snapshots_, commit_.generation);
}

// An update without its old row is known to have kept only the primary key.
Status Debezium::CheckKeyCannotHaveChanged(const EventSchema& schema) const {
  for (const std::string& column : key_) {
    if (!schema.optional.contains(column)) continue;
    return InvalidInput("it lacks the old row, and the key column ", column,
                        " may be null in the database, so is not of its primary key; give that ",
                        "as ", Option("key"), " of a new table, or set REPLICA IDENTITY FULL");
  }
  return Status::OK();
}

Result<std::string> Debezium::NoteOf(std::string_view event, const std::string& unchanged,
                                     bool has_new_key) const {
  const EventNote note{has_new_key ? EventNote::kMoved : EventNote::kUnchanged, Hash64(event),
                       unchanged};
  if (!commit_.lacking->contains(note.event)) return note.Text();
  return InvalidInput("it leaves out ", unchanged, " as unchanged, and neither the table nor ",
                      "another event has such a value; add the event that has it, or pass ",
                      "over this one with ", Option("bad_rows"),
                      " and have Debezium read the row again");
}

input::TextHooks Debezium::Hooks() const {
  input::TextHooks hooks{
      .suggested_types = types_, .is_stream = true, .has_changes = true, .needs_zones = true};
  for (const char* name : {kPositionColumn, kNoteColumn})
    hooks.suggested_types.push_back(arrow::field(name, arrow::utf8()));
  hooks.make_unwrapper = [this] {
    return std::bind_front(&JsonEvents::Unwrap, std::make_shared<JsonEvents>(*this));
  };
  return hooks;
}

}  // namespace weir::ingest
