#include "api/fields.h"
#include "base/text.h"

std::string weir::base::WordForCxx(const Remedy& remedy) {
  const auto& [kind, name, value] = remedy;
  if (kind == Remedy::Kind::kCall) return std::string(api::CommandNamed(name).cxx);
  if (kind == Remedy::Kind::kTable) return Concat("an entry ", Quoted(name), " in `tables`");
  std::string words = "TableOptions::settings";
  if (kind == Remedy::Kind::kOption) {
    words = api::FieldNamed(name).cxx_name();
  } else if (!name.empty()) {
    words += Concat("[\"", name, "\"]");
  }
  return value.empty() ? words : Concat(words, " as ", Quoted(value));
}

std::string weir::api::WordForCommandLine(const Remedy& remedy) {
  const auto& [kind, name, value] = remedy;
  if (kind == Remedy::Kind::kCall) return Concat("`weir ", CommandNamed(name).words, "`");
  if (kind == Remedy::Kind::kTable) return Concat("--table ", name, "=PATH");
  if (kind == Remedy::Kind::kSetting)
    return name.empty() ? "--set" : Concat("--set ", name, "=", value);
  const Field& field = FieldNamed(name);
  if (value.empty()) return field.flag();
  if (field.kind == Field::Kind::kWord || field.kind == Field::Kind::kNumber)
    return Concat(field.flag(), " ", value);
  return Concat(field.flag(), " '", Join(Split(value, '\''), R"('\'')"), "'");  // As for a shell.
}
