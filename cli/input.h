#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "ipc/socket.h"

namespace outbox::cli {

/// A file, a pipe, or standard input for "-". Failures throw Error (FileMissing).
class Input {
 public:
  explicit Input(std::string name);

  [[nodiscard]] int fd() const { return fd_.get(); }
  /// What is there, after waiting for at least one byte. Empty at the end. Good until the next call.
  std::string_view read();
  /// All of it, without a byte-order mark. Refuses more than 64 MiB.
  std::string readAll();

 private:
  [[noreturn]] void fail() const;

  std::string name_;
  ipc::Descriptor fd_;
  std::string buffer_ = std::string(256 << 10, '\0');
};

/// Cuts text into lines that end in LF, CRLF or CR, and leaves out blank ones.
class LineSplitter {
 public:
  /// Takes a line's number and text. The text is unset for a line past 64 MiB, which is never held whole.
  using Visitor = std::function<void(std::int64_t, std::optional<std::string_view>)>;

  explicit LineSplitter(Visitor visit) : visit_(std::move(visit)) {}
  void feed(std::string_view text);
  /// The last line needs no ending.
  void finish() { endLine(); }

 private:
  void endLine();

  Visitor visit_;
  std::string line_;
  std::int64_t number_ = 1;
  bool tooLong_ = false;
  bool afterCarriageReturn_ = false;
};

}  // namespace outbox::cli
