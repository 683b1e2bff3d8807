#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// Cuts JSON text into its records, without parsing them.
namespace weir::input {

enum class JsonFraming : uint8_t {
  kLines,   // So that a broken record spoils no other.
  kValues,  // One after another, however they are laid out.
  kArray,
  kMessages,  // As input/message.h has them.
};

JsonFraming FindJsonFraming(std::string_view head);

// The size of the records that `text` starts with and has whole.
size_t WholeJsonRecords(std::string_view text, JsonFraming framing);

// Takes the next record off `text`, which must be whole records.
std::optional<std::string_view> TakeJsonRecord(std::string_view& text, JsonFraming framing);

}  // namespace weir::input
