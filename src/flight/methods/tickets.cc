#include "flight/methods/tickets.h"

#include "base/text.h"
#include "flight/methods/fields.h"

namespace weir::flight {
namespace {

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
  wanted.part.options = {.columns = fields.List("columns"),
                         .meta_columns = fields.Flag("meta").value_or(false),
                         .limit = fields.Number("limit"),
                         .where = fields.Text("where"),
                         .read_optimized = fields.Flag("read_optimized").value_or(false),
                         .as_of = fields.Text("as_of"),
                         .since = fields.Text("since"),
                         .until = fields.Text("until")};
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
  const ReadOptions& options = part.options;
  add("sql", sql);
  add("table", table);
  add("columns", options.columns);
  add("meta", options.meta_columns);
  if (options.limit) ticket["limit"] = *options.limit;
  add("where", options.where);
  add("read_optimized", options.read_optimized);
  add("as_of", options.as_of);
  add("since", options.since);
  add("until", options.until);
  add("changes", part.changes);
  add("pin", part.is_pinned ? kPinVersion : 0);
  add("first", Base64Encode(part.first_group));
  add("end", Base64Encode(part.end_group));
  return ticket.dump();
}

}  // namespace weir::flight
