#include "base/text.h"
#include "cli/syntax/command_line.h"

namespace weir::cli {
namespace {

constexpr std::string_view kOverview = R"(Examples:
  weir upsert trips trips.csv --key id --ordering-by updated_at --partition-by city
  weir read s3://lake/trips --where "city = 'Oslo' AND fare > 10" --columns id,fare
  weir info trips
  weir query 'SELECT city, avg(fare) FROM t GROUP BY city' --table t=trips
  weir help upsert

Exit codes: 0 done; 1 failed, nothing committed; 2 bad usage or input;
3 conflict, safe to retry; 4 committed, but a service, publishing or the sync failed;
5 outcome unknown.)";

// A command's help has the lines that start with its name.
constexpr std::string_view kExamples = R"sh(
weir upsert trips trips.csv --key id --ordering-by updated_at --partition-by city
weir upsert trips 'changes/*.parquet' --memory 512M
weir upsert trips fares.csv --update-columns fare
weir upsert trips patches.jsonl --missing-columns keep
weir upsert trips export.csv --bad-rows rejected.jsonl
weir append events day1.jsonl --partition-by day
weir append orders new.csv --key id
weir append events day2.jsonl --idempotency-key day2
weir overwrite trips oslo.parquet --scope partitions
weir overwrite trips all.parquet --scope table --dry-run
weir overwrite trips march.parquet --where "month = 3"
weir delete trips cancelled.csv
weir delete trips --where "city = 'Lima'" --dry-run
weir ingest trips landing/ --key id --follow
weir ingest users s3://lake/cdc/users --envelope debezium --key id --follow
weir ingest orders dms/orders/ --key id --op-column Op --ordering-by ts
weir ingest users kafka://broker:9092/users --follow
weir mirror postgresql://weir@db.example.com/shop lake --follow
weir mirror postgresql://weir@db.example.com/shop s3://lake/shop --tables orders,sales.*
weir mirror postgresql://weir@db.example.com/shop lake --status
weir read trips --limit 10
weir read s3://lake/trips --where "city = 'Oslo' AND fare > 10" --columns id,fare
weir read trips --as-of 2024-12-31 -o trips.parquet
weir changes trips --since 2024-12-31
weir changes trips --since earliest --where "_change = 'delete'" --format jsonl
weir files trips
weir files trips --where "city = 'Oslo'" --json
weir info trips
weir info s3://lake/trips --count exact --json
weir timeline trips
weir timeline trips --since 2024-12-31 --json
weir check trips
weir check s3://lake/trips --json
weir query 'SELECT city, avg(fare) FROM t GROUP BY city' --table t=trips
weir query @report.sql --table t=trips --table u=s3://lake/users -o report.csv
weir query "UPDATE t SET fare = 0 WHERE city = 'Lima'" --table t=trips --dry-run
weir query 'DELETE FROM t WHERE id IN (SELECT id FROM s)' --table t=trips --table s=gone.csv
weir view create fares --sql 'SELECT city, sum(fare) AS total FROM t GROUP BY city' --table t=trips
weir view create report --sql @report.sql --table t=trips --table u=users
weir view refresh fares
weir view refresh fares --follow --every 10
weir view show fares
weir view drop fares --yes
weir serve lake/ --read-only
weir serve s3://lake --listen 0.0.0.0:8815 --tokens tokens --tls-cert c.pem --tls-key k.pem
weir sync trips --catalog thrift://metastore:9083 --database rides
weir sync trips --dry-run
weir sync trips --script register.sql
weir publish trips --as iceberg,delta
weir publish trips
weir publish trips --stop delta
weir config trips
weir config trips hoodie.cleaner.hours.retained=720
weir config trips --unset hoodie.cleaner.hours.retained
weir compact trips
weir compact trips --dry-run
weir clean trips
weir clean trips --retain 7d --dry-run
weir archive trips
weir archive trips --dry-run
weir cluster trips
weir cluster trips --sort-by updated_at
weir alter trips --add 'tip double'
weir alter trips --rename tip=gratuity --dry-run
weir purge trips --dry-run
weir purge trips --yes
weir savepoint create trips --comment 'before the backfill'
weir savepoint create trips --at 2024-12-31
weir savepoint list trips
weir savepoint drop trips 20241231235959999
weir revert trips 20241231235959999 --dry-run
weir revert trips 20241231235959999 --yes
weir restore trips --to 2024-12-31T09:00:00Z
weir restore trips --dry-run
weir restore trips 20241231235959999 --yes
weir metadata drop trips --dry-run
weir metadata drop trips --keep-files --yes
weir completion bash > ~/.local/share/bash-completion/completions/weir
weir completion fish > ~/.config/fish/completions/weir.fish
weir completion zsh > "${fpath[1]}/_weir"
weir help upsert
weir help view create
)sh";

}  // namespace

std::string ExamplesOf(const std::string& command) {
  if (command == "weir") return std::string(kOverview);
  std::string text = "Examples:";
  for (const std::string& line : Split(kExamples, '\n')) {
    if (line.starts_with(command + " ")) text += "\n  " + line;
  }
  return text;
}

}  // namespace weir::cli
