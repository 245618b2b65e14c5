#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace outbox {

/// Carries half an emoji through the JSON parser. JavaScript writes text that was cut inside one as `\ud83d`, and
/// `fetch` sends that, but the parser refuses it. So the parser gets U+FFFD, and the escape is put back afterwards.
class LoneSurrogates {
 public:
  /// The text with each lone surrogate replaced, at the same length. It lasts as long as `json` and this object.
  std::string_view replaceIn(std::string_view json);
  /// To be called with each parsed string and key, in order. Gives its JSON if it held a lone surrogate.
  std::optional<std::string> restore(std::string_view parsed);

 private:
  std::string replaced_;
  /// For each U+FFFD that the parser gives: the escape that it stands for, or nothing.
  std::vector<std::string_view> originals_;
  std::size_t next_ = 0;
};

}  // namespace outbox
