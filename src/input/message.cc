#include "input/message.h"

#include "base/bytes.h"

namespace weir::input {
namespace {

struct MessageHeader {
  int64_t offset;
  int64_t time_ms;
  int32_t partition;
  int32_t key_bytes;  // Either is -1 for null.
  int32_t value_bytes;
  int32_t is_avro;

  size_t value_start() const { return sizeof(MessageHeader) + std::max(key_bytes, 0); }
};

int32_t SizeOrNull(const std::optional<std::string_view>& bytes) {
  return bytes ? static_cast<int32_t>(bytes->size()) : -1;
}

}  // namespace

Message Message::Parse(std::string_view record) {
  const auto header = LoadAt<MessageHeader>(record.data());
  Message message{.partition = header.partition,
                  .offset = header.offset,
                  .time_ms = header.time_ms,
                  .is_avro = header.is_avro != 0};
  if (header.key_bytes >= 0) message.key = record.substr(sizeof header, header.key_bytes);
  if (header.value_bytes >= 0)
    message.value = record.substr(header.value_start(), header.value_bytes);
  return message;
}

std::string_view Message::TakeRecord(std::string_view& records) {
  const auto header = LoadAt<MessageHeader>(records.data());
  const std::string_view record =
      records.substr(0, header.value_start() + std::max(header.value_bytes, 0));
  records.remove_prefix(record.size());
  return record;
}

void Message::AppendTo(ByteBuffer& records) const {
  records.AppendValue(MessageHeader{offset, time_ms, partition, SizeOrNull(key), SizeOrNull(value),
                                    is_avro ? 1 : 0});
  records.Append(key.value_or(""));
  records.Append(value.value_or(""));
}

std::string Message::PlaceIn(std::string_view topic) const {
  return Concat("topic ", topic, ", partition ", partition, ", offset ", offset);
}

}  // namespace weir::input
