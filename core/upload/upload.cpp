#include "upload/multipart.h"
#include "upload/protocols.h"

namespace outbox {

std::unique_ptr<Upload> makeUpload(const Upload::Subject& subject) {
  if (subject.content.request.tus) return tusUpload(subject);
  if (subject.content.request.complete) return s3Upload(subject);
  return subject.content.partCount > 0 ? partsUpload(subject) : singleUpload(subject);
}

std::int64_t payloadBytes(const Record& record, const Content& content, const BodyFiles& files) {
  if (content.request.form) return sizeOf(multipartBody(*content.request.form, record, content, files));
  return content.files.empty() ? content.dataBytes.value_or(0) : content.files[0].size;
}

}  // namespace outbox
