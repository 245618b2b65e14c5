#pragma once

#include "upload/upload.h"

// The upload protocols. Only makeUpload() knows them.

namespace outbox {

/// The whole body in one exchange.
std::unique_ptr<Upload> singleUpload(const Upload::Subject& subject);
/// Ranges of a file, each to its own URL.
std::unique_ptr<Upload> partsUpload(const Upload::Subject& subject);
/// Parts, and then S3's completion call.
std::unique_ptr<Upload> s3Upload(const Upload::Subject& subject);
/// tus 1.0, with its creation and expiration extensions.
std::unique_ptr<Upload> tusUpload(const Upload::Subject& subject);

inline std::string methodOf(const Request& request) { return std::string(name(request.method.value_or(Method::Post))); }

}  // namespace outbox
