#include <array>

#include "base/log.h"
#include "services/services.h"

namespace weir::services {
namespace {

struct InlineService {
  const char* name;
  bool is_on;
  Result<ServiceResult> (*run_if_due)(txn::Job&, const hudi::TableConfig&, const hudi::Timeline&);
};

// Each leaves work for the next.
std::array<InlineService, 4> InlineServices(const ServicePolicy& policy,
                                            const hudi::TableConfig& config) {
  return {{{"compaction", policy.Compacts(config.is_beside_spark), CompactIfDue},
           {"clustering", policy.clusters, ClusterIfDue},
           {"cleaning", policy.cleans, CleanIfDue},
           {"archival", policy.archives, ArchiveIfDue}}};
}

Status RunInTurn(txn::Job& job, std::vector<ServiceResult>& done) {
  ARROW_ASSIGN_OR_RAISE(const auto config, state::LoadConfig(job.context()));
  if (!config) return hudi::NoSuchTable(job.storage());
  std::optional<hudi::Timeline> timeline;
  Status failure;
  for (const InlineService& service : InlineServices(job.options().services, *config)) {
    if (!service.is_on) continue;
    if (!timeline)
      ARROW_RETURN_NOT_OK(hudi::Timeline::List(job.storage(), *config).Value(&timeline));
    Result<ServiceResult> result = Guarded(
        [&] { return service.run_if_due(job, *config, *timeline); });  // NOLINT(*-optional-access)
    if (Is(ErrorKind::kConflict, result.status())) {
      Log(LogLevel::kInfo, Concat(service.name, " is left for later: ", result.status().message()));
      if (job.gave_up_waiting()) break;
    } else if (!result.ok()) {
      failure &= At(service.name, result.status());
      if (failure.IsCancelled()) break;
    } else if (!result->instant.empty() || result->instants > 0) {
      done.push_back(std::move(*result));
      timeline.reset();
    }
  }
  return failure;
}

}  // namespace

void RunDueServices(txn::Job& job, WriteResult& commit) {
  commit.service_error = Guarded([&] { return RunInTurn(job, commit.services); });
}

}  // namespace weir::services
