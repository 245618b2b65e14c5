#pragma once

#include <memory>

#include "java.h"
#include "outbox/transport.h"

namespace outbox::shell {

/// Once, while the library loads.
void bindTransport(const java::Scope& scope);

/// The transport over a dev.outbox.HttpTransport.
std::unique_ptr<Transport> okHttpTransport(java::Global http);

}  // namespace outbox::shell
