#include <algorithm>
#include <cmath>
#include <utility>

#include "codec/json.h"
#include "text/text.h"

namespace outbox {
namespace {

constexpr auto kIsPlain = [](char c) { return c >= ' ' && c < 0x7F && c != '"' && c != '\\'; };

/// Appends the character at the start of `text` and gives its length.
std::size_t appendEscaped(std::string& out, std::string_view text) {
  const std::size_t length = characterLength(text);
  const auto first = static_cast<unsigned char>(text[0]);
  if (length == 0) {
    out += "\xEF\xBF\xBD";
  } else if (first == '"' || first == '\\') {
    out += {'\\', text[0]};
  } else if (const auto at = std::string_view("\b\f\n\r\t").find(text[0]); at != std::string_view::npos) {
    out += {'\\', "bfnrt"[at]};
  } else if (length == 1) {
    out += "\\u" + hex(first, 4);
  } else if (first == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0) {
    // JSON allows C1 controls raw, but terminals act on them.
    out += "\\u" + hex(static_cast<unsigned char>(text[1]), 4);
  } else {
    out += text.substr(0, length);
  }
  return std::max<std::size_t>(length, 1);
}

}  // namespace

void JsonWriter::separate() {
  if (std::exchange(afterValue_, true)) out_ += ',';
}

JsonWriter& JsonWriter::open(char bracket) {
  separate();
  out_ += bracket;
  afterValue_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  out_ += bracket;
  afterValue_ = true;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  return endKey();
}

JsonWriter& JsonWriter::rawKey(std::string_view json) { return raw(json).endKey(); }

JsonWriter& JsonWriter::endKey() {
  out_ += ':';
  afterValue_ = false;
  return *this;
}

JsonWriter& JsonWriter::raw(std::string_view json) {
  separate();
  out_ += json;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  raw("\"");
  while (!text.empty()) {
    const auto plain = static_cast<std::size_t>(std::ranges::find_if_not(text, kIsPlain) - text.begin());
    out_ += text.substr(0, plain);
    text.remove_prefix(plain);
    if (!text.empty()) text.remove_prefix(appendEscaped(out_, text));
  }
  out_ += '"';
  return *this;
}

JsonWriter& JsonWriter::value(const Json& json) {
  if (json.kind == Json::Kind::String) return value(json.text);
  if (json.kind != Json::Kind::Array && json.kind != Json::Kind::Object) return raw(json.text);
  const bool isObject = json.kind == Json::Kind::Object;
  open(isObject ? '{' : '[');
  for (const Json& item : json.items) (isObject ? key(item.name) : *this).value(item);
  return close(isObject ? '}' : ']');
}

JsonWriter& JsonWriter::value(const Headers& headers) {
  open('{');
  for (const Header& header : headers) field(header.name, header.value);
  return close('}');
}

// In millionths, which needs no decimal point and so no locale.
JsonWriter& JsonWriter::real(double number) { return raw(std::to_string(std::llround(number * 1e6)) + "e-6"); }

std::string JsonWriter::take() {
  afterValue_ = false;
  return std::exchange(out_, {});
}

}  // namespace outbox
