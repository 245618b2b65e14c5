// Offsets past 2 and 4 GiB, where a 32-bit off_t or size_t would wrap.
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>

#include "support/rig.h"

namespace outbox::test {
namespace {

TEST(LargeFile, IsSentInPartsFromItsFirstByteToItsLast) {
  ASSERT_EQ(sizeof(void*), 4);
  constexpr std::int64_t kFirstPart = (std::int64_t{4} << 30) + 5;
  constexpr std::string_view kEnd = "the end of part one";
  const std::string tail = noise(1000);
  Rig rig;
  const std::string path = rig.folder.write("sparse", "");
  std::ofstream(path, std::ios::binary).seekp(kFirstPart - std::ssize(kEnd)) << kEnd << tail;

  Request request{.id = "video", .file = path, .fileMode = FileMode::Reference};
  request.parts = {{"https://api.test/1", {0, kFirstPart}}, {"https://api.test/2", {kFirstPart, kFirstPart + 1000}}};
  rig.await(rig.queue().enqueue(request));
  EXPECT_EQ(rig.row("video").totalBytes, kFirstPart + 1000);

  const Task first = rig.task("/1");
  EXPECT_EQ(first.body->size(), kFirstPart);
  const auto reader = first.body->open();
  std::string piece(1 << 20, '\0');
  std::string last;
  std::int64_t total = 0;
  while (const std::size_t count = reader->read(piece.data(), piece.size())) {
    total += static_cast<std::int64_t>(count);
    const std::size_t kept = std::min(count, kEnd.size());
    last.append(piece, count - kept, kept);
  }
  EXPECT_EQ(total, kFirstPart);
  EXPECT_TRUE(last.ends_with(kEnd));

  rig.respond(first, 200);
  rig.kill();
  EXPECT_EQ(rig.row("video").bytesSent, kFirstPart);
  rig.settle();
  EXPECT_TRUE(bodyOf(rig.task("/2")) == tail);
  rig.respond(rig.task("/2"), 200);
  EXPECT_EQ(rig.row("video").state, State::Completed);
}

}  // namespace
}  // namespace outbox::test
