#include "mirror/postgres/pgoutput.h"

#include <algorithm>

namespace weir::mirror {
namespace {

void ParseTuple(WireReader& message, std::vector<LoggedValue>& values) {
  values.resize(message.Number<uint16_t>());
  for (LoggedValue& value : values) {
    value = {static_cast<LoggedValue::Kind>(message.Letter())};
    if (value.kind == LoggedValue::kText) value.text = message.Bytes(message.Number<uint32_t>());
  }
}

}  // namespace

RelationMessage RelationMessage::Parse(std::string_view message) {
  WireReader reader(message.substr(1));
  RelationMessage relation{reader.Number<Oid>()};
  reader.Name();
  reader.Name();
  reader.Letter();
  relation.columns.resize(reader.Number<uint16_t>());
  for (Column& column : relation.columns) {
    column.is_identity = (reader.Letter() & 1) != 0;
    column.name = reader.Name();
    column.type = reader.Number<Oid>();
    column.modifier = reader.Number<int32_t>();
  }
  return relation;
}

void RowMessage::Parse(std::string_view message) {
  WireReader reader(message);
  kind = reader.Letter();
  reader.Number<Oid>();
  before.clear();
  after.clear();
  while (!reader.rest().empty()) ParseTuple(reader, reader.Letter() == 'N' ? after : before);
  for (size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
    if (after[i].kind == LoggedValue::kUnchanged && before[i].kind == LoggedValue::kText)
      after[i] = before[i];
  }
}

bool RowMessage::has_unchanged() const {
  return std::ranges::count(after, LoggedValue::kUnchanged, &LoggedValue::kind) > 0;
}

}  // namespace weir::mirror
