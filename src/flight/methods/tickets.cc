#include "base/text.h"
#include "flight/methods/fields.h"
#include "flight/methods/methods.h"

namespace weir::flight {
namespace {

constexpr api::Commands kReading = api::CommandsOf(api::Command::kRead);
constexpr int64_t kMostEndpoints = 1024;
// Of what a ticket has beside the fields that a user may write.
constexpr int64_t kPinVersion = 1;

}  // namespace

bool IsFlightSql(std::string_view bytes) {
  return bytes.size() > 2 && bytes[0] == '\n' &&
         bytes.substr(2).starts_with("type.googleapis.com/");
}

Result<Wanted> Wanted::Parse(const std::string& text) {
  if (!Trim(text).starts_with('{')) return Wanted{.table = text};
  ARROW_ASSIGN_OR_RAISE(Fields fields, Fields::Parse(text));
  Wanted wanted;
  if (fields.Has("sql")) {
    wanted.sql = fields.Text("sql");
    ARROW_RETURN_NOT_OK(fields.CheckAllUsed());
    return wanted;
  }
  wanted.table = fields.RequiredText("table");
  api::Request request;
  fields.TakeOptions(kReading, request);
  wanted.part.options = request.read;
  wanted.part.changes = fields.Flag("changes").value_or(false);
  wanted.endpoints = fields.Number("endpoints", kMostEndpoints);
  if (fields.Has("pin")) {
    wanted.part.is_pinned = fields.Number("pin", kPinVersion) == kPinVersion;
    wanted.part.first_group = Base64Decode(fields.Text("first")).value_or("");
    wanted.part.end_group = Base64Decode(fields.Text("end")).value_or("");
  }
  ARROW_RETURN_NOT_OK(fields.CheckAllUsed());
  return wanted;
}

Result<Wanted> Wanted::Of(const wire::FlightDescriptor& descriptor) {
  if (descriptor.type == wire::FlightDescriptor::PATH)
    return Wanted{.table = Join(descriptor.path, "/")};
  return Parse(descriptor.cmd);
}

std::string Wanted::ToTicket() const {
  api::Report ticket;
  const auto add = [&]<typename Value>(const char* name, const Value& value) {
    if (value != Value()) ticket[name] = value;
  };
  add("sql", sql);
  add("table", table);
  api::Request request{.read = part.options};
  for (const api::Field& field : api::FieldsOf(request)) {
    if (field.IsFor(kReading, api::kFlight)) add(field.name.c_str(), field.load());
  }
  add("changes", part.changes);
  add("pin", part.is_pinned ? kPinVersion : 0);
  add("first", Base64Encode(part.first_group));
  add("end", Base64Encode(part.end_group));
  return ticket.dump();
}

}  // namespace weir::flight
