// What is in the files when a commit returns, though its writes are joined.
#include <gtest/gtest.h>

#include <filesystem>

#include "store/sqlite.h"
#include "support/files.h"

namespace outbox::test {
namespace {

class Wal : public testing::Test {
 protected:
  Wal() {
    database.execute("PRAGMA page_size = 2048");
    database.useWal();
    database.execute("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0; CREATE TABLE numbers (n, padding)");
  }

  void insert(int rows) {
    for (; rows > 0; --rows) database.run("INSERT INTO numbers VALUES (1, zeroblob(1500))");
  }

  /// As the next start would find it, after a kill.
  int sumInACopy() const {
    const TempFolder copy;
    for (const char* name : {"db", "db-wal"}) std::filesystem::copy_file(folder / name, copy / name);
    Database recovered(copy / "db", nullptr);
    EXPECT_EQ(recovered.findDamage(), std::nullopt);
    return recovered.first<int>("SELECT sum(n) FROM numbers").value_or(0);
  }

  TempFolder folder;
  Database database{folder.write("db", ""), nullptr};
};

TEST_F(Wal, HoldsACommitOfAnyNumberOfPages) {
  int sum = 0;
  for (int rows = 1; rows <= 64; sum += rows++) {
    database.run("BEGIN");
    insert(rows);
    database.commit();
    ASSERT_EQ(sumInACopy(), sum + rows);
  }
  database.run("BEGIN");
  database.run("UPDATE numbers SET n = 2 WHERE rowid = 1");
  database.commit();
  EXPECT_EQ(sumInACopy(), sum + 1);
}

// SQLite writes such a page over its first frame, and then corrects the checksum in each later header.
TEST_F(Wal, HoldsACommitThatChangedPagesAfterTheyHadLeftTheCache) {
  database.execute("PRAGMA cache_size = 10; BEGIN");
  insert(200);
  database.run("UPDATE numbers SET n = 2");
  database.commit();
  EXPECT_EQ(sumInACopy(), 400);
}

}  // namespace
}  // namespace outbox::test
