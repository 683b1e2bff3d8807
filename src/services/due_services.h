#pragma once

#include "write/job.h"

namespace weir {

// Runs the services that are due after a commit, and adds what they did to its result. One that
// yields to a rival is no failure, and one that fails does not keep the others from running.
void RunDueServices(Job& job, WriteResult& commit);

}  // namespace weir
