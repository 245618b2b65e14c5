#pragma once

#include <string>

#include "socket.h"

namespace outbox::ipc {

/// Held by every worker process, and by a program while it takes the folder from a command. While one is held, other
/// commands leave the folder alone.
Descriptor claimFolder(const std::string& directory);
bool isClaimed(const std::string& directory);

}  // namespace outbox::ipc
