#include <algorithm>
#include <nlohmann/json.hpp>

#include "codec/json.h"
#include "codec/lone_surrogates.h"
#include "text/refusal.h"

namespace outbox {
namespace {

/// Turns the parser's events into a Json, or into compact text while inside an opaque value.
class Builder final : public nlohmann::json::json_sax_t {
 public:
  Builder(bool opaqueRoot, LoneSurrogates& surrogates) : surrogates_(surrogates), opaqueNext_(opaqueRoot) {}
  Json take() { return std::move(root_); }

  bool null() override { return scalar(Json::Kind::Null, "null"); }
  bool boolean(bool value) override { return scalar(Json::Kind::Boolean, value ? "true" : "false"); }
  // Only a number with a minus sign comes here.
  bool number_integer(number_integer_t value) override {
    return scalar(Json::Kind::Number, value == 0 ? "-0" : std::to_string(value));
  }
  bool number_unsigned(number_unsigned_t value) override { return scalar(Json::Kind::Number, std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& digits) override {
    std::string text = digits;
    std::ranges::replace(text, ',', '.');  // The parser puts the locale's decimal mark into the digits.
    return scalar(Json::Kind::Number, std::move(text));
  }
  bool binary(binary_t& /*value*/) override { return false; }

  bool string(string_t& value) override {
    if (auto restored = surrogates_.restore(value)) {
      if (opaqueNext_) return scalar(Json::Kind::Opaque, std::move(*restored));
      // A form's string gets U+FFFD, as with fetch. Elsewhere that could make two ids one.
      if (name_ != "string") refuse(name_, kHalfAnEmoji);
    }
    if (opaqueDepth_ == 0) return scalar(Json::Kind::String, value);
    opaque_.value(value);
    return true;
  }

  bool key(string_t& name) override {
    const auto restored = surrogates_.restore(name);
    if (opaqueDepth_ > 0) {
      restored ? opaque_.rawKey(*restored) : opaque_.key(name);
    } else {
      if (restored) refuse(name, kHalfAnEmoji);
      opaqueNext_ = name == "data" || name == "vars";
      name_ = name;
    }
    return true;
  }

  bool start_object(std::size_t /*size*/) override { return open(Json::Kind::Object, '{'); }
  bool end_object() override { return close('}'); }
  bool start_array(std::size_t /*size*/) override { return open(Json::Kind::Array, '['); }
  bool end_array() override { return close(']'); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // The parser's message ends with the text that it last read, which may be a token.
    std::string_view cause = error.what();
    const auto dash = cause.find(" - ");
    cause.remove_prefix(dash == std::string_view::npos ? cause.find(' ') + 1 : dash + 3);
    cause = cause.substr(0, cause.find("; last read"));
    refuse("", "not valid JSON at byte " + std::to_string(position) + ": " + std::string(cause.substr(0, 200)));
  }

 private:
  static constexpr const char* kHalfAnEmoji = "holds half an emoji (a lone surrogate); only a body and vars may";
  // Ten thousand parts with their headers stay far below this.
  static constexpr std::size_t kMaxValues = 1'000'000;

  Json& add(Json::Kind kind, std::string text) {
    if (++values_ > kMaxValues) refuse("", "more values outside data and vars than the limit of 1,000,000");
    Json& node = open_.empty() ? root_ : open_.back()->items.emplace_back();
    node.kind = kind;
    node.name = std::exchange(name_, {});
    node.text = std::move(text);
    opaqueNext_ = false;
    return node;
  }

  bool scalar(Json::Kind kind, std::string text) {
    if (opaqueDepth_ > 0) {
      opaque_.raw(text);
    } else {
      add(kind, std::move(text));
    }
    return true;
  }

  bool open(Json::Kind kind, char bracket) {
    if (opaqueNext_) {
      opaque_.open(bracket);
      ++opaqueDepth_;
    } else {
      open_.push_back(&add(kind, {}));
    }
    if (std::max(opaqueDepth_, open_.size()) > limits::kNesting) {
      refuse(name_, "JSON is nested deeper than the limit of 256");
    }
    return true;
  }

  bool close(char bracket) {
    if (opaqueDepth_ == 0) {
      open_.pop_back();
      return true;
    }
    opaque_.close(bracket);
    if (--opaqueDepth_ == 0) add(Json::Kind::Opaque, opaque_.take());
    return true;
  }

  LoneSurrogates& surrogates_;
  Json root_;
  std::vector<Json*> open_;
  std::string name_;
  std::size_t values_ = 0;
  JsonWriter opaque_;
  std::size_t opaqueDepth_ = 0;
  bool opaqueNext_;
};

Json build(std::string_view text, bool opaqueRoot) {
  // The parser takes a NUL for the end of the text, and would drop what follows it.
  if (const auto nul = text.find('\0'); nul != std::string_view::npos) {
    refuse("", "not valid JSON at byte " + std::to_string(nul + 1) + ": a NUL byte (the text must be UTF-8)");
  }
  LoneSurrogates surrogates;
  text = surrogates.replaceIn(text);
  Builder builder(opaqueRoot, surrogates);
  nlohmann::json::sax_parse(text.data(), text.data() + text.size(), &builder);
  return builder.take();
}

}  // namespace

Json Json::parse(std::string_view text) { return build(text, false); }

JsonText JsonText::parse(std::string_view text) { return trusted(toJson(build(text, true))); }

const Json* Json::find(std::string_view member) const {
  if (kind != Kind::Object) return nullptr;
  // Of two members with one name the later counts, as in JavaScript.
  const auto found = std::ranges::find(items.rbegin(), items.rend(), member, &Json::name);
  return found == items.rend() ? nullptr : &*found;
}

}  // namespace outbox
