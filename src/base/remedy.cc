#include "base/remedy.h"

namespace weir::inline base {
namespace {

Wording chosen_wording = WordForCxx;

}  // namespace

void SetWording(Wording wording) { chosen_wording = wording; }

std::string Option(std::string_view name, std::string_view value) {
  return chosen_wording({Remedy::Kind::kOption, name, value});
}

std::string HoodieOption(std::string_view key, std::string_view value) {
  return chosen_wording({Remedy::Kind::kSetting, key, value});
}

std::string CallTo(std::string_view command) {
  return chosen_wording({Remedy::Kind::kCall, command});
}

std::string TableNamed(std::string_view name) {
  return chosen_wording({Remedy::Kind::kTable, name});
}

}  // namespace weir::inline base
