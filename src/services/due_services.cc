#include <array>

#include "base/log.h"
#include "base/profile.h"
#include "services/services.h"
#include "state/timeline_digest.h"

namespace weir::services {
namespace {

struct InlineService {
  const char* name;
  JobStage stage;
  bool is_on;
  Result<ServiceResult> (*run_if_due)(txn::Job&, const AfterWrite&);
};

// Each leaves work for the next.
std::array<InlineService, 4> InlineServices(const ServicePolicy& policy,
                                            const hudi::TableConfig& config, bool rewrites) {
  return {{{"compaction", JobStage::kCompaction,
            rewrites && policy.Compacts(config.is_beside_spark), CompactIfDue},
           {"clustering", JobStage::kClustering,
            rewrites && policy.clusters.value_or(policy.CompactsByCost(config.is_beside_spark)),
            ClusterIfDue},
           {"cleaning", JobStage::kCleaning, policy.cleans, CleanIfDue},
           {"archival", JobStage::kArchival, policy.archives, ArchiveIfDue}}};
}

Status RunInTurn(txn::Job& job, AfterWrite& write, bool rewrites,
                 std::vector<ServiceResult>& done) {
  bool is_outdated = false;
  Status failure;
  for (const InlineService& service :
       InlineServices(job.options().services, write.commit.config, rewrites)) {
    if (!service.is_on) continue;
    const WholeStage stage(service.stage);
    if (std::exchange(is_outdated, false)) {
      ARROW_ASSIGN_OR_RAISE(write.commit.timeline,
                            hudi::Timeline::List(job.storage(), write.commit.config));
    }
    Result<ServiceResult> result = Guarded([&] { return service.run_if_due(job, write); });
    if (Is(ErrorKind::kConflict, result.status())) {
      Log(LogLevel::kInfo, Concat(service.name, " is left for later: ", result.status().message()));
      if (job.gave_up_waiting()) break;
    } else if (!result.ok()) {
      failure &= At(service.name, result.status());
      if (failure.IsCancelled()) break;
    } else if (!result->instant.empty() || result->instants > 0) {
      done.push_back(std::move(*result));
      is_outdated = true;
    }
  }
  return failure;
}

}  // namespace

void RunDueServices(txn::Job& job, bool is_synced, bool rewrites, const RemoteCompactor& remotely,
                    WriteResult& commit) {
  std::optional<txn::OwnCommit> own = std::exchange(job.own_commit(), std::nullopt);
  if (!own) return;
  const hudi::Timeline committed = own->timeline;
  AfterWrite write{std::move(*own), is_synced, remotely, committed.CountCommits() - 1};
  commit.service_error = Guarded([&] { return RunInTurn(job, write, rewrites, commit.services); });
  // It is only a cache, so a failure costs only time.
  std::ignore = Guarded([&] {
    return EndsBatch(job, write)
               ? state::StoreDigest(job.context(), write.commit.config.version, committed)
               : Status::OK();
  });
}

}  // namespace weir::services
