#include "queue/credentials.h"

#include <algorithm>
#include <set>

#include "queue/controls.h"
#include "text/headers.h"
#include "text/refusal.h"
#include "text/url.h"

namespace outbox {
namespace {

bool takesHeaders(const Record& record) { return record.sharedHeaders && record.state != State::Completed; }

/// Replaces the headers that are there, and adds none. True if it replaced any.
bool replaceCarried(Headers& headers, const Headers& patch) {
  bool replaced = false;
  for (const Header& header : patch) {
    if (findHeader(headers, header.name) == nullptr) continue;
    setHeader(headers, header);
    replaced = true;
  }
  return replaced;
}

/// The number of the stored part that item `index` of the update is for.
std::size_t partNumber(const std::vector<Part>& parts, const UrlUpdate& update, std::size_t index) {
  const auto& range = update.parts[index].range;
  if (!range) {
    if (update.parts.size() == parts.size()) return index;
    refuse("parts",
           "the request has " + std::to_string(parts.size()) + " parts; list them all, or give each its range");
  }
  const auto found =
      std::ranges::lower_bound(parts, range->start, {}, [](const Part& part) { return part.range.start; });
  if (found == parts.end() || found->range != *range)
    refuse(itemName("parts", index) + ".range", "is not that of a stored part");
  return static_cast<std::size_t>(found - parts.begin());
}

}  // namespace

std::int64_t Credentials::updateHeaders(const Headers& patch, const HeaderScope& scope) {
  std::int64_t count = 0;
  context_.store.requests.each(scope.keys, [&](Record& record) {
    if (!takesHeaders(record) || (scope.origin && record.group.origin != *scope.origin)) return;
    try {
      patchHeaders(record, patch);
      renewed(record);
      ++count;
    } catch (const DamagedRow& damage) {
      ledger_.setAside(record, damage);
    }
  });
  return count;
}

void Credentials::patchHeaders(const Record& record, const Headers& patch) {
  ContentTable& contents = context_.store.contents;
  Request request = contents.load(record.seq).request;
  request.headers = merged(std::move(request.headers), patch);
  if (request.complete) replaceCarried(request.complete->headers, patch);
  contents.updateRequest(record.seq, request);
  int number = 0;
  for (Part& part : contents.parts(record.seq)) {
    if (replaceCarried(part.headers, patch)) contents.writePart(record.seq, number, part);
    ++number;
  }
}

std::vector<std::string> Credentials::origins(const Keys& keys) {
  std::set<std::string> found;
  context_.store.requests.each(keys, [&](const Record& record) {
    if (takesHeaders(record)) found.insert(record.group.origin);
  });
  return {found.begin(), found.end()};
}

void Credentials::updateUrls(const std::string& id, const UrlUpdate& update) {
  Record record = requireRecord(context_, id);
  ContentTable& contents = context_.store.contents;
  Request request = contents.load(record.seq).request;
  std::vector<Part> parts = contents.parts(record.seq);

  if (update.url && !parts.empty()) refuse("url", "the request is sent in parts; give their URLs");
  if (update.url) request.url = *update.url;
  if (update.completeUrl) {
    if (!request.complete) refuse("complete", "the request has no completion call");
    request.complete->url = *update.completeUrl;
    if (update.completeHeaders) request.complete->headers = *update.completeHeaders;
  }
  std::vector<std::size_t> numbers;
  numbers.reserve(update.parts.size());
  for (std::size_t i = 0; i < update.parts.size(); ++i) numbers.push_back(partNumber(parts, update, i));

  for (std::size_t i = 0; i < numbers.size(); ++i) {
    Part& part = parts[numbers[i]];
    part.url = update.parts[i].url;
    part.headers = update.parts[i].headers.value_or(part.headers);
    contents.writePart(record.seq, static_cast<int>(numbers[i]), part);
  }
  contents.updateRequest(record.seq, request);
  record.group.origin = Url::parse(parts.empty() ? request.url : parts[0].url).origin;
  renewed(record);
}

void Credentials::renewed(Record& record) {
  ++record.credentials;
  record.parked = false;
  if (record.state == State::AwaitingAuth) record.state = State::Queued;
  ledger_.remakeUnstartedTasks(record.seq);
  ledger_.save(record);
  context_.store.markForScrub();
}

}  // namespace outbox
