#pragma once

#include "rules/conditions.h"

namespace outbox {

/// What keeps a live request from being sent. The first that applies counts.
enum class Blocker { Pause, Credential, Lane, Offline, Wifi, OriginDown, Backoff, None };

struct Wait {
  Blocker blocker = Blocker::None;
  Time until{};       ///< When its own wait and its origin's are both over. Time{} if they are.
  Time handOverAt{};  ///< The same, but Time{} where the system does the waiting.
  bool mayGo = true;  ///< The transport may have it now, if there is a slot.
};

/// The one answer to "why is this request not being sent?". The scheduler, the request's state, its row and the
/// Outlook, from which Android's jobs are planned, all come from it. `now` is steady time.
Wait whyWaiting(const Record& record, const Conditions& conditions, Time now);
/// The same for a request of the group that nothing of its own holds.
Wait whyWaiting(const Group& group, const Conditions& conditions, Time now, Time ownWait = {});

/// `inFlightBytes` are sent but not yet accepted.
Row rowOf(const Record& record, State shown, JsonText vars, std::int64_t inFlightBytes, const Conditions& conditions,
          const Now& now);

}  // namespace outbox
