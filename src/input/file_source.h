#pragma once

#include "input/text/text_input.h"

namespace weir::input {

using FileFinder = std::function<Result<InputFiles>(const Context&, const InputExpectation&)>;

// The rows of files of any formats, in the order of the files. `find` is called when it starts.
std::shared_ptr<RowSource> MakeFileSource(FileFinder find, InputOptions options,
                                          TextHooks hooks = {});

}  // namespace weir::input
