#pragma once

#include <optional>

#include "outbox/types.h"

namespace outbox {

/// What the system's two clocks show.
struct ClockReading {
  Time wall;
  Duration uptime{};  ///< Counts sleep, and nobody can set it.
};

/// The present. Waits and lifetimes measure time that passed, so they are kept in steady time, which is the wall
/// clock until someone sets that. Times that the app sees are on the wall clock.
struct Now : ClockReading {
  Time steady;
  /// Steady time that only one of the two clocks saw pass. It ends waits, but takes nothing from a lifetime.
  Duration unproven{};

  [[nodiscard]] Time toWall(Time time) const { return wall + (time - steady); }
  [[nodiscard]] Time toSteady(Time time) const { return steady + (time - wall); }
  [[nodiscard]] bool wasSetSince(const Now& earlier) const { return toWall(earlier.steady) != earlier.wall; }
};

/// For a queue that has stayed open since `earlier`.
Now advanced(const Now& earlier, ClockReading reading);
/// For one that was closed, perhaps across a reboot or on another machine.
Now reopened(const Now& earlier, ClockReading reading);

/// When a request expires.
struct Deadline {
  Time at{};
  bool fromLifetime = false;  ///< Otherwise the caller named a time on the wall clock.

  static Deadline after(Duration lifetime, const Now& now) { return {now.steady - now.unproven + lifetime, true}; }
  [[nodiscard]] Time steady(const Now& now) const { return fromLifetime ? at + now.unproven : now.toSteady(at); }
  bool operator==(const Deadline&) const = default;
};

/// Keeps the earlier of the two in `time`.
inline void keepEarlier(std::optional<Time>& time, std::optional<Time> other) {
  if (other && (!time || *other < *time)) time = other;
}

}  // namespace outbox
