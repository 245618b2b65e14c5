#pragma once

#include "codec/field.h"
#include "invocation.h"

namespace outbox::cli {

/// Whether an outlook has requests that can move, and nobody to send them.
bool needsWorker(const Field& outlook);

/// Starts a worker that outlives this process and its terminal, and leaves when the queue is idle.
void startDetachedWorker(const Invocation& call);

}  // namespace outbox::cli
