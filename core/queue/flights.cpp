#include "queue/flights.h"

#include <algorithm>

namespace outbox {

Flights::Flights(Context& context) : context_(context) {
  for (const StoredTask& task : context.store.tasks.load()) {
    static_cast<StoredTask&>(requests_[task.key.seq].flights.emplace_back()) = task;
  }
}

std::vector<std::int64_t> Flights::seqs() const {
  std::vector<std::int64_t> result;
  result.reserve(requests_.size());
  for (const auto& [seq, request] : requests_) result.push_back(seq);
  return result;
}

std::vector<Flight> Flights::of(std::int64_t seq) const {
  return any(seq) ? requests_.at(seq).flights : std::vector<Flight>();
}

std::vector<Flight> Flights::all() const {
  std::vector<Flight> result;
  for (const auto& [seq, request] : requests_)
    result.insert(result.end(), request.flights.begin(), request.flights.end());
  return result;
}

std::int64_t Flights::bytesSent(std::int64_t seq) const {
  std::int64_t bytes = 0;
  if (!any(seq)) return bytes;
  for (const Flight& flight : requests_.at(seq).flights) bytes += std::min(flight.bytesSent, flight.bodyBytes);
  return bytes;
}

Flight* Flights::find(const TaskKey& key) {
  if (!any(key.seq)) return nullptr;
  auto& flights = requests_.at(key.seq).flights;
  const auto found = std::ranges::find(flights, key, &Flight::key);
  return found == flights.end() ? nullptr : &*found;
}

void Flights::undoWithTurn(std::int64_t seq) {
  context_.turn.onRollback.emplace_back([this, seq, before = any(seq) ? requests_.at(seq) : OfRequest()] {
    requests_[seq] = before;
    if (before.flights.empty()) requests_.erase(seq);
    context_.board.setInFlightBytes(seq, bytesSent(seq));
  });
}

void Flights::add(const Flight& flight, const Record& record) {
  undoWithTurn(record.seq);
  OfRequest& request = requests_[record.seq];
  request.group = record.group;
  request.large = record.totalBytes >= kLargeBytes;
  request.flights.push_back(flight);
  context_.store.tasks.write(flight);
}

void Flights::remove(const TaskKey& key) {
  undoWithTurn(key.seq);
  auto& flights = requests_[key.seq].flights;
  std::erase_if(flights, [&](const Flight& flight) { return flight.key == key; });
  if (flights.empty()) requests_.erase(key.seq);
  context_.board.setInFlightBytes(key.seq, bytesSent(key.seq));
  context_.store.tasks.erase(key);
}

void Flights::markMissed(const TaskKey& key) {
  Flight* flight = find(key);
  if (flight == nullptr) return;
  undoWithTurn(key.seq);
  flight->missed = true;
  flight->connected = false;
  context_.store.tasks.write(*flight);
}

void Flights::setBytesSent(Flight& flight, std::int64_t bytes) {
  flight.bytesSent = std::max<std::int64_t>(bytes, 0);
  context_.board.setInFlightBytes(flight.key.seq, bytesSent(flight.key.seq));
}

bool Flights::takeProgressTurn(std::int64_t seq) {
  constexpr Duration kInterval(100);
  if (!any(seq)) return true;
  Time& last = requests_.at(seq).lastProgressAt;
  if (std::chrono::abs(context_.turn.now - last) < kInterval) return false;
  last = context_.turn.now;
  return true;
}

}  // namespace outbox
