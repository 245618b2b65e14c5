#pragma once

#include <map>
#include <set>

#include "faults/sim/order.h"
#include "faults/sim/violation.h"

namespace outbox::sim {

/// Takes whole bodies, parts, S3's completion and tus, and checks every byte.
class Server {
 public:
  /// Throws Violation for bytes that are not the order's.
  Response accept(const Order& order, const Task& task, const std::string& bytes);
  static Response redirect(const Order& order, const Task& task, bool toOtherOrigin);
  [[nodiscard]] bool has(const Order& order) const { return whole_.contains(order.body); }
  void forgetTusUploads() { offsets_.clear(); }

  /// Older tokens get a 401.
  int oldestToken = 0;

 private:
  Response acceptTus(const Order& order, const Task& task, const std::string& bytes);

  std::set<int> whole_;
  std::map<int, std::set<int>> parts_;
  std::map<std::string, std::size_t> offsets_;
  int uploads_ = 0;
};

}  // namespace outbox::sim
