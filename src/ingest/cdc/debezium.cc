#include "ingest/cdc/debezium.h"

#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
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

// The type for a column that has had both. Events come in any order, so it is not just the later.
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
  constexpr std::array kByWidth = {Type::INT32,      Type::INT64,  Type::FLOAT,     Type::DOUBLE,
                                   Type::DECIMAL128, Type::DATE32, Type::TIMESTAMP, Type::STRING};
  return std::ranges::find(kByWidth, one->id()) > std::ranges::find(kByWidth, later->id()) ? one
                                                                                           : later;
}

}  // namespace

// For one thread. What it has parsed holds until the next event.
class Debezium::Reader {
 public:
  explicit Reader(const Debezium& stream) : stream_(stream) {}

  // The event's op, which is 0 if it changes no row.
  Result<char> Parse(std::string_view record) {
    has_schema_ = false;
    ARROW_RETURN_NOT_OK(event_.Parse(record));
    if (event_.has("payload") && !event_.has("op")) {
      const std::string_view schema = event_["schema"];
      ARROW_RETURN_NOT_OK(event_.Parse(event_["payload"]));
      has_schema_ = !schema.empty() && event_.has("op");
      if (has_schema_ && schema != schema_text_) {
        ARROW_ASSIGN_OR_RAISE(schema_, EventSchema::Parse(schema));
        schema_text_ = schema;
        has_new_schema = true;
      }
    }
    const std::string_view op = Unquoted(event_["op"]);
    // A tombstone, a heartbeat, a transaction's start or end, a change of schema, a message.
    const bool is_note = event_.all().empty() ||
                         (event_.all().size() == 1 && event_.has("ts_ms")) ||
                         (event_.has("status") && event_.has("event_count")) ||
                         event_.has("tableChanges") || (event_.has("ddl") && event_.has("source"));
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
    const std::string_view row = event_[op == "d" ? "before" : "after"];
    if (!row.starts_with('{'))
      return InvalidInput("it has no row in ", op == "d" ? "before" : "after",
                          "; keep that in the events");
    ARROW_RETURN_NOT_OK(source.Parse(event_["source"]));
    return op[0];
  }

  Status ParseAfter() { return after.Parse(event_["after"]); }
  const EventSchema* schema() const { return has_schema_ ? &schema_ : nullptr; }

  // KeyOfName is slow.
  const std::string& KeyOf(std::string_view raw_name) {
    constexpr size_t kMostNames = 20'000;
    auto found = keys_of_names_.find(raw_name);
    if (found != keys_of_names_.end()) return found->second;
    if (keys_of_names_.size() > kMostNames) keys_of_names_.clear();
    return keys_of_names_.emplace(raw_name, input::KeyOfName(Unescaped(raw_name))).first->second;
  }

  Status Unwrap(std::string_view record, int64_t generation, const EventSet& lacking,
                std::string& rows) {
    ARROW_ASSIGN_OR_RAISE(const char op, Parse(record));
    if (op == 0) return Status::OK();
    if (const std::string table = TableOfEvent(source); !stream_.Takes(table)) {
      return InvalidInput("it is of the table ", Quoted(table), ", and this one mirrors ",
                          Quoted(stream_.table_),
                          "; give each a source of its own, or if they are ", "parts of one, give ",
                          Option("merge_tables"));
    }
    ARROW_ASSIGN_OR_RAISE(const std::string position,
                          PositionOf(event_, source, op == 'r', stream_.snapshots_, generation));
    ARROW_RETURN_NOT_OK(before_.Parse(op == 'u' || op == 'd' ? event_["before"] : ""));
    if (op == 'd') return AppendDelete(position, rows);
    ARROW_RETURN_NOT_OK(ParseAfter());
    if (op == 'u') ARROW_RETURN_NOT_OK(CheckKeyCannotHaveChanged());
    // Debezium sends a delete and a create if the primary key changes, but our key may be another.
    const bool changes_key =
        std::ranges::any_of(before_.all(), [&](const JsonMembers::Member& old) {
          return old.value != "null" && stream_.key_.contains(KeyOf(old.name)) &&
                 old.value != after[old.name];
        });
    if (changes_key) ARROW_RETURN_NOT_OK(AppendDelete(position, rows));
    return AppendRow(record, position, op == 'c' || changes_key, lacking, rows);
  }

  JsonMembers source;
  JsonMembers after;
  bool has_new_schema = false;

 private:
  // An update without its old row is known to have kept only the primary key.
  Status CheckKeyCannotHaveChanged() const {
    if (!has_schema_ || !before_.all().empty()) return Status::OK();
    for (const std::string& column : stream_.key_) {
      if (!schema_.optional.contains(column)) continue;
      return InvalidInput("it lacks the old row, and the key column ", column,
                          " may be null in the database, so is not of its primary key; give that ",
                          "as ", Option("key"), " of a new table, or set REPLICA IDENTITY FULL");
    }
    return Status::OK();
  }

  Status AppendMember(std::string_view name, std::string_view value, std::string& out) {
    const Encodings& encodings = has_schema_ ? schema_.encodings : stream_.encodings_;
    const std::string& key = KeyOf(name);
    const auto found = encodings.find(key);
    Encoding encoding = found != encodings.end() ? found->second : Encoding();
    encoding.is_cut = encoding.kind != Encoding::kPlain && !stream_.exact_.contains(key);
    out.append("\"").append(name).append("\":");
    const Status status = AppendDecoded(value, encoding, out);
    out += ',';
    return status.ok() ? status : At(Concat("column ", name), status);
  }

