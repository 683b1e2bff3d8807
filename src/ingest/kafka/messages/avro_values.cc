#include "ingest/kafka/messages/avro_values.h"

#include "ingest/cdc/debezium.h"

namespace weir::ingest::kafka {
namespace {

// Null unless the record has a field of that name, which is a record or null.
const avro::Schema* RecordIn(const avro::Schema& record, const char* name) {
  const auto found = std::ranges::find(record.names, name);
  if (found == record.names.end()) return nullptr;
  const avro::Schema* type = avro::AsOptional(*record.children[found - record.names.begin()])
                                 .ValueOr(avro::Optional())
                                 .type;
  return type != nullptr && type->kind == avro::Kind::kRecord ? type : nullptr;
}

Result<AvroForm> MakeForm(const avro::SchemaPtr& record, bool is_event) {
  if (record == nullptr || record->kind != avro::Kind::kRecord || record->names.empty())
    return InvalidInput("it is not a record with fields");
  AvroForm form{record};
  const avro::Schema* row = is_event ? RecordIn(*record, "after") : record.get();
  if (row != nullptr) {
    ARROW_ASSIGN_OR_RAISE(form.columns, AvroColumns::Of(*row));
  }
  if (!is_event) return form;
  if (const avro::Schema* old = RecordIn(*record, "before"); old != nullptr && old != row)
    return InvalidInput("before and after have different types");
  ARROW_ASSIGN_OR_RAISE(form.event, avro::Compile(*record));
  return form;
}

}  // namespace

Result<const AvroForm*> AvroForms::Of(int32_t schema_id) {
  auto found = known_.find(schema_id);
  if (found == known_.end()) {
    ARROW_ASSIGN_OR_RAISE(const avro::SchemaPtr record, registry_.SchemaOf(schema_id));
    found = known_.emplace(schema_id, MakeForm(record, are_events_)).first;
  }
  if (found->second.ok()) return &*found->second;
  return InvalidInput("its schema ", schema_id,
                      " does not suit a table: ", found->second.status().message());
}

// What is neither a number nor a text is "{", which stands for any value that is there.
std::string_view AvroEvent::ReadScalar(const avro::Step& step, avro::Reader& in) {
  if (avro::ReadIsNull(step, in)) return "null";
  if (step.kind == avro::Kind::kBytes) return in.Bytes();
  if (step.kind != avro::Kind::kInt && step.kind != avro::Kind::kLong) {
    avro::SkipBare(step, in);
    return "{";
  }
  auto& digits = digits_[numbers_++];
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), in.Long()).ptr};
}

void AvroEvent::ReadSource(const avro::Schema& schema, const avro::Step& step, avro::Reader& in) {
  for (size_t i = 0; i < step.children.size(); ++i)
    of_source_.push_back({schema.names[i], ReadScalar(step.children[i], in)});
}

Result<char> AvroEvent::Parse(const AvroForm& form, std::string_view data) {
  const avro::Schema* source_schema = RecordIn(*form.record, "source");
  digits_.resize(form.record->names.size() +
                 (source_schema != nullptr ? source_schema->names.size() : 0));
  numbers_ = 0;
  of_event_.clear();
  of_source_.clear();
  before = after = std::nullopt;
  avro::Reader in(data);
  for (size_t i = 0; i < form.event.children.size(); ++i) {
    const std::string& name = form.record->names[i];
    const avro::Step& step = form.event.children[i];
    const bool is_record = step.kind == avro::Kind::kRecord;
    of_event_.push_back({name, is_record ? "{" : ReadScalar(step, in)});
    if (!is_record || avro::ReadIsNull(step, in)) continue;
    const size_t start = data.size() - in.remaining();
    if (name == "source" && source_schema != nullptr && of_source_.empty() &&
        source_schema->names.size() == step.children.size()) {
      ReadSource(*source_schema, step, in);
    } else {
      avro::SkipBare(step, in);
    }
    const std::string_view bytes = data.substr(start, data.size() - in.remaining() - start);
    if (name == "before") before = bytes;
    if (name == "after") after = bytes;
  }
  if (in.failed() || in.remaining() > 0) return InvalidInput("its value does not match its schema");
  members.Assign(of_event_);
  source.Assign(of_source_);
  ARROW_ASSIGN_OR_RAISE(const char op, OpOfEvent(members));
  if (op == 0 || ((op == 'd' ? before : after) && form.columns.to_decode != nullptr)) return op;
  return EventLacksRow(op);
}

}  // namespace weir::ingest::kafka
