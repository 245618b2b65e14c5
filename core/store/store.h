#pragma once

#include <memory>
#include <string>
#include <vector>

#include "store/content_table.h"
#include "store/folder.h"
#include "store/journal.h"
#include "store/request_table.h"
#include "store/reserve.h"
#include "store/settings_table.h"
#include "store/task_table.h"

namespace outbox {

/// The one writing connection, and the two strengths of commit.
class Store {
 public:
  /// Opens the database and brings it to this release's format. Throws Error (Storage).
  Store(const Folder& folder, Time now);

  /// A durable transaction survives a power cut, and so does every one before it. Any other survives a
  /// killed process.
  void begin(bool durable);
  void commit();
  /// Also makes room for the next transaction, in case the disk is full.
  void rollBack() noexcept;

  /// Takes back the room that a failure gave up. Until that works, new requests would use up the space
  /// that results need, so it throws DiskError.
  void requireReserves();
  /// While this holds, a full disk cannot keep a turn from committing at its second try.
  [[nodiscard]] bool hasResultsReserve() const { return resultsReserve_.whole(); }
  /// Room that is kept from results, so that the calls which erase them still work when they have filled the disk.
  void releaseCallsReserve() noexcept { callsReserve_.release(); }
  void retakeCallsReserve() noexcept;

  /// Something secret was erased or overwritten, and is still in the WAL.
  void markForScrub() { needsScrub_ = true; }
  [[nodiscard]] bool needsScrub() const { return needsScrub_; }
  /// Outside a transaction: removes erased bytes from the files.
  void scrub();

 private:
  bool empty();
  void tryToTakeReserves();

  /// At first, whether the last process left a WAL.
  bool needsScrub_;
  std::unique_ptr<Database> database_;
  bool unflushed_ = false;
  bool durable_ = true;
  Reserve resultsReserve_;
  Reserve callsReserve_;

 public:
  RequestTable requests{*database_};
  ContentTable contents{*database_};
  TaskTable tasks{*database_};
  Journal journal{*database_};
  SettingsTable settings{*database_};
};

}  // namespace outbox
