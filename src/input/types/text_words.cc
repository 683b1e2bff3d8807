#include "input/types/text_words.h"

#include <algorithm>
#include <array>

namespace weir::input {

bool IsNullWord(std::string_view text) {
  constexpr std::array<std::string_view, 10> kWords = {"",     "NA",   "N/A",  "n/a", "NULL",
                                                       "null", "Null", "None", "\\N", "#N/A"};
  return text.size() <= 4 && std::ranges::find(kWords, text) != kWords.end();
}

bool IsSpreadsheetError(std::string_view text) {
  constexpr std::array<std::string_view, 7> kErrors = {"#DIV/0!", "#VALUE!", "#REF!",  "#NAME?",
                                                       "#NUM!",   "#NULL!",  "#SPILL!"};
  return text.starts_with('#') && std::ranges::find(kErrors, text) != kErrors.end();
}

std::optional<BooleanWord> ReadBoolean(std::string_view text) {
  using Word = BooleanWord;
  static constexpr std::array<std::pair<std::string_view, Word>, 12> kWords = {
      {{"true", {true, Word::kSure}},
       {"false", {false, Word::kSure}},
       {"t", {true, Word::kLikely}},
       {"f", {false, Word::kLikely}},
       {"yes", {true, Word::kLikely}},
       {"no", {false, Word::kLikely}},
       {"y", {true, Word::kLikely}},
       {"n", {false, Word::kLikely}},
       {"1", {true, Word::kOther}},
       {"0", {false, Word::kOther}},
       {"on", {true, Word::kOther}},
       {"off", {false, Word::kOther}}}};
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c; };
  for (const auto& [spelling, word] : kWords) {
    if (std::ranges::equal(text, spelling, {}, lower)) return word;
  }
  return std::nullopt;
}

}  // namespace weir::input
