// The migration of a store, with steps that stand for a later release's.
#include "store/schema.h"

#include <gtest/gtest.h>

#include "support/rig.h"

namespace outbox::test {
namespace {

class Migration : public testing::Test, public Rig {
 protected:
  void SetUp() override {
    enqueue(R"({"id":"a"})");
    close();
  }

  void migrateWith(std::initializer_list<const char*> later) const {
    std::vector<const char*> steps(schemaSteps().begin(), schemaSteps().end());
    steps.insert(steps.end(), later);
    Database database(path(), nullptr);
    migrate(database, steps);
  }

  [[nodiscard]] std::string path() const { return options.directory + "/outbox.db"; }
};

TEST_F(Migration, RunsEachMissingStepOnceAndAnEarlierReleaseThenRefusesTheStore) {
  for (int starts = 0; starts < 2; ++starts) migrateWith({"ALTER TABLE requests ADD COLUMN later DEFAULT 7"});
  EXPECT_EQ(Database(path(), nullptr).first<int>("SELECT later FROM requests WHERE id = 'a'"), 7);
  EXPECT_THROW(open(), Error);
}

TEST_F(Migration, AStepThatFailsLeavesTheStoreAsItWas) {
  EXPECT_THROW(migrateWith({"DELETE FROM requests", "not SQL"}), StoreError);
  EXPECT_EQ(row("a").state, State::Running);
}

}  // namespace
}  // namespace outbox::test
