#include "queue/credentials.h"

#include <algorithm>
#include <set>

#include "queue/controls.h"
#include "text/headers.h"
#include "text/refusal.h"
#include "text/url.h"
#include "upload/upload.h"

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
    if (!takesHeaders(record)) return;
    try {
      const std::set<std::string> origins = originsOf(record);
      if (scope.origin && !origins.contains(*scope.origin)) return;
      patchHeaders(record, patch, origins.size() > 1 ? scope.origin : std::nullopt);
      renewed(record);
      ++count;
    } catch (const DamagedRow& damage) {
      ledger_.setAside(record, damage);
    }
  });
  return count;
}

std::set<std::string> Credentials::originsOf(const Record& record) {
  ContentTable& contents = context_.store.contents;
  std::set<std::string> origins{record.group.origin};
  const std::vector<Part> parts = contents.parts(record.seq);
  for (const Part& part : parts) origins.insert(storedOrigin(part.url));
  if (parts.empty()) return origins;
  if (const auto call = contents.load(record.seq).request.complete) origins.insert(storedOrigin(call->url));
  return origins;
}

/// The request's own headers go to every URL, so with `only` each URL of that origin gets the patch instead.
void Credentials::patchHeaders(const Record& record, const Headers& patch, const std::optional<std::string>& only) {
  const auto patchOwn = [&](Headers& headers, const std::string& url) {
    if (!only) return replaceCarried(headers, patch);
    if (storedOrigin(url) != *only) return false;
    headers = merged(std::move(headers), patch);
    return true;
  };
  ContentTable& contents = context_.store.contents;
  Request request = contents.load(record.seq).request;
  if (!only) request.headers = merged(std::move(request.headers), patch);
  if (request.complete) patchOwn(request.complete->headers, request.complete->url);
  contents.updateRequest(record.seq, request);
  int number = 0;
  for (Part& part : contents.parts(record.seq)) {
    if (patchOwn(part.headers, part.url)) contents.writePart(record.seq, number, part);
    ++number;
  }
}

std::vector<std::string> Credentials::origins(const Keys& keys) {
  std::set<std::string> found;
  context_.store.requests.each(keys, [&](Record& record) {
    try {
      if (takesHeaders(record)) found.merge(originsOf(record));
    } catch (const DamagedRow& damage) {
      ledger_.setAside(record, damage);
    }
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
  const std::string origin = Url::parse(parts.empty() ? request.url : parts[0].url).origin;
  // What the old URL led to is kept, unless it is what was refused, or lies with another server.
  if (record.parked || origin != record.group.origin) {
    const Content content = contents.load(record.seq);
    if (makeUpload({record, content, contents, context_.files, {}})->forgetServer()) {
      ledger_.cancelTasks(record.seq);
      ledger_.wantTasks(record.seq);
    }
  }
  record.group.origin = origin;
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