  static void EndRow(const std::string& position, std::string& out) {
    out.append("\"").append(kPositionColumn).append("\":\"").append(position).append("\"}\n");
  }

  // The other columns of `before` may have values that the row never had.
  Status AppendDelete(const std::string& position, std::string& out) {
    out += '{';
    for (const auto& [name, value] : before_.all()) {
      if (stream_.key_.contains(KeyOf(name))) ARROW_RETURN_NOT_OK(AppendMember(name, value, out));
    }
    out.append("\"").append(schema::kIsDeletedColumn).append("\":true,");
    EndRow(position, out);
    return Status::OK();
  }

  Status AppendRow(std::string_view record, const std::string& position, bool has_new_key,
                   const EventSet& lacking, std::string& out) {
    std::string unchanged;
    out += '{';
    for (const auto& [name, value] : after.all()) {
      if (!stream_.placeholder_.Is(value)) {
        ARROW_RETURN_NOT_OK(AppendMember(name, value, out));
      } else {
        unchanged.append(unchanged.empty() ? "" : ",").append(schema::FoldedName(Unescaped(name)));
      }
    }
    if (!unchanged.empty()) {
      const EventNote note{has_new_key ? EventNote::kMoved : EventNote::kUnchanged, Hash64(record),
                           unchanged};
      if (lacking.contains(note.event)) {
        return InvalidInput(
            "it leaves out ", unchanged, " as unchanged, and neither the table nor ",
            "another event has such a value; add the event that has it, or pass ",
            "over this one with ", Option("bad_rows"), " and have Debezium read the row again");
      }
      out.append("\"").append(kNoteColumn).append("\":\"").append(note.Text()).append("\",");
    }
    EndRow(position, out);
    return Status::OK();
  }

  const Debezium& stream_;
  JsonMembers event_;
  JsonMembers before_;
  bool has_schema_ = false;
  std::string schema_text_;
  EventSchema schema_;
  std::map<std::string, std::string, std::less<>> keys_of_names_;
};

Debezium::Debezium(const IngestOptions& options, std::shared_ptr<arrow::Schema> columns,
                   const std::vector<std::string>& key)
    : placeholder_(options.placeholder),
      merges_tables_(options.merge_tables),
      columns_(std::move(columns)) {
  for (const std::string& path : key) key_.insert(input::KeyOfName(schema::RootOfPath(path)));
}

Result<std::unique_ptr<Debezium>> Debezium::Make(const nlohmann::json& learnt,
                                                 const IngestOptions& options,
                                                 const std::shared_ptr<arrow::Schema>& columns,
                                                 const std::vector<std::string>& key) {
  auto stream = std::make_unique<Debezium>(options, columns, key);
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

Status Debezium::StudyEvent(std::string_view record, Reader& reader) {
  const Result<char> op = reader.Parse(record);
  // The reader will say what is wrong.
  has_rows_ |= !op.ok() || (*op != 0 && *op != 'd');
  if (!op.ok() || *op == 0) return Status::OK();
  has_deletes_ |= *op == 'd';
  const std::string table = TableOfEvent(reader.source);
  if (table_.empty()) table_ = table;
  if (!Takes(table)) return Status::OK();
  if (reader.schema() != nullptr && std::exchange(reader.has_new_schema, false))
    ARROW_RETURN_NOT_OK(TakeSchema(*reader.schema()));
  if (*op == 'r') {
    NoteSnapshot(reader.source, snapshots_);
  } else {
    ARROW_RETURN_NOT_OK(StudyPosition(reader.source, *op == 'd'));
  }
  const auto is_open = [](const auto& entry) {
    return entry.second.kind == Encoding::kDecimalOrText;
  };
  if (reader.schema() != nullptr || std::ranges::none_of(encodings_, is_open) ||
      !reader.ParseAfter().ok())
    return Status::OK();
  for (const auto& [name, value] : reader.after.all()) {
    const auto found = encodings_.find(reader.KeyOf(name));
    if (found != encodings_.end() && is_open(*found) && !placeholder_.Is(value))
      found->second.kind = DecimalKindOf(value).value_or(Encoding::kDecimalOrText);
  }
  return Status::OK();
}

Status Debezium::Study(const input::InputFiles& files, const InputOptions& options,
                       Workspace& work) {
  Reader reader(*this);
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
        ARROW_RETURN_NOT_OK(At(file->name(), StudyEvent(*record, reader)));
    }
  }
  return Status::OK();
}

input::TextHooks Debezium::Hooks(int64_t generation, const EventSet& lacking) const {
  input::TextHooks hooks{
      .suggested_types = types_, .is_stream = true, .has_changes = true, .needs_zones = true};
  for (const char* name : {kPositionColumn, kNoteColumn})
    hooks.suggested_types.push_back(arrow::field(name, arrow::utf8()));
  hooks.make_unwrapper = [this, generation, &lacking] {
    return [reader = std::make_shared<Reader>(*this), generation, &lacking](std::string_view record,
                                                                            std::string& rows) {
      return reader->Unwrap(record, generation, lacking, rows);
    };
  };
  return hooks;
}

}  // namespace weir::ingest
