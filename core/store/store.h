#pragma once

#include <memory>
#include <string>
#include <vector>

#include "store/content_table.h"
#include "store/credential_table.h"
#include "store/dependency_table.h"
#include "store/folder.h"
#include "store/journal.h"
#include "store/kept_responses.h"
#include "store/ready_rows.h"
#include "store/reserve.h"
#include "store/row_pager.h"
#include "store/settings_table.h"
#include "store/task_table.h"
#include "store/totals.h"

namespace outbox {

/// The one writing connection, and the two strengths of commit.
class Store {
 public:
  /// Opens the database. One of an earlier format can be read, and is upgraded by begin(). Throws Error (Storage).
  Store(const Folder& folder, Time now);

  /// Whether the first begin() will take more than a moment.
  [[nodiscard]] bool upgradeIsLong() const { return upgradeIsLong_; }

  /// A durable transaction survives a power cut, and so does every one before it. Any other survives a
  /// killed process.
  void begin(bool durable);
  /// If the transaction has written anything, the clock is stored with it, unless it was a moment ago.
  void commit(const Now& now);
  /// For a transaction that has not failed.
  void undo() noexcept;
  /// After a failure. Also makes room for the next transaction, in case the disk is full.
  void rollBack() noexcept;

  /// Takes back the room that a failure gave up. Until that works, new requests would use up the space
  /// that results need, so it throws DiskError.
  void requireReserves();
  /// While this holds, a full disk cannot keep a turn from committing at its second try.
  [[nodiscard]] bool hasResultsReserve() const { return resultsReserve_.whole(); }
  /// Between these two, transactions have room that is kept from results, so that calls still go through when results
  /// have filled the disk.
  void beginTightMode() noexcept;
  void endTightMode() noexcept;
  /// For a row that is larger than that room: overwriting it would need as much in the WAL. The next transaction leaves
  /// the pages that it frees as they are, and they are then cut off the file. It must do nothing but erase, as a row
  /// that it wrote could keep their bytes behind its own.
  void eraseWithoutWipingOnce() { nextLeavesUnwiped_ = true; }

  /// Something secret was erased or overwritten, and is still in the WAL.
  void markForScrub() { needsScrub_ = true; }
  [[nodiscard]] bool needsScrub() const { return needsScrub_; }
  /// Outside a transaction: removes erased bytes from the files, and gives free space back in at most this many steps.
  /// If much is left to give, it still needsScrub().
  void scrub(int shrinkSteps = 1);

 private:
  bool empty();
  void takeRoomToGrow(std::int64_t margin);
  void giveBackRoom();
  void cutOffUnwipedPages();
  void tryToTakeReserves();

  /// At first, whether the last process left a WAL.
  bool needsScrub_;
  std::unique_ptr<Database> database_;
  bool upgraded_;
  bool upgradeIsLong_;
  std::optional<Now> storedClock_;
  std::optional<std::int64_t> sizeBeforeGrowth_;
  bool tight_ = false;
  bool nextLeavesUnwiped_ = false;
  bool leavesUnwiped_ = false;
  bool hasUnwiped_ = true;  ///< An earlier process may have left some.
  bool unflushed_ = false;
  bool durable_ = true;
  Reserve resultsReserve_;
  Reserve callsReserve_;

 public:
  RequestTable requests{*database_, 64};
  ReadyRows ready{*database_, requests};
  RowPager pager{*database_, requests};
  Totals totals{*database_};
  ContentTable contents{*database_};
  TaskTable tasks{*database_};
  Journal journal;
  SettingsTable settings{*database_};
  CredentialTable credentials{*database_};
  DependencyTable dependencies{*database_};
  KeptResponses keptResponses{*database_};
};

}  // namespace outbox
