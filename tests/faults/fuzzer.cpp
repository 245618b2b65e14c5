// libFuzzer over all that the project parses itself. An input's first byte chooses the parser. The queue is on a
// disk in memory and has no network, so no input can name a real file or host.
#include <cstdlib>

#include "codec/request_json.h"
#include "faults/sim/memory_disk.h"
#include "legacy/v9_format.h"
#include "protocol/session.h"
#include "rules/validation.h"
#include "support/rig.h"
#include "text/text.h"

namespace outbox {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

std::string_view takeUntil(std::string_view& text, char end) {
  const std::string_view piece = text.substr(0, text.find(end));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return piece;
}

/// A queue whose every message must be JSON.
class Served {
 public:
  Served() {
    disk_.put("f", "0123456789");
    rig.options.directory = "/queue";
    session_ = std::make_unique<protocol::Session>(
        rig.queue(), [this](const std::string& message) { messages_.push_back(message); });
    send(R"({"op":"subscribe","events":["state","progress","attempt","diagnostic"]})");
  }

  void send(std::string_view command, std::string_view payload = {}) {
    session_->handle(command, payload);
    rig.settle();
    for (const std::string& message : std::exchange(messages_, {})) {
      try {
        Json::parse(message);
      } catch (const Error&) {
        std::abort();
      }
    }
    require(!disk_.find("/queue/outbox.damaged"));
  }

 private:
  sim::MemoryDisk disk_;
  std::vector<std::string> messages_;

 public:
  test::Rig rig{{}, disk_};

 private:
  std::unique_ptr<protocol::Session> session_;
};

/// What is accepted must be stored in a form that reads back the same, and must not break out of its header.
void fuzzRequest(std::string_view text) {
  const Request request = checkedRequest(fromJson<Request>(text), {}, Time(std::chrono::hours(500'000)));
  require(request.url.find_first_of("\r\n ") == std::string::npos);
  for (const Header& header : request.headers)
    require((header.name + header.value).find_first_of("\r\n") == std::string::npos);
  const std::string stored = toJson(request);
  try {
    require(toJson(fromJson<Request>(stored)) == stored);
  } catch (const Error&) {
    std::abort();
  }
}

/// Lines as on the socket: a command, a tab and a payload.
void fuzzMessages(std::string_view text) {
  Served served;
  for (int lines = 0; lines < 8 && !text.empty(); ++lines) {
    std::string_view line = takeUntil(text, '\n');
    const std::string_view command = takeUntil(line, '\t');
    served.send(command, line);
  }
}

/// A request, then responses to it: a status, header lines, an empty line and a body, each ended by a form feed.
void fuzzResponses(std::string_view text) {
  Served served;
  served.send(R"({"op":"enqueue"})", takeUntil(text, '\n'));
  for (int count = 0; count < 6 && !text.empty() && !served.rig.wire.open.empty(); ++count) {
    std::string_view response = takeUntil(text, '\f');
    ResponseBuilder builder;
    require(builder.begin(static_cast<int>(parseDigits(takeUntil(response, '\n')).value_or(200) % 1000)));
    for (std::string_view line; !(line = takeUntil(response, '\n')).empty();) {
      const std::string_view name = takeUntil(line, ':');
      require(builder.addHeader(name, line));
    }
    require(builder.append(response));
    served.rig.report(served.rig.wire.open[0], {.response = builder.finish()});
    served.rig.advance(std::chrono::seconds(3));
  }
  served.send(R"({"op":"results"})");
}

void fuzzVersion9(std::string_view text) {
  if (text.starts_with('e')) {
    if (const auto event = v9::parseEvent(text.substr(1))) require(!event->id.empty());
  } else if (text.starts_with('m')) {
    require(!v9::parseManifest(text.substr(1)).parts.empty());
  } else {
    require(isUtf8(v9::idOfFolder(std::string(text))));
  }
}

}  // namespace
}  // namespace outbox

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace outbox;
  if (size == 0) return -1;
  try {
    const std::string_view text(data + 1, size - 1);
    if (*data == 'q') fuzzRequest(text);
    if (*data == 'm') fuzzMessages(text);
    if (*data == 'r') fuzzResponses(text);
    if (*data == '9') fuzzVersion9(text);
  } catch (const Error& refusal) {
    require(refusal.code() == ErrorCode::Invalid);
  }
  return 0;
}
