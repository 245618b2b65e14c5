// Options::openContent: sources that only the host can read.
#include <gmock/gmock.h>

#include "store/body.h"
#include "support/rig.h"

namespace outbox::test {
namespace {

class ContentUri : public testing::Test {
 protected:
  ContentUri() {
    rig.options.openContent = [this](const std::string& uri) {
      ++opened;
      if (!served.contains(uri)) throw Error(ErrorCode::FileMissing, "cannot read " + uri);
      return SegmentedBody(systemDisk(), {served[uri]}).open();
    };
  }

  std::optional<ErrorCode> refusalOf(const std::string& json) {
    try {
      rig.enqueue(json);
      return std::nullopt;
    } catch (const Error& error) {
      return error.code();
    }
  }
  [[nodiscard]] std::size_t copies() const { return filesBelow(rig.folder / "queue/outbox-bodies").size(); }

  const std::string photo = R"({"id": "a", "file": "content://media/7"})";
  std::map<std::string, std::string> served{{"content://media/7", noise(600'000)}};
  int opened = 0;
  Rig rig;
};

TEST_F(ContentUri, IsCopiedOffTheQueuesThreadInEveryFileMode) {
  for (const std::string mode : {"copy", "move", "reference"}) {
    served["content://media/8"] = noise(300'000) + mode;
    opened = 0;
    rig.holdJobs = true;
    auto reply =
        rig.queue().enqueue(Rig::request(R"({"id": "a", "file": "content://media/8", "fileMode": ")" + mode + "\"}"));
    rig.settle();
    EXPECT_EQ(opened, 0);
    rig.holdJobs = false;
    rig.await(std::move(reply));
    served.clear();
    EXPECT_TRUE(bodyOf(rig.task()) == noise(300'000) + mode);
    rig.await(rig.queue().clear());
  }
}

TEST_F(ContentUri, GoesInAFormBesideAFile) {
  rig.enqueue(R"({"id": "a", "form": [{"name": "n", "path": ")" + rig.folder.write("note", "a note") +
              R"("}, {"name": "p", "path": "content://media/7"}]})");
  const std::string body = bodyOf(rig.task());
  EXPECT_THAT(body, testing::HasSubstr("a note"));
  EXPECT_TRUE(body.find(noise(600'000)) != std::string::npos);
}

TEST_F(ContentUri, IsTheSameBodyOnlyWithTheSameBytes) {
  rig.enqueue(photo);
  rig.enqueue(photo);
  EXPECT_EQ(rig.wire.made.size(), 1U);
  ++served["content://media/7"][1000];
  EXPECT_EQ(refusalOf(photo), ErrorCode::Running);
  EXPECT_EQ(copies(), 1U);
}

TEST_F(ContentUri, ThatCannotBeReadIsMissingUnlessTheQueueHoldsItsBytes) {
  rig.enqueue(photo);
  served.clear();
  EXPECT_EQ(refusalOf(photo), std::nullopt);
  EXPECT_TRUE(bodyOf(rig.task()) == noise(600'000));
  EXPECT_EQ(refusalOf(R"({"id": "b", "file": "content://media/7"})"), ErrorCode::FileMissing);
  EXPECT_EQ(copies(), 1U);
}

TEST_F(ContentUri, MustBeCoveredByItsParts) {
  EXPECT_EQ(refusalOf(R"({"id": "a", "file": "content://media/7",
                          "parts": [{"url": "https://api.test/1", "range": {"start": 0, "end": 5}}]})"),
            ErrorCode::Invalid);
  EXPECT_EQ(copies(), 0U);
}

TEST_F(ContentUri, IsRefusedWhereTheHostOpensNone) {
  rig.options.openContent = nullptr;
  EXPECT_EQ(refusalOf(photo), ErrorCode::Invalid);
}

}  // namespace
}  // namespace outbox::test
