#pragma once

#include <array>
#include <functional>

#include "base/text.h"
#include "config/options.h"

// The entries of the option registry, and what it takes to write one.
namespace weir::inline config {

// Defaults are the initial values in Options and its parts.
struct Setting {
  std::vector<std::string_view> keys;  // The name under which it is stored, then its aliases.
  std::string_view expected;           // What a value looks like, for the error message.
  // Returns false for a bad value, or one that contradicts what was set another way.
  std::function<bool(std::string_view, Options&)> apply;
  // Only of an option that a table can store. Its options have the table's type.
  std::function<std::string(const Options&)> show;
  // Comes before `apply`, where the usual message would not do. That one repeats the value.
  std::function<Status(std::string_view)> check;

  // For docs/reference/options.md, in Markdown.
  std::string_view meaning;
  std::string usual;  // The default, where `show` does not give it for every table.

  Setting Meaning(std::string_view text, std::string default_text = "") && {
    meaning = text;
    usual = std::move(default_text);
    return std::move(*this);
  }
};

std::vector<Setting> ShapeSettings();
std::vector<Setting> RowSettings();
std::vector<Setting> TuningSettings();
std::vector<Setting> ServiceSettings();
std::vector<Setting> ConcurrencySettings();
std::vector<Setting> SyncSettings();
std::vector<Setting> ConventionSettings();

// The columns of Hudi's custom key generator are `name:SIMPLE` or `name:TIMESTAMP`.
std::vector<std::string> WithoutPartitionTypes(std::vector<std::string> columns);

template <typename T>
std::optional<T> OneOf(std::string_view text,
                       std::initializer_list<std::pair<std::string_view, T>> choices) {
  for (const auto& [word, value] : choices) {
    if (ToLower(text) == word) return value;
  }
  return std::nullopt;
}

inline std::optional<bool> ParseBool(std::string_view text) {
  return OneOf<bool>(text, {{"true", true}, {"false", false}});
}

inline std::optional<int> ParseAtLeast(std::string_view text, int least) {
  const std::optional<int> number = ParseNumber<int>(text);
  return number >= least ? number : std::nullopt;
}

template <typename T>
bool Store(std::optional<T> parsed, T& field) {
  if (parsed) field = *parsed;
  return parsed.has_value();
}

template <typename T>
bool Store(std::optional<T> parsed, std::optional<T>& field) {
  if (!parsed || (field && field != parsed)) return false;
  field = std::move(parsed);
  return true;
}

template <int Least, typename Part>
Setting Count(std::string_view key, Part Options::* part, int Part::* field) {
  static_assert(Least >= 0 && Least <= 2);
  constexpr std::array kExpected = {"a number from 0 up", "a number from 1 up",
                                    "a number from 2 up"};
  return {{key},
          kExpected[Least],
          [=](auto text, Options& o) { return Store(ParseAtLeast(text, Least), o.*part.*field); },
          [=](const Options& o) { return Concat(o.*part.*field); }};
}

template <typename Part>
Setting Switch(std::string_view key, Part Options::* part, bool Part::* field) {
  return {{key},
          "true or false",
          [=](auto text, Options& o) { return Store(ParseBool(text), o.*part.*field); },
          [=](const Options& o) { return o.*part.*field ? "true" : "false"; }};
}

}  // namespace weir::inline config
