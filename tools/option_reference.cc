// Prints the tables of docs/options.md from the option registry.

#include <iostream>

#include "base/setting.h"

namespace {

using weir::Setting;

void PrintSection(std::string_view title, std::string_view lead,
                  const std::vector<Setting>& settings) {
  std::cout << "\n## " << title << "\n\n" << lead << (lead.empty() ? "" : "\n\n");
  std::cout << "| Key | Takes | Default | Meaning |\n|---|---|---|---|\n";
  for (const Setting& setting : settings) {
    if (setting.meaning.empty()) throw std::logic_error(weir::Concat(setting.keys[0], " has no meaning"));
    const bool shows_default = setting.usual.empty() && setting.show;
    std::cout << "| `" << weir::Join({setting.keys.begin(), setting.keys.end()}, "`, `") << "` | "
              << setting.expected << " | " << (shows_default ? setting.show({}) : setting.usual)
              << " | " << setting.meaning << " |\n";
  }
}

}  // namespace

int main() {  // NOLINT(*-exception-escape)
  PrintSection("Files", "", weir::TuningSettings());
  PrintSection("Services", "[Services](services.md) explains them.", weir::ServiceSettings());
  PrintSection("Rival writers", "[Transactions](transactions.md) explains them.",
               weir::ConcurrencySettings());
  PrintSection("For a table that Spark owns",
               "[Sharing](sharing.md) explains them. The table remembers each that it is given, and "
               "also its buckets or global key (as `hoodie.index.type`), typed partition columns and "
               "the merge mode, where Hudi does not record those.",
               weir::ConventionSettings());
  PrintSection("Hive sync", "[Syncing to Hive](hive.md) explains them.", weir::SyncSettings());
  PrintSection("For a new table",
               "These are fixed for good. For an existing table they must agree with it.",
               weir::ShapeSettings());
}
