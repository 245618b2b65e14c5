// Properties of the rules. RC_PARAMS="seed=N max_success=N" chooses the cases.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "rules/backoff.h"
#include "rules/relaunch.h"
#include "rules/retry_table.h"
#include "rules/task_key.h"
#include "text/text.h"
#include "text/url.h"

namespace outbox {
namespace {

using namespace std::chrono_literals;

/// RapidCheck's own ranges begin narrow.
int between(int least, int most) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1)); }

RC_GTEST_PROP(Backoff, NeverShrinksAndStaysWithinItsCapAndJitter, ()) {
  const RetryPolicy policy{.base = Duration(between(1, 100'000)), .max = Duration(between(1, 10'000'000))};
  const int streak = between(1, 200);
  const double fraction = between(0, 999) / 1000.0;
  const Duration wait = backoff(policy, streak, fraction);
  RC_ASSERT(wait.count() >= 1);
  RC_ASSERT(wait.count() <= backoff(policy, streak + 1, fraction).count());
  RC_ASSERT(wait.count() <= policy.max.value_or(0ms).count() * 6 / 5 + 1);
  RC_ASSERT(probeWait(policy, streak, fraction).count() <= 300'000);
}

RC_GTEST_PROP(RetryTable, TheFirstRowThatFitsDecides,
              (bool accepts, bool fails, bool parks, bool isTransient, bool exempts)) {
  using Kind = Verdict::Kind;
  const int status = between(100, 599);
  Request request;
  if (accepts) request.accept = {{status}};
  if (fails) request.retry.fail = std::vector{ResponseRule{status}};
  if (parks) request.retry.park = std::vector{ResponseRule{status}};
  if (isTransient) request.retry.transient = std::vector{ResponseRule{status}};
  if (exempts) request.retry.exempt = std::vector{status};
  const Response response{status, {{"location", "/next"}}, ""};

  Kind expected = status == 307 || status == 308 ? Kind::Follow : Kind::Fail;
  if (exempts || status == 408 || status == 429 || status >= 500) expected = Kind::Retry;
  if (status == 401 || status == 403) expected = Kind::Park;
  if (status / 100 == 2) expected = Kind::Accept;
  if (isTransient) expected = Kind::Retry;
  if (parks) expected = Kind::Park;
  if (fails) expected = Kind::Fail;
  if (accepts) expected = Kind::Accept;
  RC_ASSERT(judge(request, {"POST", "https://a.test/"}, {.response = response}, {}).kind == expected);
}

RC_GTEST_PROP(Relaunch, EachTaskIsKeptOrCancelledAndEachKeyHasOneFate, ()) {
  std::vector<HeldTask> held(static_cast<std::size_t>(between(0, 8)));
  for (std::size_t i = 0; i < held.size(); ++i) held[i] = {std::to_string(i), std::to_string(between(0, 5))};
  std::vector<CommittedKey> committed;
  for (int key = between(0, 5); key <= 5; ++key) {
    committed.push_back({std::to_string(key), between(0, 1) == 1, between(0, 1) == 1});
  }
  const RelaunchPlan plan = planRelaunch(held, committed);
  RC_ASSERT(plan.adopt.size() + plan.discard.size() == held.size());
  for (const CommittedKey& entry : committed) {
    const auto goesOn =
        std::ranges::count(plan.adopt, entry.key, &HeldTask::key) + std::ranges::count(plan.await, entry.key);
    RC_ASSERT(goesOn + std::ranges::count(plan.abandon, entry.key) == 1);
    RC_ASSERT(entry.wanted || goesOn == 0);
  }
}

RC_GTEST_PROP(TaskKeys, ReadBackAsTheyWereWritten, (std::uint32_t seq, std::uint32_t generation, std::uint16_t step)) {
  const TaskKey key{seq, generation, step, "0198c2f4-7b1e-7c3a-9d52-6f0e8a41b7c9"};
  RC_ASSERT(TaskKey::parse(key.str()) == key);
}

RC_GTEST_PROP(Urls, AreNeverEncodedTwice, ()) {
  std::string text = "https://a.test/";
  for (int pieces = between(0, 12); pieces > 0; --pieces) {
    text += *rc::gen::element<std::string>("a", " ", "%20", "%2F", "/", "?", "&", "+", "ü", "📷", "..", "=", "%");
  }
  const std::string once = Url::parse(text).str();
  RC_ASSERT(Url::parse(once).str() == once);
  RC_ASSERT(std::ranges::all_of(once, [](unsigned char c) { return c > ' ' && c < 0x7F; }));
}

RC_GTEST_PROP(Paths, OfAnyBytesSurviveJson, (std::string name)) {
  std::erase(name, '\0');
  const std::string portable = toPortablePath("/" + name);
  RC_ASSERT(isUtf8(portable));
  RC_ASSERT(toPath(portable, "file") == "/" + name);
}

RC_GTEST_PROP(Text, ACutNeverLeavesHalfACharacter, (const std::string& bytes)) {
  const std::string text = withValidUtf8(bytes);
  const auto length = static_cast<std::size_t>(between(0, static_cast<int>(text.size())));
  const std::string_view cut = withoutCutCharacter(std::string_view(text).substr(0, length));
  RC_ASSERT(isUtf8(cut));
  RC_ASSERT(cut.size() + 3 >= length);
  RC_ASSERT(fromBase64(base64(bytes)) == bytes);
}

}  // namespace
}  // namespace outbox
