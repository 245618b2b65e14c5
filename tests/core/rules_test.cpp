// The pure rules, by example.
#include <gtest/gtest.h>

#include "codec/request_json.h"
#include "outbox/error.h"
#include "rules/backoff.h"
#include "text/url.h"

namespace outbox::test {
namespace {

using namespace std::chrono_literals;

TEST(Urls, AreEncodedOnceAndOtherwiseKept) {
  for (const auto& [given, sent] : std::initializer_list<std::pair<const char*, const char*>>{
           {"HTTPS://API.test:443", "https://api.test/"},
           {"http://a.test:8080?x=1#part", "http://a.test:8080/?x=1"},
           {"http://[::1]:81/a/../b//c", "http://[::1]:81/a/../b//c"},
           {"https://a.test/a%2Fb c/ü?s=x%2By%3D+", "https://a.test/a%2Fb%20c/%C3%BC?s=x%2By%3D+"}}) {
    EXPECT_EQ(Url::parse(given).str(), sent);
  }
}

TEST(Urls, ThatCannotBeSentAreRefused) {
  for (const char* url : {"a.test/x", "ftp://a.test/", "http://", "http://a.test:99999/", "http://me:secret@a.test/",
                          "http://a.test/\r\nX: y", "http://a b.test/"}) {
    EXPECT_THROW(Url::parse(url), Error) << url;
  }
}

TEST(Urls, TheLimitCountsWhatIsSent) {
  std::string url = "https://a.test/?";
  for (int i = 0; i < 10'920; ++i) url += "é";
  EXPECT_EQ(Url::parse(Url::parse(url).str()).str().size(), 64U << 10U);
  EXPECT_THROW(Url::parse(url + 'x'), Error);
}

TEST(Urls, ALocationIsResolvedAsRfc3986Says) {
  const Url base = Url::parse("http://a/b/c/d;p?q");
  for (const auto& [location, target] :
       std::initializer_list<std::pair<const char*, const char*>>{{"g", "http://a/b/c/g"},
                                                                  {"./g", "http://a/b/c/g"},
                                                                  {"/g", "http://a/g"},
                                                                  {"//g", "http://g/"},
                                                                  {"?y", "http://a/b/c/d;p?y"},
                                                                  {"../g", "http://a/b/g"},
                                                                  {"../../../g", "http://a/g"}}) {
    EXPECT_EQ(base.resolve(location).str(), target);
  }
}

TEST(RetryAfter, ReadsSecondsAndAllThreeDateFormats) {
  const Time now(1'800'000'000s);
  const auto wait = [&](const char* text) { return retryAfter({503, {{"retry-after", text}}, ""}, now); };
  EXPECT_EQ(wait("120"), now + 2min);
  for (const char* date :
       {"Sat, 06 Nov 2049 08:49:37 GMT", "Saturday, 06-Nov-49 08:49:37 GMT", "Sat Nov  6 08:49:37 2049"}) {
    EXPECT_EQ(wait(date), Time(2'519'801'377s)) << date;
  }
  EXPECT_GT(wait("99999999999999999999999"), now + 24h * 365);
  for (const char* unreadable : {"", "soon", "-1", "1.5"}) EXPECT_EQ(wait(unreadable), std::nullopt) << unreadable;
}

TEST(JsonTexts, KeepOrderAndDigitsAndRefuseWhatIsNotJson) {
  EXPECT_EQ(JsonText::parse(R"( {"b": 18446744073709551615, "a": [1.10, -0, 1E2]} )").str(),
            R"({"b":18446744073709551615,"a":[1.10,-0,1E2]})");
  EXPECT_NO_THROW(JsonText::parse(std::string(256, '[') + std::string(256, ']')));
  EXPECT_THROW(JsonText::parse(std::string(257, '[') + std::string(257, ']')), Error);
  for (const char* text : {"", "{", "[1,]", "1 2", "\"\xff\"", "NaN"})
    EXPECT_THROW(JsonText::parse(text), Error) << text;
}

TEST(JsonTexts, KeepHalfAnEmojiAsJavaScriptWroteIt) {
  for (const char* text : {R"("cut \ud83d")", R"("\ude00 first")", R"({"\ud83d":["�\ud83d😀\ude00�","\\ud83d"],"�":1})",
                           R"(["\ud83d\ud83d\n","\\\ude00"])"}) {
    EXPECT_EQ(JsonText::parse(text).str(), text);
  }
  EXPECT_EQ(JsonText::parse(R"(["\uFFFD\uD83D\uD83D\uDE00"])").str(), R"(["�\uD83D😀"])");
  for (const char* text : {R"(\ud83d)", R"("\ud83)", R"("\ud8zz")"}) EXPECT_THROW(JsonText::parse(text), Error) << text;
}

TEST(JsonTexts, HalfAnEmojiIsReplacedInAFormAndRefusedInAName) {
  const auto request =
      fromJson<Request>(R"({"vars":"\ud83e","form":[{"name":"a","string":"b\ude00"}],"data":{"c":"\ud83c"}})");
  for (const char* json : {R"({"id":"\ud83d"})", R"({"data":1,"lane":"\ud83d"})", R"({"headers":{"\ud83d":"a"}})"}) {
    EXPECT_THROW(fromJson<Request>(json), Error) << json;
  }
  EXPECT_EQ(request.vars.str(), R"("\ud83e")");
  EXPECT_EQ(request.form, (std::vector<FormField>{{"a", "b�"}}));
  EXPECT_EQ(request.data.value_or(JsonText()).str(), R"({"c":"\ud83c"})");
}

}  // namespace
}  // namespace outbox::test
