// Writes the reference pages and Python's classes from the tables of options and results. With
// --check it only compares them.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "api/fields.h"
#include "config/setting.h"

namespace weir::api {
namespace {

void PrintSection(std::ostream& out, std::string_view title, std::string_view lead,
                  const std::vector<Setting>& settings) {
  out << "\n## " << title << "\n\n" << lead << (lead.empty() ? "" : "\n\n");
  out << "| Key | Takes | Default | Meaning |\n|---|---|---|---|\n";
  for (const Setting& setting : settings) {
    if (setting.meaning.empty()) throw std::logic_error(Concat(setting.keys[0], " has no meaning"));
    const bool shows_default = setting.usual.empty() && setting.show;
    out << "| `" << Join({setting.keys.begin(), setting.keys.end()}, "`, `") << "` | "
        << setting.expected << " | " << (shows_default ? setting.show({}) : setting.usual) << " | "
        << setting.meaning << " |\n";
  }
}

void PrintSettings(std::ostream& out) {
  PrintSection(out, "Rows", "", RowSettings());
  PrintSection(out, "Files", "", TuningSettings());
  PrintSection(out, "Services",
               "[Services](services.md) explains compaction, cleaning, archival and clustering.",
               ServiceSettings());
  PrintSection(out, "Rival writers",
               "[Transactions](transactions.md) explains conflicts, the lock and heartbeats.",
               ConcurrencySettings());
  PrintSection(out, "For a table that Spark owns",
               "[Sharing](sharing.md) explains when Weir needs these options. The table remembers "
               "each one that you\ngive. It also remembers the buckets, the types of partition "
               "columns and the merge mode that you give,\nif Hudi does not record those.",
               ConventionSettings());
  PrintSection(out, "Hive sync",
               "[Syncing to Hive](hive.md) explains what a sync does, and [Syncing to "
               "Glue](glue.md) what differs there.",
               SyncSettings());
  PrintSection(out, "For a new table",
               "These options cannot be changed once the table exists. If you give one for an "
               "existing table, it\nmust agree with the table.",
               ShapeSettings());
}

const std::vector<Field>& AllFields() {
  static Request unused;
  static const std::vector<Field> fields = FieldsOf(unused);
  return fields;
}

std::string InCell(std::string_view text) { return Join(Split(text, '|'), "\\|"); }

std::string CommandsTaking(const Field& field) {
  std::vector<std::string> words;
  for (const CommandNames& names : AllCommands()) {
    if ((field.commands & CommandsOf(names.command)) != 0) words.emplace_back(names.words);
  }
  return words.size() == AllCommands().size() ? "all" : Join(words, ", ");
}

std::string FrontEndsTaking(const Field& field) {
  std::vector<std::string> names;
  for (const auto& [front_end, name] :
       {std::pair(kCommandLine, "flag"), {kPython, "Python"}, {kFlight, "Flight"}}) {
    if ((field.front_ends & front_end) != 0) names.emplace_back(name);
  }
  return Join(names, ", ");
}

void PrintFields(std::ostream& out) {
  out << "\n## Options\n\n| Name | Takes | Commands | Taken by | C++ | Meaning "
         "|\n|---|---|---|---|---|---|\n";
  for (const Field& field : AllFields()) {
    out << "| `" << field.name << "` | "
        << (field.kind == Field::Kind::kSwitch ? "true or false"
            : field.kind == Field::Kind::kMap  ? "a mapping"
                                               : InCell(field.value_name))
        << " | " << CommandsTaking(field) << " | " << FrontEndsTaking(field) << " | "
        << (field.cxx.empty() ? "an argument" : Concat("`", field.cxx_name(), "`")) << " | "
        << field.help << " |\n";
  }
  for (const ResultType& type : DescribeResults()) {
    out << "\n## " << type.name << "\n\n"
        << type.meaning << "\n\n| Field | Type | Meaning |\n|---|---|---|\n";
    for (const ResultType::Field& field : type.fields)
      out << "| `" << field.name << "` | `" << InCell(field.type) << "` | " << field.meaning
          << " |\n";
  }
}

// Within ruff's width, with room for the quotes that end a docstring.
std::string Wrapped(const std::string& start, std::string_view text, const std::string& indent) {
  constexpr size_t kWidth = 97;
  std::string lines = start;
  for (size_t line = 0; const std::string& word : Split(text, ' ')) {
    if (lines.size() - line + 1 + word.size() > kWidth) {
      line = lines.size() + 1;
      lines += "\n" + indent;
    } else if (lines.size() > start.size()) {
      lines += ' ';
    }
    lines += word;
  }
  return lines;
}

std::string PythonTypeOf(const Field& field) {
  constexpr std::array kTypes = {"bool", "",          "int",   "str",   "Uri",
                                 "Time", "int | str", "Names", "Names", "Mapping[str, object]"};
  if (field.kind != Field::Kind::kWord) return kTypes.at(static_cast<size_t>(field.kind));
  std::vector<std::string> words = field.words;
  for (std::string& word : words) word = ParseNumber<int>(word) ? word : JsonLine(word);
  return Concat(field.has_truth_words ? "bool | " : "", "Literal[", Join(words, ", "), "]");
}

void PrintArgumentClasses(std::ostream& out) {
  std::map<std::string_view, std::vector<const Field*>> classes;
  for (const Field& field : AllFields()) {
    if (!field.python.empty()) classes[field.python].push_back(&field);
    // A mirror takes only some of a write's.
    if (field.python == "WriteFields" && field.IsFor(CommandsOf(Command::kMirror), kPython))
      classes["MirrorFields"].push_back(&field);
  }
  for (const auto& [name, fields] : classes) {
    out << "\n\nclass " << name << "(TypedDict, total=False):\n    r\"\"\"\n";
    for (const Field* field : fields)
      out << Wrapped(Concat("    ", field->name, ": "), field->help, "        ") << '\n';
    out << "    \"\"\"\n\n";
    for (const Field* field : fields)
      out << "    " << field->name << ": " << PythonTypeOf(*field) << " | None\n";
  }
}

void PrintResultClasses(std::ostream& out) {
  for (const ResultType& type : DescribeResults()) {
    out << "\n\n@dataclass(frozen=True)\nclass " << type.name << ":\n    \"\"\"" << type.meaning
        << "\"\"\"\n\n";
    for (const ResultType::Field& field : type.fields) {
      out << "    " << field.name << ": " << field.type
          << (field.is_detail ? " = field(repr=False)\n" : "\n");
      if (!field.meaning.empty()) out << Wrapped(R"(    """)", field.meaning, "    ") << "\"\"\"\n";
    }
  }
}

// All that follows the line with the mark is what `print` gives.
bool Update(const std::filesystem::path& path, void (*print)(std::ostream&), bool only_checks) {
  std::ostringstream found;
  found << std::ifstream(path).rdbuf();
  const size_t mark = found.view().find("`make docs` writes what follows");
  if (mark == std::string_view::npos) throw std::logic_error(Concat(path, " lacks its mark"));
  std::ostringstream wanted;
  wanted << found.view().substr(0, found.view().find('\n', mark) + 1);
  print(wanted);
  if (wanted.view() == found.view()) return true;
  if (!only_checks) return static_cast<bool>(std::ofstream(path) << wanted.view() << std::flush);
  std::cerr << path << " is out of date; run `make docs`\n";
  return false;
}

}  // namespace
}  // namespace weir::api

int main(int count, char** arguments) {  // NOLINT(*-exception-escape)
  namespace api = weir::api;
  if (count < 2) {
    std::cerr << "usage: reference [--check] REPOSITORY\n";
    return 2;
  }
  const std::filesystem::path root = arguments[count - 1];
  bool is_current = true;
  for (const auto& [file, print] : {std::pair("docs/reference/options.md", &api::PrintSettings),
                                    {"docs/reference/fields.md", api::PrintFields},
                                    {"python/weir/_fields.py", api::PrintArgumentClasses},
                                    {"python/weir/_reports.py", api::PrintResultClasses}}) {
    is_current &= api::Update(root / file, print, /*only_checks=*/count > 2);
  }
  return is_current ? 0 : 1;
}
