#include "ingest/kafka/message_batch.h"

#include "base/hash.h"
#include "base/text.h"
#include "ingest/batch_write.h"
#include "ingest/cdc/json_events.h"
#include "ingest/kafka/messages/avro_messages.h"
#include "ingest/kafka/messages/avro_values.h"
#include "ingest/kafka/messages/event_study.h"
#include "ingest/kafka/messages/json_messages.h"
#include "input/input_paths.h"
#include "input/types/column_plan.h"

namespace weir::ingest::kafka {
namespace {

using input::Message;

void SuggestTypes(const arrow::FieldVector& more, arrow::FieldVector& types) {
  for (const auto& field : more) {
    if (const auto same = input::FieldLike(types, field->name())) {
      std::ranges::replace(types, same, field->WithType(WiderType(same->type(), field->type())));
    } else {
      types.push_back(field);
    }
  }
}

}  // namespace

// The rows of the JSON messages, and then those of the Avro ones.
class MessageBatch::Rows : public input::RowSource {
 public:
  Rows(MessageBatch& batch, InputOptions options, input::TextHooks hooks, const Debezium* debezium)
      : batch_(batch),
        options_(std::move(options)),
        hooks_(std::move(hooks)),
        rules_{.topic = batch.topic_,
               .topic_hash = static_cast<uint32_t>(Hash64(batch.before_.topic_id)),
               .target = batch.target_,
               .key_format = batch.key_format_,
               .registry = batch.registry_,
               .lone_tombstones = batch.lone_tombstones_,
               .debezium = debezium,
               .pool = batch.context_.pool(),
               .trusts_keys = !batch.after_.has_other_keys} {}

  Result<std::optional<input::InputSplit>> NextSplit() override {
    ARROW_ASSIGN_OR_RAISE(auto split, json_ != nullptr ? json_->NextSplit() : std::nullopt);
    if (split || !avro_) return split;
    if (!avro_blocks_) {
      avro_blocks_ =
          batch_.Blocks([has_tombstones = tombstone_schema_id_ != 0](const Message& each) {
            return each.value ? each.is_avro : has_tombstones;
          });
    }
    ARROW_ASSIGN_OR_RAISE(auto records, avro_blocks_(context_->sizes().chunk));
    if (records == nullptr) return std::nullopt;
    return SplitOfAvroMessages(std::move(records), *avro_);
  }

  bool Declares(const std::string& column) const override {
    return input::FieldLike(declared_, column) != nullptr;
  }

  Result<bool> StartOver() override {
    avro_blocks_ = nullptr;
    if (!HasMisusedKeys()) return json_ != nullptr ? json_->StartOver() : false;
    rules_.trusts_keys = false;
    ARROW_RETURN_NOT_OK(StartJson());
    return true;
  }

  Status Finish() override {
    if (HasMisusedKeys()) return InvalidInput("the keys of the messages are not those of the rows");
    batch_.after_.has_other_keys |= rules_.has_met_other_key;
    return json_ != nullptr ? json_->Finish() : Status::OK();
  }

 private:
  bool HasMisusedKeys() const {
    return rules_.trusts_keys && rules_.has_met_other_key && rules_.has_used_keys;
  }

  Status Prepare(const Context& context, const input::InputExpectation& expectation) override {
    context_ = &context;
    expected_ = expectation;
    ARROW_ASSIGN_OR_RAISE(declared_, input::ParseDeclaredTypes(options_.schema));
    if (rules_.debezium == nullptr) ARROW_RETURN_NOT_OK(SuggestPlainTypes());
    hooks_.has_changes |= !batch_.has_values();
    hooks_.make_unwrapper = [this] { return UnwrapperOfMessages(rules_); };
    options_.format = InputFormat::kJsonLines;
    if (!batch_.schema_ids_.empty()) {
      AvroForms forms(rules_.registry, rules_.debezium != nullptr);
      const auto usable = std::ranges::find_if(batch_.schema_ids_, [&](int32_t id) {
        const Result<const AvroForm*> form = forms.Of(id);
        return form.ok() && (*form)->columns.to_decode != nullptr;
      });
      if (usable != batch_.schema_ids_.end()) tombstone_schema_id_ = *usable;
      avro_.emplace(AvroSetting{rules_, expected_, declared_, hooks_.suggested_types,
                                tombstone_schema_id_, *context.work});
    }
    return StartJson();
  }

