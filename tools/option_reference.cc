// Writes the tables of docs/options.md from the option registry, or with --check compares them.

#include <fstream>
#include <iostream>
#include <sstream>

#include "config/setting.h"

namespace {

using weir::Setting;

void PrintSection(std::ostream& out, std::string_view title, std::string_view lead,
                  const std::vector<Setting>& settings) {
  out << "\n## " << title << "\n\n" << lead << (lead.empty() ? "" : "\n\n");
  out << "| Key | Takes | Default | Meaning |\n|---|---|---|---|\n";
  for (const Setting& setting : settings) {
    if (setting.meaning.empty())
      throw std::logic_error(weir::Concat(setting.keys[0], " has no meaning"));
    const bool shows_default = setting.usual.empty() && setting.show;
    out << "| `" << weir::Join({setting.keys.begin(), setting.keys.end()}, "`, `") << "` | "
        << setting.expected << " | " << (shows_default ? setting.show({}) : setting.usual) << " | "
        << setting.meaning << " |\n";
  }
}

void PrintSections(std::ostream& out) {
  PrintSection(out, "Rows", "", weir::RowSettings());
  PrintSection(out, "Files", "", weir::TuningSettings());
  PrintSection(out, "Services", "[Services](services.md) explains them.", weir::ServiceSettings());
  PrintSection(out, "Rival writers", "[Transactions](transactions.md) explains them.",
               weir::ConcurrencySettings());
  PrintSection(
      out, "For a table that Spark owns",
      "[Sharing](sharing.md) explains them. The table remembers each that it is given, and "
      "also its buckets,\ntyped partition columns and the merge mode, where Hudi does not record "
      "those.",
      weir::ConventionSettings());
  PrintSection(out, "Hive sync", "[Syncing to Hive](hive.md) explains them.", weir::SyncSettings());
  PrintSection(out, "For a new table",
               "These are fixed for good. For an existing table they must agree with it.",
               weir::ShapeSettings());
}

}  // namespace

int main(int count, char** arguments) {  // NOLINT(*-exception-escape)
  constexpr std::string_view kMark =
      "<!-- `make docs` writes what follows from the option registry. -->\n";
  const char* path = arguments[count - 1];
  std::ostringstream found;
  found << std::ifstream(path).rdbuf();
  const size_t mark = found.view().find(kMark);
  if (count < 2 || mark == std::string_view::npos) {
    std::cerr << "usage: option_reference [--check] PAGE, which must have the line " << kMark;
    return 2;
  }
  std::ostringstream wanted;
  wanted << found.view().substr(0, mark + kMark.size());
  PrintSections(wanted);
  if (wanted.view() == found.view()) return 0;
  if (count == 2) return std::ofstream(path) << wanted.view() << std::flush ? 0 : 1;
  std::cerr << path << " is out of date; run `make docs`\n";
  return 1;
}
