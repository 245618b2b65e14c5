#include "queue/ready_index.h"

namespace outbox {

const std::set<ReadyIndex::Head>& ReadyIndex::heads() {
  if (!loaded_) {
    seqs_.clear();
    heads_.clear();
    for (Group& group : requests_.readyGroups()) stale_.insert(std::move(group));
    loaded_ = true;
  }
  for (const Group& group : stale_) setHead(group, requests_.oldestReady(group));
  stale_.clear();
  return heads_;
}

void ReadyIndex::moved(std::int64_t seq, const std::optional<Group>& from, const std::optional<Group>& to) {
  if (from == to) return;
  if (from) stale_.insert(*from);
  if (!to) return;
  const auto head = seqs_.find(*to);
  if (head == seqs_.end() || seq < head->second) setHead(*to, seq);
}

void ReadyIndex::setHead(const Group& group, std::optional<std::int64_t> seq) {
  const bool normal = group.rank == Rank::Normal;
  if (const auto old = seqs_.find(group); old != seqs_.end()) {
    heads_.erase({normal, old->second, group});
    seqs_.erase(old);
  }
  if (!seq) return;
  seqs_.emplace(group, *seq);
  heads_.insert({normal, *seq, group});
}

}  // namespace outbox