  Status SuggestPlainTypes() {
    ARROW_ASSIGN_OR_RAISE(arrow::FieldVector types, batch_.TypesOfValues());
    KeyColumns keys(rules_);
    ARROW_RETURN_NOT_OK(batch_.ForEach([&](const Message& message) -> Result<bool> {
      if (keys.names().empty() || expected_.columns != nullptr) return false;
      ARROW_ASSIGN_OR_RAISE(const auto fields, UnlessBad(keys.TypesIn(message)));
      if (!fields || !message.key) return true;
      for (const auto& field : *fields) {
        if (input::FieldLike(types, field->name()) == nullptr) types.push_back(field);
      }
      return false;
    }));
    if (rules_.target.has_positions) types.push_back(arrow::field(kPositionColumn, arrow::utf8()));
    SuggestTypes(types, hooks_.suggested_types);
    return Status::OK();
  }

  Status StartJson() {
    const bool has_tombstones = tombstone_schema_id_ == 0;
    if (batch_.count_ == 0 || !(batch_.has_json_ || has_tombstones)) return Status::OK();
    const auto file = std::make_shared<input::InputFile>(batch_.topic_, 0, nullptr);
    file->open_messages = [this, has_tombstones] {
      return batch_.Blocks(
          [=](const Message& each) { return each.value ? !each.is_avro : has_tombstones; });
    };
    json_ = input::MakeFileSource(
        [file](const Context&, const input::InputExpectation&) { return input::InputFiles{file}; },
        options_, hooks_);
    return json_->Start(*context_, expected_);
  }

  MessageBatch& batch_;
  InputOptions options_;
  input::TextHooks hooks_;
  MessageRules rules_;
  const Context* context_ = nullptr;
  input::InputExpectation expected_;
  arrow::FieldVector declared_;
  int32_t tombstone_schema_id_ = 0;  // If 0, tombstones are read along with JSON.
  std::shared_ptr<input::RowSource> json_;
  std::optional<AvroSetting> avro_;
  input::MessageBlocks avro_blocks_;
};

MessageBatch::MessageBatch(const Context& context, std::string topic, const TopicPosition& before,
                           const Target& target, const IngestOptions& options, Registry& registry)
    : context_(context.WithWorkspace()),
      topic_(std::move(topic)),
      before_(before),
      after_(before),
      target_(target),
      key_format_(options.kafka.key_format),
      registry_(registry),
      spool_(nullptr, context_.work),
      order_ends_(context.pool()),
      orders_(context.pool()),
      record_ends_(context.pool()),
      records_(context.pool()),
      may_have_changes_(HasChanges(options)),
      lone_tombstones_(*context.budget) {
  for (const auto& each : before.partitions)
    committed_time_ms_ = std::max(committed_time_ms_, each.latest_time_ms);
}

// With a wrong registry every message would be bad, and could be set aside for good.
Status MessageBatch::NoteSchema(int32_t id) {
  if (before_.schema_id != 0 && !registry_.is_given())
    return InvalidInput("topic ", topic_, " has Avro; give ", Option("schema_registry"));
  ARROW_ASSIGN_OR_RAISE(const auto schema, UnlessBad(registry_.SchemaOf(id)));
  if (schema.value_or(nullptr) != nullptr) {
    schema_ids_.insert(id);
    after_.schema_id = id;
  }
  if (schema || before_.schema_id == 0) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto known, UnlessBad(registry_.SchemaOf(before_.schema_id)));
  if (known) return Status::OK();
  return InvalidInput("the registry lacks schema ", before_.schema_id, ", which topic ", topic_,
                      " has had; check ", Option("schema_registry"));
}

