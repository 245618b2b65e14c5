#include "faults/sim/server.h"

#include "support/rig.h"
#include "text/url.h"

namespace outbox::sim {
namespace {

void requireBytes(bool right, const Task& task) {
  if (!right) throw Violation("the server got wrong bytes at " + task.url);
}

}  // namespace

Response Server::accept(const Order& order, const Task& task, const std::string& bytes) {
  const Sent sent(task);
  if (sent.token && sent.token < oldestToken) return {401, {}, ""};
  if (order.kind == Order::Kind::Tus) return acceptTus(order, task, bytes);
  std::set<int>& parts = parts_[order.body];
  if (sent.step == "whole") {
    requireBytes(
        order.kind == Order::Kind::Form ? bytes.find(order.payload()) != std::string::npos : bytes == order.payload(),
        task);
    whole_.insert(order.body);
  } else if (sent.step == "complete") {
    requireBytes(
        parts.size() == Order::kPartCount && bytes.find("<PartNumber>4</PartNumber><ETag>3<") != std::string::npos,
        task);
    whole_.insert(order.body);
  } else {
    const int part = std::stoi(sent.step);
    requireBytes(bytes == order.payload().substr(static_cast<std::size_t>(part * Order::kPartBytes), Order::kPartBytes),
                 task);
    parts.insert(part);
    if (order.kind == Order::Kind::Parts && parts.size() == Order::kPartCount) whole_.insert(order.body);
  }
  return {200, {{"etag", sent.step}}, "stored"};
}

Response Server::redirect(const Order& order, const Task& task, bool toOtherOrigin) {
  std::string location = task.url + (task.url.find('?') == std::string::npos ? "?" : "&");
  location += "hops=" + std::to_string(Sent(task).hops + 1);
  // A tus upload that was created elsewhere would stay there.
  if (toOtherOrigin && order.kind != Order::Kind::Tus)
    location.replace(0, Sent::kOtherOrigin.size(), Sent::kOtherOrigin);
  return {307, {{"location", location}}, ""};
}

Response Server::acceptTus(const Order& order, const Task& task, const std::string& bytes) {
  const std::string url(withoutQuery(task.url));
  if (task.method == "POST") {
    const std::string location = url + "-upload-" + std::to_string(++uploads_);
    offsets_[location] = 0;
    return {201, {{"location", location}}, ""};
  }
  const auto found = offsets_.find(url);
  if (found == offsets_.end()) return {404, {}, ""};
  std::size_t& offset = found->second;
  if (task.method == "PATCH") {
    if (test::headerOf(task, "Upload-Offset") != std::to_string(offset)) return {409, {}, ""};
    requireBytes(bytes == order.payload().substr(offset, bytes.size()), task);
    offset += bytes.size();
    if (offset == order.payload().size()) whole_.insert(order.body);
  }
  return {204, {{"upload-offset", std::to_string(offset)}}, ""};
}

}  // namespace outbox::sim
