#include "codec/lone_surrogates.h"

#include <charconv>

#include "codec/json.h"

namespace outbox {
namespace {

constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";
constexpr std::string_view kReplacementEscape = "\\ufffd";
constexpr std::size_t kEscapeBytes = kReplacementEscape.size();

/// The UTF-16 unit of the escape at the start of `text`, or 0.
unsigned escapedUnit(std::string_view text) {
  if (text.size() < kEscapeBytes || !text.starts_with("\\u")) return 0;
  unsigned unit = 0;
  const char* end = text.data() + kEscapeBytes;
  return std::from_chars(text.data() + 2, end, unit, 16).ptr == end ? unit : 0;
}

bool isHighSurrogate(unsigned unit) { return unit >> 10U == 0xD800U >> 10U; }
bool isLowSurrogate(unsigned unit) { return unit >> 10U == 0xDC00U >> 10U; }

}  // namespace

std::string_view LoneSurrogates::replaceIn(std::string_view json) {
  if (json.find("\\u") == std::string_view::npos) return json;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const std::string_view rest = json.substr(at);
    const unsigned unit = escapedUnit(rest);
    if (unit == 0xFFFD || rest.starts_with(kReplacementCharacter)) {
      originals_.emplace_back();
    } else if (isHighSurrogate(unit) && isLowSurrogate(escapedUnit(rest.substr(kEscapeBytes)))) {
      at += kEscapeBytes;
    } else if (isHighSurrogate(unit) || isLowSurrogate(unit)) {
      if (replaced_.empty()) replaced_ = json;
      replaced_.replace(at, kEscapeBytes, kReplacementEscape);
      originals_.push_back(rest.substr(0, kEscapeBytes));
    }
    if (rest[0] == '\\') ++at;
  }
  return replaced_.empty() ? json : replaced_;
}

std::optional<std::string> LoneSurrogates::restore(std::string_view parsed) {
  if (replaced_.empty() || parsed.find(kReplacementCharacter) == std::string_view::npos) return std::nullopt;
  const std::string json = toJson(parsed);
  std::string restored;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = json.find(kReplacementCharacter, done)) != std::string::npos;) {
    const std::string_view original = originals_.at(next_++);
    restored.append(json, done, at - done).append(original.empty() ? kReplacementCharacter : original);
    done = at + kReplacementCharacter.size();
  }
  restored.append(json, done);
  return restored == json ? std::nullopt : std::optional(restored);
}

}  // namespace outbox
