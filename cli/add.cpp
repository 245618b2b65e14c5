#include <deque>
#include <filesystem>

#include "input.h"
#include "link.h"
#include "os/environment.h"
#include "terminal.h"
#include "text/url.h"

namespace outbox::cli {
namespace {

/// Keeps many lines on their way at once, so that they share flushes, and reports them in their order.
class Adder {
 public:
  explicit Adder(const Invocation& call) : call_(call), input_(call.input), link_(call) {}

  int run() {
    constexpr std::size_t kMostLines = 4096;
    constexpr std::size_t kMostBytes = 4 << 20;
    LineSplitter splitter([this](std::int64_t number, std::optional<std::string_view> text) { submit(number, text); });
    for (bool open = true; open || !lines_.empty(); report()) {
      const bool wantsInput = open && lines_.size() < kMostLines && bytes_ < kMostBytes;
      if (!link_.pump(wantsInput ? input_.fd() : -1)) continue;
      const std::string_view text = input_.read();
      open = !text.empty();
      open ? splitter.feed(text) : splitter.finish();
    }
    return refused_ ? kFailure : kSuccess;
  }

 private:
  struct Line {
    std::int64_t number;
    std::size_t bytes;
    std::optional<std::string> id{};
    std::optional<Error> error{};
  };

  void submit(std::int64_t number, std::optional<std::string_view> text) {
    Line& line = lines_.emplace_back(Line{number, text.value_or("").size()});
    bytes_ += line.bytes;
    if (!text) {
      line.error = Error(ErrorCode::Invalid, "it is longer than the limit of 64 MiB");
      return;
    }
    link_.post(operation("enqueue").field("defaultId", random_.uuid(systemTime())).field("cwd", folder_), *text,
               {.onValue = [&line](const Field& id) { line.id = id.as<std::string>(); },
                .onError = [&line](const Error& error) { line.error = error; }});
  }

  void report() {
    for (; !lines_.empty() && (lines_.front().id || lines_.front().error); lines_.pop_front()) {
      const Line& line = lines_.front();
      bytes_ -= line.bytes;
      if (line.error) {
        refused_ = true;
        note((call_.input == "-" ? "" : call_.input + ": ") + "line " + std::to_string(line.number) + ": " +
             describe(*line.error));
      } else if (call_.json) {
        printLine(JsonWriter().open('{').field("id", line.id).field("line", line.number).close('}').take());
      } else {
        printLine(printable(line.id.value_or("")));
      }
    }
    flushOutput();
  }

  const Invocation& call_;
  const std::string folder_ = toPortablePath(std::filesystem::current_path().string());
  Random random_;
  std::deque<Line> lines_;
  std::size_t bytes_ = 0;
  bool refused_ = false;
  Input input_;
  Link link_;
};

}  // namespace

int add(const Invocation& call) { return Adder(call).run(); }

}  // namespace outbox::cli
