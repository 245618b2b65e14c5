#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codec/json.h"

namespace outbox {

/// Reads typed values from parsed JSON. A wrong one throws Error (Invalid) with the path to it, such as
/// `parts[2].range.end`. A Field lives no longer than its Json and its parent.
class Field {
 public:
  explicit Field(const Json& root) : json_(&root) {}

  /// A member of this object. It may be absent, as is every member of an absent object.
  Field operator[](std::string_view name) const&;
  /// Refuses any other member by name, with the nearest known one as a hint.
  void allowOnly(std::initializer_list<std::string_view> known) const;

  /// False for an absent value and for null.
  explicit operator bool() const { return json_ != nullptr && json_->kind != Json::Kind::Null; }
  /// Null for an absent value.
  [[nodiscard]] const Json* json() const { return json_; }
  [[nodiscard]] bool is(Json::Kind kind) const { return json_ != nullptr && json_->kind == kind; }
  [[nodiscard]] std::string_view name() const { return name_; }

  /// An array's items, or an object's members. None if the value is absent.
  [[nodiscard]] std::vector<Field> items() const& { return children(Json::Kind::Array, "an array"); }
  [[nodiscard]] std::vector<Field> members() const& { return children(Json::Kind::Object, "an object"); }

  // The children of a temporary would outlive their parent.
  void operator[](std::string_view name) const&& = delete;
  void items() const&& = delete;
  void members() const&& = delete;

  /// The value, which must be there. Types other than these are read by a `read(const Field&, T&)`.
  template <class T>
  [[nodiscard]] T as() const {
    if (!*this) refuse("is required");
    T value{};
    read(*this, value);
    return value;
  }
  template <class T>
  [[nodiscard]] std::optional<T> optional() const {
    return *this ? std::optional<T>(as<T>()) : std::nullopt;
  }
  /// Leaves `target` as it is if the value is absent.
  template <class T>
  void into(T& target) const {
    if (*this) target = as<T>();
  }
  template <class T>
  void into(std::optional<T>& target) const {
    if (*this) target = as<T>();
  }

  /// The enum value whose name this is, in any letter case.
  template <class Enum>
  [[nodiscard]] Enum oneOf(std::span<const std::string_view> names) const {
    return static_cast<Enum>(indexIn(names));
  }

  [[noreturn]] void refuse(const std::string& cause) const;
  /// The value's text, if it is of this kind.
  const std::string& expect(Json::Kind kind, const char* description) const;

 private:
  Field(const Json* json, const Field* parent, std::string_view name) : json_(json), parent_(parent), name_(name) {}
  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::vector<Field> children(Json::Kind kind, const char* description) const;
  [[nodiscard]] std::size_t indexIn(std::span<const std::string_view> names) const;

  const Json* json_;
  const Field* parent_ = nullptr;
  std::string_view name_;
};

void read(const Field& field, std::string& text);
void read(const Field& field, bool& flag);
void read(const Field& field, double& number);
void read(const Field& field, std::int64_t& number);
void read(const Field& field, int& number);
void read(const Field& field, Duration& duration);
void read(const Field& field, Time& time);
void read(const Field& field, JsonText& json);

/// An object of names and values. A number counts as its text; a null value is left out.
void read(const Field& field, Headers& headers);

template <class T>
void read(const Field& field, std::vector<T>& list) {
  for (const Field& item : field.items()) list.push_back(item.as<T>());
}

template <class T>
T fromJson(std::string_view text) {
  const Json json = Json::parse(text);
  return Field(json).as<T>();
}

}  // namespace outbox
