#include "upload/multipart.h"

#include "text/text.h"

namespace outbox {
namespace {

std::string boundaryOf(const Record& record) {
  return "outbox-form-" + hex(static_cast<std::uint64_t>(record.generation));
}

/// As browsers write a name: raw UTF-8, with only quote, CR and LF escaped.
std::string quotedName(const std::string& name) {
  return '"' + percentEncode(name, [](unsigned char c) { return c == '"' || c == '\r' || c == '\n'; }) + '"';
}

}  // namespace

std::string multipartContentType(const Record& record) { return "multipart/form-data; boundary=" + boundaryOf(record); }

std::vector<Segment> multipartBody(const std::vector<FormField>& form, const Record& record, const Content& content,
                                   const BodyFiles& files) {
  const std::string delimiter = "--" + boundaryOf(record);
  std::vector<Segment> segments;
  std::string text;
  std::size_t fileIndex = 0;
  for (const FormField& field : form) {
    text += delimiter + "\r\nContent-Disposition: form-data; name=" + quotedName(field.name);
    if (field.fileName) text += "; filename=" + quotedName(*field.fileName);
    if (field.contentType || field.path)
      text += "\r\nContent-Type: " + field.contentType.value_or("application/octet-stream");
    text += "\r\n\r\n";
    if (field.string) {
      text += *field.string;
    } else {
      segments.emplace_back(std::exchange(text, {}));
      segments.emplace_back(files.file(record, content, fileIndex++));
    }
    text += "\r\n";
  }
  segments.emplace_back(text + delimiter + "--\r\n");
  return segments;
}

}  // namespace outbox