void MessageBatch::Pass(const Message& message) {
  TopicPosition::Partition& partition = after_.partitions[message.partition];
  goes_back_in_time_ |= message.time_ms < partition.latest_time_ms;
  partition.latest_time_ms = std::max(partition.latest_time_ms, message.time_ms);
  partition.next = message.offset + 1;
  earliest_time_ms_ = std::min(earliest_time_ms_, message.time_ms);
  ++count_;
}

Status MessageBatch::Add(Message message) {
  message.time_ms = std::clamp<int64_t>(message.time_ms, 0, MessagePosition::kLatestTimeMs);
  // Kafka Connect has spelt tombstones in these ways too.
  if (message.value == "null" || message.value == R"({"schema":null,"payload":null})")
    message.value.reset();
  if (const int32_t id = FramedValueOf(message).schema_id; id != 0) {
    if (!schema_ids_.contains(id)) ARROW_RETURN_NOT_OK(NoteSchema(id));
    message.is_avro = schema_ids_.contains(id);
  }
  if (message.value && !message.is_avro) {
    const std::string_view start = message.value->substr(0, 24);
    has_json_ = true;
    may_have_changes_ = may_have_changes_ || MayBeChange(*message.value);
    may_have_wrappers_ |= start.find("\"schema\"") != std::string_view::npos ||
                          start.find("\"payload\"") != std::string_view::npos;
  }
  if (before_.has_had_no_keys && !message.key.value_or("").empty() && message.key != "null") {
    return InvalidInput(message.PlaceIn(topic_),
                        ": it has a key, and the table has none, since the ",
                        "first messages had none; ingest into a new table with ", Option("key"),
                        ", or to keep every message, into one that you have created without a key");
  }
  if (late_message_.empty() && message.time_ms < committed_time_ms_ &&
      CommittedTimeOf(message.partition) < committed_time_ms_)
    late_message_ = message.PlaceIn(topic_);
  Pass(message);
  const size_t start = records_.size();
  if (start == 0) {
    order_ends_.AppendValue<int32_t>(0);
    record_ends_.AppendValue<int32_t>(0);
  }
  for (const int64_t part : {after_.partitions[message.partition].latest_time_ms, count_})
    orders_.AppendValue(arrow::bit_util::ToBigEndian(part));
  order_ends_.AppendValue(static_cast<int32_t>(orders_.size()));
  message.AppendTo(records_);
  record_ends_.AppendValue(static_cast<int32_t>(records_.size()));
  bytes_ += static_cast<int64_t>(records_.size() - start);
  return std::cmp_less(records_.size(), context_.sizes().run / 2) ? Status::OK() : Flush();
}

Status MessageBatch::Flush() {
  if (records_.size() == 0) return Status::OK();
  const auto rows = static_cast<int64_t>(record_ends_.size() / sizeof(int32_t)) - 1;
  const auto column = [&](ByteBuffer& ends, ByteBuffer& bytes) {
    return arrow::ArrayData::Make(arrow::binary(), rows, {nullptr, ends.Finish(), bytes.Finish()},
                                  0);
  };
  return spool_.InsertWhole({column(order_ends_, orders_), column(record_ends_, records_)}, count_);
}

Status MessageBatch::Seal(const Offsets& ends) {
  for (size_t i = 0; i < ends.size(); ++i) after_.partitions[i].next = ends[i];
  ARROW_RETURN_NOT_OK(Flush());
  return spool_.Seal();
}

input::MessageBlocks MessageBatch::Blocks(Wanted is_wanted) const {
  return [scan = std::shared_ptr(spool_.Scan(0, context_.sizes().chunk)), chunk = Chunk(),
          row = int64_t{0}, left = count_, is_wanted = std::move(is_wanted),
          pool = context_.pool()](size_t bytes) mutable -> Result<std::shared_ptr<arrow::Buffer>> {
    ByteBuffer block(pool);
    for (; left > 0 && block.size() < bytes; --left) {
      if (chunk.empty() || row == RowCount(chunk)) {
        if (block.size() > 0) break;
        ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> next, scan->Next());
        if (!next) break;
        chunk = std::move(*next);
        row = 0;
      }
      const Strings records(*chunk[1]);
      const std::string_view record = records[row++];
      if (!is_wanted(Message::Parse(record))) continue;
      if (block.size() == 0) {
        block.Reserve(std::min(bytes, records.Span(row, RowCount(chunk)).size()) +
                      (2 * record.size()) + input::TextBlock::kPadding);
      }
      block.Append(record);
    }
    if (block.size() == 0) return nullptr;
    block.AppendZeros(input::TextBlock::kPadding);
    return block.Finish();
  };
}

