#include "python/arguments.h"

#include "base/text.h"

namespace weir::python {
namespace {

api::Report JsonOf(nb::handle value, const std::string& name, bool is_inner = false) {
  if (value.is_none()) return nullptr;
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::bytes>(value)) return TextOf(nb::borrow<nb::bytes>(value));
  if (nb::isinstance<nb::str>(value))  // A path that is not UTF-8 has surrogates.
    return TextOf(nb::cast<nb::bytes>(value.attr("encode")("utf-8", "surrogateescape")));
  if (int64_t number = 0; nb::try_cast(value, number)) return number;
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (is_inner || !nb::isinstance<nb::iterable>(value))
    throw nb::type_error(Concat(name, " cannot be ", nb::repr(value).c_str()).c_str());
  const bool is_map = nb::isinstance<nb::dict>(value);
  api::Report all = is_map ? api::Report::object() : api::Report::array();
  for (const nb::handle each : value) {
    if (is_map) {
      all[nb::cast<std::string>(each)] = JsonOf(value[each], name, /*is_inner=*/true);
    } else {
      all.push_back(JsonOf(each, name, /*is_inner=*/true));
    }
  }
  return all;
}

api::Request TakeFields(const nb::dict& given,
                        const std::function<bool(const api::Field&)>& takes) {
  api::Request request;
  request.options.sync = Sync;
  for (const api::Field& field : api::FieldsOf(request)) {
    if (!takes(field) || !given.contains(field.name.c_str())) continue;
    const Status status = field.Take(JsonOf(given[field.name.c_str()], field.name), field.name);
    if (status.IsTypeError()) throw nb::type_error(status.message().c_str());
    Raise(status);
  }
  return request;
}

bool IsOfTable(const api::Field& field) { return field.cxx == "TableOptions"; }
bool IsOfMemory(const api::Field& field) { return field.cxx == "MemoryOptions"; }

}  // namespace

api::Request RequestOf(const nb::dict& given, api::Commands commands) {
  return TakeFields(given, [&](const api::Field& field) {
    return field.IsFor(commands, api::kPython) && !IsOfTable(field) && !IsOfMemory(field);
  });
}

MemoryOptions MemoryOptionsOf(const nb::dict& given) {
  return TakeFields(given, IsOfMemory).memory;
}

std::string WordForPython(const Remedy& remedy) {
  const auto& [kind, name, value] = remedy;
  const auto literal = [](std::string_view text) { return api::JsonLine(text); };
  if (kind == Remedy::Kind::kCall) return Concat(api::CommandNamed(name).python, "()");
  if (kind == Remedy::Kind::kTable) return Concat("tables={", literal(name), ": ...}");
  if (kind == Remedy::Kind::kSetting)
    return name.empty() ? "options="
                        : Concat("options={", literal(name), ": ", literal(value), "}");
  const api::Field& field = api::FieldNamed(name);
  if (IsOfMemory(field)) return Concat("weir.configure(", name, "=)");
  if (field.kind == api::Field::Kind::kSwitch) return Concat(name, "=True");
  const bool is_bare =
      value.empty() || field.kind == api::Field::Kind::kNumber || ParseNumber<int>(value);
  return Concat(name, "=", is_bare ? std::string(value) : literal(value));
}

std::string TextOf(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

Place::Place(const nb::dict& given, const Caller& caller)
    : path(TextOf(nb::cast<nb::bytes>(given["path"]))),
      options(TakeFields(given, IsOfTable).options) {
  options.cancelled = caller.cancelled();
}

distributed::ReadPart ReadPartOf(const nb::dict& given) {
  return {.options = RequestOf(given, api::CommandsOf(api::Command::kRead)).read,
          .changes = Taken<bool>(given, "changes"),
          .is_pinned = Taken<bool>(given, "is_pinned"),
          .first_group = Base64Decode(Taken<std::string>(given, "first_group")).value_or(""),
          .end_group = Base64Decode(Taken<std::string>(given, "end_group")).value_or("")};
}

// Only what pinning and splitting change.
api::Report ReadPartToJson(const distributed::ReadPart& part) {
  return {{"as_of", api::OrNull(part.options.as_of)},
          {"until", api::OrNull(part.options.until)},
          {"is_pinned", part.is_pinned},
          {"first_group", Base64Encode(part.first_group)},
          {"end_group", Base64Encode(part.end_group)}};
}

}  // namespace weir::python
