#pragma once

#include <memory>
#include <string>

#include "outbox/transport.h"

namespace outbox {

struct CurlOptions {
  /// A PEM file of the authorities to trust, in place of the system's. Certificates are always verified.
  std::string caFile{};
};

/// HTTP/1.1 and HTTP/2 over kept connections, on one thread of its own. It follows the proxy variables that
/// curl does. Throws Error (FileMissing) if `caFile` cannot be read.
std::unique_ptr<Transport> curlTransport(CurlOptions options = {});

}  // namespace outbox