Status MessageBatch::ForEach(const std::function<Result<bool>(const Message&)>& visit) const {
  constexpr size_t kBlockBytes = 128 * kKiB;
  const input::MessageBlocks blocks = Blocks([](const Message&) { return true; });
  while (true) {
    ARROW_RETURN_NOT_OK(context_.executor->CheckWanted());
    ARROW_ASSIGN_OR_RAISE(const auto block, blocks(kBlockBytes));
    if (block == nullptr) return Status::OK();
    Reservation parser_memory(*context_.budget);
    ARROW_RETURN_NOT_OK(parser_memory.Resize(3 * block->size()));
    std::string_view rest(*block);
    for (rest.remove_suffix(input::TextBlock::kPadding); !rest.empty();) {
      const auto message = Message::Parse(Message::TakeRecord(rest));
      const Result<bool> goes_on = visit(message);
      if (!goes_on.ok()) return At(message.PlaceIn(topic_), goes_on.status());
      if (!*goes_on) return Status::OK();
    }
  }
}

Result<std::optional<Sample>> MessageBatch::TakeSample(bool needs_key) {
  std::optional<Sample> first;
  KeyReader keys(key_format_, registry_, context_.pool());
  Status of_first_key;
  ARROW_RETURN_NOT_OK(ForEach([&](const Message& message) -> Result<bool> {
    if (!message.value || (first && !message.key)) return true;
    ARROW_ASSIGN_OR_RAISE(std::optional<Sample> sample, SampleOfValue(message, registry_));
    if (!sample) return true;
    if (message.key) {
      const Result<const std::vector<KeyPart>*> parts = keys.Read(*message.key);
      ARROW_RETURN_NOT_OK(UnlessBad(parts));
      of_first_key &= At(message.PlaceIn(topic_), parts.status());
      if (parts.ok() && !std::ranges::all_of(**parts, &KeyPart::is_null)) sample->key = **parts;
    }
    const bool has_key = !sample->key.empty();
    if (!first || has_key) first = std::move(sample);
    return needs_key && !has_key;
  }));
  if (needs_key && first && first->key.empty()) ARROW_RETURN_NOT_OK(of_first_key);
  return first;
}

Status MessageBatch::CheckHasNoChanges(
    const std::function<bool(const std::string&)>& expected) const {
  std::set<int32_t> unseen = schema_ids_;
  return ForEach([&](const Message& message) -> Result<bool> {
    if (!may_have_changes_ && unseen.empty()) return false;
    if (message.is_avro ? unseen.erase(FramedValueOf(message).schema_id) == 0
                        : !MayBeChange(message.value.value_or("")))
      return true;
    ARROW_ASSIGN_OR_RAISE(const std::optional<Sample> sample, SampleOfValue(message, registry_));
    if (!sample) return true;
    if (sample->are_events && !expected("op")) {
      return InvalidInput(
          "it is an event of Debezium's, and the messages before it were rows; ingest ",
          "into a new table with ", Option("envelope", "debezium"),
          ", or to store it as it is, give ", Option("schema", "op string"));
    }
    for (const std::string flag : {"__deleted", "__op"}) {
      if (std::ranges::count(sample->columns, flag) == 0 || expected(flag)) continue;
      return InvalidInput("it is a flattened event of Debezium's; to apply its deletes, give ",
                          Option("op_column", flag), ", or to store that column, ",
                          Option("schema", flag + " string"));
    }
    return true;
  });
}

