#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// What a message tells the user to give or to run. The engine says that as data, and the program's
// front end has the words: `--key` in the command, `key=` in Python, `TableOptions::key` in C++.
namespace weir::inline base {

struct Remedy {
  enum class Kind : uint8_t {
    kOption,   // A field of api/options.cc.
    kSetting,  // A `hoodie.*` or `weir.*` key.
    kCall,     // A command, by its words in api/commands.cc.
    kTable,    // The table that a query knows by this name.
  };

  Kind kind;
  std::string_view name;
  std::string_view value;  // Empty if the user is to choose it.
};

using Wording = std::string (*)(const Remedy&);

// The words of a C++ program, which hold unless a front end sets its own. api/wording.cc has them.
std::string WordForCxx(const Remedy& remedy);
// Call it at the start, before any other thread runs.
void SetWording(Wording wording);

// Each gives the front end's words for one remedy.
std::string Option(std::string_view name, std::string_view value = "");
std::string HoodieOption(std::string_view key = "", std::string_view value = "");
std::string CallTo(std::string_view command);
std::string TableNamed(std::string_view name);

}  // namespace weir::inline base
