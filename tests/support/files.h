#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace outbox::test {

/// A new folder, removed with its content.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + '/' + name; }
  /// Writes a file and gives its path.
  std::string write(const std::string& name, std::string_view bytes) const;

 private:
  std::string path_;
};

std::string readFile(const std::string& path);
/// Every regular file below the folder. None if it does not exist.
std::vector<std::string> filesBelow(const std::string& folder);
/// Bytes in which no two stretches are alike.
std::string noise(std::size_t size);

}  // namespace outbox::test
