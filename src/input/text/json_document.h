#pragma once

#include <simdjson.h>

#include "base/errors.h"
#include "input/text/text_blocks.h"

namespace weir::input {

static_assert(TextBlock::kPadding >= simdjson::SIMDJSON_PADDING);

// Each thread keeps a parser for documents up to this size. A larger one gets its own.
constexpr size_t kSmallJsonBytes = 64 << 10;

using JsonValue = simdjson::ondemand::value;
using JsonType = simdjson::ondemand::json_type;

// Calls `use` with the object or array that `padded` is, after which TextBlock::kPadding bytes must
// be readable. It catches what simdjson throws for bad JSON. Calls must not nest.
template <typename Use>
Status WithJsonDocument(std::string_view padded, const Use& use) {
  if (!padded.starts_with('{') && !padded.starts_with('['))
    return InvalidInput("it is not a JSON object; remove it, or put one object on each line");
  simdjson::ondemand::parser own;
  simdjson::ondemand::parser& parser =
      padded.size() > kSmallJsonBytes ? own : simdjson::ondemand::parser::get_parser();
  try {
    simdjson::ondemand::document document =
        parser.iterate(padded.data(), padded.size(), padded.size() + TextBlock::kPadding);
    ARROW_RETURN_NOT_OK(use(document.get_value().value()));
    if (document.at_end()) return Status::OK();
    return InvalidInput("more follows the JSON value; put each row on a line of its own");
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::UTF8_ERROR) return NotUtf8();
    const std::string_view cause = error.what();  // It starts with its code.
    return InvalidInput("it is not one whole JSON object (", cause.substr(cause.find(' ') + 1),
                        "); is it cut short, or spread over several lines?");
  }
}

template <typename Use>
Status WithJsonObject(std::string_view padded, const Use& use) {
  return WithJsonDocument(padded.starts_with('{') ? padded : "", use);
}

// Without unescaping what need not be.
inline std::string_view NameOfMember(simdjson::ondemand::field& member) {
  const std::string_view raw = member.escaped_key();
  return raw.find('\\') == std::string_view::npos ? raw : member.unescaped_key(false).value();
}

}  // namespace weir::input
