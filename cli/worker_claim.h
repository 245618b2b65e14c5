#pragma once

#include <string>

#include "codec/field.h"
#include "invocation.h"
#include "ipc/socket.h"

namespace outbox::cli {

/// Held by every worker process. While one is held, other commands leave the folder to the workers.
ipc::Descriptor claimForWorker(const std::string& directory);
bool workerHasClaim(const std::string& directory);

/// Whether an outlook has requests that can move, and nobody to send them.
bool needsWorker(const Field& outlook);

/// Starts a worker that outlives this process and its terminal, and leaves when the queue is idle.
void startDetachedWorker(const Invocation& call);

}  // namespace outbox::cli
