#pragma once

#include <cstdint>

#include "outbox/request.h"

// The one place where values are checked. Each function throws Error (Invalid) naming the field.

namespace outbox {

/// The request as it is stored: defaults laid under it, method set, URLs encoded, paths absolute.
Request checkedRequest(Request request, const Defaults& defaults, bool takesContentUris = false);

void checkDefaults(const Defaults& defaults);
void checkPartsCoverFile(const std::vector<Part>& parts, std::int64_t fileSize);
UrlUpdate checkedUrlUpdate(UrlUpdate update);

}  // namespace outbox
