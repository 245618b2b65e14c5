#include "store/page_wiper.h"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <span>

namespace outbox {
namespace {

/// The layout is that of section 1.6 of SQLite's file format.
void wipeGap(std::span<unsigned char> page) {
  const bool interior = page[0] == 2 || page[0] == 5;
  const bool leaf = page[0] == 10 || page[0] == 13;
  const auto numberAt = [&](std::size_t offset) { return std::size_t{page[offset]} << 8U | page[offset + 1]; };
  const std::size_t pointersEnd = (leaf ? 8 : 12) + 2 * numberAt(3);
  const std::size_t cellsStart = numberAt(5);
  if ((interior || leaf) && pointersEnd < cellsStart && cellsStart <= page.size()) {
    std::ranges::fill(page.subspan(pointersEnd, cellsStart - pointersEnd), 0);
  }
}

}  // namespace

/// The file's own methods, but for xWrite.
struct PageWiper::Methods : sqlite3_io_methods {
  explicit Methods(const sqlite3_io_methods& own) : sqlite3_io_methods(own), ownWrite(own.xWrite) { xWrite = write; }

  static int write(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
    const auto& self = *static_cast<const Methods*>(file->pMethods);
    std::array<unsigned char, 4096> page;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled below.
    if (size != self.pageBytes || size > std::ssize(page) || offset == 0 || self.isPointerMap(offset / size + 1)) {
      return self.ownWrite(file, bytes, size, offset);
    }
    std::copy_n(static_cast<const unsigned char*>(bytes), size, page.begin());
    wipeGap(std::span(page).first(static_cast<std::size_t>(size)));
    return self.ownWrite(file, page.data(), size, offset);
  }

  /// Such a page can begin like a b-tree's. Section 1.8 of the file format says where they stand.
  [[nodiscard]] bool isPointerMap(std::int64_t number) const {
    if (!hasPointerMaps) return false;
    const std::int64_t place = number - (number - 2) % (pageBytes / 5 + 1);
    const std::int64_t lockPage = (1 << 30) / pageBytes + 1;
    return number == place + (place == lockPage ? 1 : 0);
  }

  decltype(xWrite) ownWrite;
  int pageBytes = 0;
  bool hasPointerMaps = false;
};

PageWiper::PageWiper(sqlite3_file& file) : methods_(std::make_unique<Methods>(*file.pMethods)) {
  file.pMethods = methods_.get();
}

void PageWiper::setLayout(int pageBytes, bool autoVacuum) {
  methods_->pageBytes = pageBytes;
  methods_->hasPointerMaps = autoVacuum;
}

PageWiper::~PageWiper() = default;

}  // namespace outbox
