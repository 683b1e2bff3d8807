// The server's flags.

#include "cli/syntax/command_line.h"

namespace weir::cli {

void DefineServe(CommandLine& line) {
  CLI::App& serve = line.AddCommand(
      "serve", Command::kServe, "Serve the tables under a folder over Arrow Flight and Flight SQL");
  ServeFlags& flags = line.call.serve;
  AddText(serve, "--listen", "HOST:PORT", flags.listen,
          "Port 0 is any that is free [127.0.0.1:8815]");
  CLI::Option* tokens = AddText(serve, "--tokens", "FILE", flags.tokens,
                                "Lines of `read TOKEN` or `write TOKEN`; each call then needs one");
  serve
      .add_flag("--allow-anonymous", flags.allows_anonymous, "Serve other machines without tokens")
      ->excludes(tokens);
  serve
      .add_flag("--allow-clear-tokens", flags.allows_clear_tokens,
                "Take tokens from other machines without TLS")
      ->needs(tokens);
  serve.add_flag("--read-only", flags.is_read_only, "Refuse all writes and services");
  CLI::Option* cert =
      AddText(serve, "--tls-cert", "FILE", flags.tls_cert, "The certificate chain, in PEM");
  cert->needs(
      AddText(serve, "--tls-key", "FILE", flags.tls_key, "Its private key, in PEM")->needs(cert));
  AddText(serve, "--metrics-listen", "HOST:PORT", flags.metrics_listen,
          "Give Prometheus /metrics there, over HTTP and without a token");
  serve.get_option("--set")->description(
      "A server option (docs/sizing.md) or a hoodie.* one; may be repeated");
}

}  // namespace weir::cli
