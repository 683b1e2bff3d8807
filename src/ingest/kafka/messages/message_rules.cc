#include "ingest/kafka/messages/message_rules.h"

#include "base/hash.h"
#include "base/text.h"
#include "input/types/shape_guess.h"

namespace weir::ingest::kafka {

namespace {

uint64_t HashOfKeyInPartition(const input::Message& message) {
  return Hash64(message.key.value_or(""), message.partition);
}

}  // namespace

Status LoneTombstones::Note(const input::Message& tombstone, std::string position) {
  constexpr int64_t kBytesOfEntry = 176;
  constexpr int64_t kBytesOfKey = 48;
  if (!position.empty()) last_offsets_[HashOfKeyInPartition(tombstone)] = tombstone.offset;
  if (position != PositionOf(tombstone))
    positions_[{tombstone.partition, tombstone.offset}] = std::move(position);
  return At("the list of tombstones", memory_.Resize((std::ssize(positions_) * kBytesOfEntry) +
                                                     (std::ssize(last_offsets_) * kBytesOfKey)));
}

void LoneTombstones::NoteEvent(const input::Message& event) {
  if (last_offsets_.empty()) return;
  const auto lone = last_offsets_.find(HashOfKeyInPartition(event));
  if (lone != last_offsets_.end()) lone->second = event.offset;
}

std::string LoneTombstones::PositionOf(const input::Message& tombstone) const {
  const auto next = positions_.upper_bound({tombstone.partition, tombstone.offset});
  if (next == positions_.begin()) return "";
  const auto& [place, position] = *std::prev(next);
  return place.first == tombstone.partition ? position : "";
}

bool LoneTombstones::IsOvertaken(const input::Message& tombstone) const {
  if (tombstone.value || last_offsets_.empty()) return false;
  const auto last = last_offsets_.find(HashOfKeyInPartition(tombstone));
  return last != last_offsets_.end() && last->second > tombstone.offset;
}

std::string MessageRules::PositionOf(const input::Message& message) const {
  if (debezium != nullptr)
    return lone_tombstones.IsOvertaken(message) ? "" : lone_tombstones.PositionOf(message);
  if (!target.has_positions) return "";
  return MessagePosition{message.time_ms, message.partition, topic_hash, message.offset}.Text();
}

KeyColumns::KeyColumns(MessageRules& rules)
    : rules_(rules),
      reader_(rules.key_format, rules.registry, rules.pool),
      names_(rules.target.key) {
  // No message's key stands for a field of a struct.
  if (std::ranges::any_of(names_,
                          [](const auto& name) { return name.find('.') != std::string::npos; }))
    names_.clear();
  std::ranges::transform(names_, std::back_inserter(folded_), input::KeyOfName);
}

int KeyColumns::IndexOf(const std::string& column) const {
  const auto found = std::ranges::find(folded_, column);
  return found == folded_.end() ? -1 : static_cast<int>(found - folded_.begin());
}

Status KeyColumns::Match(const input::Message& message) {
  parts_.assign(names_.size(), nullptr);
  if (!message.key || names_.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const std::vector<KeyPart>* all, reader_.Read(*message.key));
  const bool is_one_value = all->size() == 1 && all->front().name.empty();
  if (const auto own = std::ranges::find(names_, kMessageKeyColumn);
      own != names_.end() && std::ranges::count(*all, kMessageKeyColumn, &KeyPart::name) == 0) {
    if (!is_one_value && !Trim(*message.key).starts_with('{'))
      return InvalidInput("its key is a record, and the table's ", kMessageKeyColumn,
                          " is one value");
    whole_ = is_one_value ? all->front() : KeyPart{.text = std::string(*message.key)};
    if (whole_.type == nullptr)
      whole_ = {.text = whole_.text, .type = arrow::utf8(), .is_null = whole_.is_null};
    if (!whole_.is_null) parts_[own - names_.begin()] = &whole_;
    return Status::OK();
  }
  // An event's row does not show whether a key without a name is that of the table.
  const bool takes_one_value = is_one_value && names_.size() == 1 && rules_.debezium == nullptr;
  for (const KeyPart& part : *all) {
    const int index = takes_one_value ? 0 : IndexOf(key_of_(part.name));
    if (index >= 0 && !part.is_null) parts_[index] = &part;
    if (index >= 0 || !rules_.target.has_key_of_messages) continue;
    return InvalidInput("its key is not made of ", Join(names_, " and "),
                        ", as those before it were; to go by those columns all the same, give ",
                        Option("key", Join(names_, ",")));
  }
  return Status::OK();
}

Result<arrow::FieldVector> KeyColumns::TypesIn(const input::Message& message) {
  ARROW_RETURN_NOT_OK(Match(message));
  arrow::FieldVector types;
  for (size_t i = 0; i < names_.size(); ++i) {
    // A key without a name may turn out not to be that of the rows.
    const KeyPart* part = parts_[i];
    if (part != nullptr && part->type != nullptr && (part == &whole_ || !part->name.empty()))
      types.push_back(arrow::field(names_[i], part->type));
  }
  return types;
}

Result<const KeyColumns::Parts*> KeyColumns::OfTombstone(const input::Message& message) {
  const Target& target = rules_.target;
  const auto refusal = [](const auto&... why) {
    return InvalidInput("it is a tombstone, and ", why..., "; pass over such messages with ",
                        Option("bad_rows"));
  };
  if (target.key.empty()) return refusal("the table has no key");
  if (!target.finds_rows_by_key)
    return refusal("the table's key is not global, so it does not say which partition it means");
  ARROW_RETURN_NOT_OK(Match(message));
  if (!rules_.trusts_keys || parts_.empty() || std::ranges::count(parts_, nullptr) > 0)
    return refusal("its key does not say which ", Join(target.key, " and "), " it deletes");
  rules_.has_used_keys = true;
  return &parts_;
}

Result<const KeyColumns::Parts*> KeyColumns::ForRow(
    const input::Message& message, const std::vector<std::optional<std::string>>& own) {
  parts_.assign(names_.size(), nullptr);
  const bool is_whole = std::ranges::count(own, std::optional<std::string>()) == 0;
  if (!rules_.trusts_keys) return &parts_;
  if (const Status status = Match(message); !status.ok()) {
    const bool is_needed = !is_whole || rules_.target.has_key_of_messages;
    if (is_needed || !Is(ErrorKind::kInvalidInput, status)) return status;
    parts_.assign(names_.size(), nullptr);
  }
  for (size_t i = 0; i < names_.size(); ++i) {
    const KeyPart* part = parts_[i];
    const std::optional<std::string>& text = own[i];
    if (!text && part == nullptr && !message.key)
      return InvalidInput("it has no key, and its value has no ", names_[i]);
    if (!text && part != nullptr && !rules_.has_used_keys) rules_.has_used_keys = true;
    if (!text || part == nullptr) continue;
    parts_[i] = nullptr;
    if (part->text == *text) continue;
    if (rules_.target.has_key_of_messages) {
      return InvalidInput("its ", names_[i], " is ", Quoted(part->text), " in the key and ",
                          Quoted(*text), " in the value; to go by the value, give ",
                          Option("key", Join(names_, ",")));
    }
    rules_.has_met_other_key = true;
  }
  return &parts_;
}

}  // namespace weir::ingest::kafka
