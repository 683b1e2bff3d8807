#include <unistd.h>

#include <filesystem>

#include "cli/commands/commands.h"
#include "cli/output/reports.h"

namespace weir::cli {

Status RunServe(const Invocation& call) {
  const ServeFlags& serve = call.serve;
  const Json request = {{"root", call.table},
                        {"listen", serve.listen},
                        {"metrics_listen", call.metrics_listen},
                        {"tokens", serve.tokens},
                        {"tls_cert", serve.tls_cert},
                        {"tls_key", serve.tls_key},
                        {"allow_anonymous", serve.allows_anonymous},
                        {"allow_clear_tokens", serve.allows_clear_tokens},
                        {"read_only", serve.is_read_only},
                        {"memory", api::ToJson(call.memory.memory_bytes)},
                        {"spill_dir", call.memory.spill_dir},
                        {"spill_limit", api::ToJson(call.memory.spill_limit_bytes)},
                        {"threads", call.options.threads},
                        {"settings", call.options.settings},
                        {"json", call.json},
                        {"quiet", call.quiet}};
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("weir-serve");
  execl(program.c_str(), program.c_str(), api::JsonLine(request).c_str(), nullptr);
  return Status::IOError("cannot start ", program, ": ", std::generic_category().message(errno),
                         "; it is built with weir, and must be kept beside it");
}

}  // namespace weir::cli
