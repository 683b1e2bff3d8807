#include "api/fields.h"
#include "base/text.h"

namespace {

std::string EnumeratorOf(std::string_view word) {
  if (word == "dmy" || word == "mdy") return word == "dmy" ? "kDayFirst" : "kMonthFirst";
  return weir::Concat(word[0] >= 'a' ? "k" : "", static_cast<char>(std::toupper(word[0])),
                      word.substr(1));
}

}  // namespace

std::string weir::base::WordForCxx(const Remedy& remedy) {
  const auto& [kind, name, value] = remedy;
  if (kind == Remedy::Kind::kCall) return std::string(api::CommandNamed(name).cxx);
  if (kind == Remedy::Kind::kTable) return Concat("an entry ", Quoted(name), " in `tables`");
  std::string words = "TableOptions::settings";
  if (kind == Remedy::Kind::kOption) {
    words = api::FieldNamed(name).cxx_name();
    if (api::FieldNamed(name).kind == api::Field::Kind::kWord && !value.empty() &&
        !words.ends_with(']'))
      return Concat(words, " as ", EnumeratorOf(value));
  } else if (!name.empty()) {
    words += Concat("[\"", name, "\"]");
  }
  return value.empty() ? words : Concat(words, " as ", Quoted(value));
}

std::string weir::api::WordForCommandLine(const Remedy& remedy) {
  const auto& [kind, name, value] = remedy;
  if (kind == Remedy::Kind::kCall && name == "statement") return "`weir query`";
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
