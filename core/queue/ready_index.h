#pragma once

#include <compare>
#include <map>
#include <optional>
#include <set>

#include "store/request_table.h"

namespace outbox {

/// The oldest ready request of each group. A group that is held, however long it is, costs the others one
/// look and no write.
class ReadyIndex {
 public:
  struct Head {
    bool normal;  ///< High priority sorts first.
    std::int64_t seq;
    Group group;
    auto operator<=>(const Head&) const = default;
  };

  explicit ReadyIndex(RequestTable& requests) : requests_(requests) {}

  /// In the order in which they should go. Good until the next call on this object.
  const std::set<Head>& heads();

  /// A record was written or erased. Each group is unset unless the record was, or is, ready.
  void moved(std::int64_t seq, const std::optional<Group>& from, const std::optional<Group>& to);
  /// After a rollback: reads everything from the store again.
  void invalidate() { loaded_ = false; }

 private:
  void setHead(const Group& group, std::optional<std::int64_t> seq);

  RequestTable& requests_;
  bool loaded_ = false;
  std::map<Group, std::int64_t> seqs_;
  std::set<Head> heads_;
  std::set<Group> stale_;
};

}  // namespace outbox
