#include "conformance/conformance.h"
#include "outbox/curl_transport.h"

outbox::conformance::Subject outbox::conformance::subject() {
  return {.make = [] { return curlTransport(); }};
}
