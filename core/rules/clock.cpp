#include "rules/clock.h"

#include <algorithm>

namespace outbox {
namespace {

/// The two clocks are not read at the same instant.
bool agree(Duration byWall, Duration byUptime) {
  return byWall >= Duration::zero() && std::chrono::abs(byWall - byUptime) <= Duration(100);
}

}  // namespace

Now advanced(const Now& earlier, ClockReading reading) {
  const Duration byWall = reading.wall - earlier.wall;
  const Duration byUptime = reading.uptime - earlier.uptime;
  return {reading, earlier.steady + (agree(byWall, byUptime) ? byWall : byUptime), earlier.unproven};
}

Now reopened(const Now& earlier, ClockReading reading) {
  const Duration byWall = reading.wall - earlier.wall;
  const Duration byUptime = reading.uptime - (reading.uptime >= earlier.uptime ? earlier.uptime : Duration::zero());
  if (agree(byWall, byUptime)) return {reading, earlier.steady + byWall, earlier.unproven};
  // Three days switched off look the same as a clock that was set three days ahead. A retry that comes early does
  // little harm, and an expiry that does loses work: so waits count the longer time, and lifetimes the shorter.
  const Duration longer = std::max(byWall, byUptime);
  const Duration shorter = std::clamp(byWall, Duration::zero(), byUptime);
  return {reading, earlier.steady + longer, earlier.unproven + longer - shorter};
}

}  // namespace outbox