// With a column more in its primary key, the source has rows that the table would take for one.
Status MessageBatch::CheckKeyOfEvent(const Message& event, KeyReader& keys) const {
  if (!target_.has_key_of_messages || !event.key) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto parts, UnlessBad(keys.Read(*event.key)));
  if (!parts || (*parts)->size() <= target_.key.size()) return Status::OK();
  return InvalidInput("its key has more columns than ", Join(target_.key, " and "),
                      "; ingest into a new table from a new snapshot, or if those still tell the ",
                      "rows apart, give ", Option("key", Join(target_.key, ",")));
}

Status MessageBatch::KeepOneFormat() {
  if (!has_json_ || schema_ids_.empty()) return Status::OK();
  std::optional<bool> is_avro;
  after_.partitions = before_.partitions;
  const int64_t all = count_;
  ARROW_RETURN_NOT_OK(ForEach([&](const Message& message) {
    if (message.value && !is_avro) is_avro = message.is_avro;
    if (message.value && is_avro != message.is_avro) return false;
    Pass(message);
    return true;
  }));
  count_ -= all;
  has_json_ = is_avro == false;
  if (has_json_) schema_ids_.clear();
  return Status::OK();
}

int64_t MessageBatch::CommittedTimeOf(int32_t partition) const {
  return before_.partitions[partition].latest_time_ms;
}

Result<arrow::FieldVector> MessageBatch::TypesOfValues() const {
  arrow::FieldVector types;
  AvroForms forms(registry_, /*are_events=*/false);
  for (const int32_t id : schema_ids_) {
    ARROW_ASSIGN_OR_RAISE(const auto form, UnlessBad(forms.Of(id)));
    if (form) SuggestTypes((*form)->columns.schema.fields, types);
  }
  if (!may_have_wrappers_) return types;
  ConnectJson value;
  arrow::FieldVector last;
  ARROW_RETURN_NOT_OK(ForEach([&](const Message& message) {
    const std::string_view json = Trim(message.value.value_or(""));
    if (json.starts_with('{') && value.Parse(json).ok() && value.text().starts_with('{') &&
        value.schema() != nullptr && value.schema()->fields != last)
      SuggestTypes(last = value.schema()->fields, types);
    return true;
  }));
  return types;
}

Status MessageBatch::Study(Debezium& debezium) {
  EventStudy study(debezium, registry_);
  KeyReader keys(key_format_, registry_, context_.pool());
  std::string last_of_any;
  for (const auto& each : before_.partitions) last_of_any = std::max(last_of_any, each.last_change);
  ARROW_RETURN_NOT_OK(ForEach([&](const Message& message) -> Result<bool> {
    TopicPosition::Partition& partition = after_.partitions[message.partition];
    if (message.value) {
      ARROW_ASSIGN_OR_RAISE(const EventStudy::Change change, study.Study(message));
      if (change.position.empty()) return true;
      ARROW_RETURN_NOT_OK(CheckKeyOfEvent(message, keys));
      lone_tombstones_.NoteEvent(message);
      if (change.position > partition.last_change) partition.last_change = change.position;
      if (change.position > last_of_any) last_of_any = change.position;
      partition.expected_tombstone = change.op == 'd' ? message.offset + 1 : -1;
      return true;
    }
    const bool is_lone = message.key && message.offset != partition.expected_tombstone;
    if (is_lone && last_of_any.empty() && target_.has_rows) {
      return InvalidInput(
          "it is a tombstone without its delete, and no event says where it stands ",
          "among the rows that the table has; ingest the topic into a new table");
    }
    ARROW_RETURN_NOT_OK(lone_tombstones_.Note(
        message,
        is_lone && !last_of_any.empty() ? WithRank(last_of_any, PositionRank::kTombstone) : ""));
    return true;
  }));
  has_event_rows_ = debezium.has_rows();
  return Status::OK();
}

std::shared_ptr<input::RowSource> MessageBatch::Open(const InputOptions& options,
                                                     input::TextHooks hooks,
                                                     const Debezium* debezium) {
  return std::make_shared<Rows>(*this, options, std::move(hooks), debezium);
}

}  // namespace weir::ingest::kafka
