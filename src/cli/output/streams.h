#pragma once

#include <arrow/status.h>

#include <string>
#include <string_view>

// The one way out of the process for text: it keeps control characters from terminals, takes the
// status line away before anything else is shown, and notices a closed pipe.
namespace weir::cli {

// Call it first. From then on std::cout and std::cerr go through WriteText, a line at a time, and a
// closed pipe fails a write instead of ending the process, which may have to clean up.
void TakeOverStandardStreams();

// Writes all of `bytes`, as they are. `name` is for the error.
arrow::Status WriteBytes(int descriptor, std::string_view name, std::string_view bytes);

// Writes all of `text`; to a terminal, as PrintableLines gives it. Thread-safe.
arrow::Status WriteText(int descriptor, std::string_view name, std::string_view text);

// Whether the failure is that nobody reads the output any more.
bool IsClosedPipe(const arrow::Status& status);

// Fails if any write to std::cout has.
arrow::Status FlushOutput();

// Draws a line on standard error, which must be a terminal, in place of the last. An empty one just
// clears it. Thread-safe.
void ShowStatusLine(std::string_view line);

// Spells out control characters, those that reorder text, and bytes that are not UTF-8, so that
// data cannot drive a terminal. A line of JSON stays JSON of the same value.
std::string Printable(std::string_view text);

// Printable, except that line feeds are kept.
std::string PrintableLines(std::string_view text);

// The cells that printable text takes: two for a wide character, none for a combining one.
size_t DisplayWidth(std::string_view text);

}  // namespace weir::cli
