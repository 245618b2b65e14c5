#include "queue/intake/intake.h"

#include <algorithm>

#include "queue/intake/v10_import.h"
#include "rules/upload_options.h"
#include "rules/validation.h"
#include "text/refusal.h"
#include "text/text.h"
#include "text/url.h"

namespace outbox {

std::optional<std::vector<std::string>> Intake::enqueue(const call::Enqueue& call) {
  const auto& submissions = call.submissions;
  if (std::ranges::any_of(submissions, &Submission::staging)) return std::nullopt;
  std::unordered_set<std::string> batch;
  for (const auto& submission : submissions) {
    if (const auto& id = submission->id; id && call.isBatch) batch.insert(*id);
  }
  std::vector<Plan> plans(submissions.size());
  const auto prepareMember = [&](std::size_t index, bool replaces) {
    try {
      plans[index] = prepare(submissions[index], batch, replaces).value_or(Plan());
    } catch (const Error& error) {
      if (!call.isBatch || dynamic_cast<const StoreError*>(&error) != nullptr) throw;
      throw Error(error.code(), itemName("requests", index) + ": " + error.what());
    }
  };
  const auto copying = [&] { return std::ranges::any_of(submissions, &Submission::staging); };
  for (std::size_t index = 0; index < plans.size(); ++index) prepareMember(index, false);
  if (copying()) return std::nullopt;
  for (const std::size_t index : outdatedAmong(plans)) prepareMember(index, true);
  if (copying()) return std::nullopt;

  std::vector<std::string> ids;
  std::vector<std::int64_t> waiting;
  Dependencies::CycleSuspects suspects;
  for (Plan& plan : plans) {
    // The members before it may have moved the stored request up in its lane.
    if (!ids.empty()) {
      plan.stored = store_.requests.load(plan.stored.seq).value_or(Record());
      decide(plan);
    }
    const bool waitsAnew = bringsNewWaits(plan);
    const Record record = write(plan);
    ids.push_back(record.id);
    if (record.awaited > 0) waiting.push_back(record.seq);
    if (waitsAnew || !plan.stored.live()) suspects.add(record, !waitsAnew);
    if (plan.comparison.sameBody) dependencies_.allowRenewals(record);
  }
  // Cycles come first, as a member that fails on its inputs may leave its lane, and so hide one.
  dependencies_.breakCycles(std::move(suspects));
  for (const std::int64_t seq : waiting) dependencies_.takeAvailable(seq);
  return ids;
}

/// The members that repeat a stored request, but one of whose sources the batch sends anew. If they kept what that gave
/// them before, a workflow that is submitted twice would be split over two objects on the server.
std::vector<std::size_t> Intake::outdatedAmong(const std::vector<Plan>& plans) {
  std::multimap<std::string, std::size_t> servedBy;
  std::vector<std::size_t> anew;
  for (std::size_t index = 0; index < plans.size(); ++index) {
    const Plan& plan = plans[index];
    if (!plan.comparison.sameBody) anew.push_back(index);
    if (!plan.comparison.sameBody || !plan.stored.dependent) continue;
    for (Dependency& met : store_.dependencies.metFor(plan.stored.seq)) servedBy.emplace(std::move(met.source), index);
  }
  std::set<std::size_t> outdated;
  while (!anew.empty() && !servedBy.empty()) {
    const auto [first, last] = servedBy.equal_range(plans[anew.back()].event.terms.id);
    anew.pop_back();
    for (auto entry = first; entry != last; ++entry) {
      if (outdated.insert(entry->second).second) anew.push_back(entry->second);
    }
  }
  return {outdated.begin(), outdated.end()};
}

std::optional<Intake::Plan> Intake::prepare(const std::shared_ptr<Submission>& submission,
                                            const std::unordered_set<std::string>& batch, bool replaces) {
  Submission& given = *submission;
  // The queue may still hold the bytes of a URI whose grant has ended.
  const bool uriGone = given.copiesFirst && given.stagingError && given.stagingError->code() == ErrorCode::FileMissing;
  if (given.stagingError && !uriGone) throw Error(*given.stagingError);
  store_.requireReserves();
  given.examineTarget();
  if (given.seq == 0) given.seq = store_.requests.reserveSeq();
  const Record stored = (given.id ? store_.requests.find(*given.id) : std::nullopt).value_or(Record());
  if (given.copiesFirst && !given.stagedFolder && !uriGone) {
    given.examineFiles(contentOf(stored));
    return stage(submission);
  }

  Plan plan{submission, stored, compare(given, stored), {}};
  Submission::Comparison& comparison = plan.comparison;
  // To the app, a hidden request is gone.
  comparison.sameBody = comparison.sameBody && !replaces && !stored.hidden &&
                        !(stored.dependent && dependencies_.hasReplacedSource(stored));
  RecordTerms terms = termsOf(given);
  terms.folder = comparison.filesKept ? stored.folder : given.stagedFolder;
  plan.event = {std::move(terms), given.seq, comparison.sameBody, random_.generation(turn_.now.wall),
                static_cast<int>(given.sources.size())};
  if (comparison.sameBody && stored.dependent && stored.awaited == 0) keepValues(plan);
  decide(plan);
  if (plan.transition.results == Transition::Results::RepeatOwn) return plan;

  if (comparison.missing && !comparison.filesKept) throw Error(*comparison.missing);
  if (plan.transition.refusal) throw Error(*plan.transition.refusal);
  if (!given.content.files.empty()) {
    checkPartsCoverFile(given.parts, given.content.files[0].size);
    checkUploadFitsFile(given.content.request, given.content.files[0].size);
  }
  if (!comparison.sameBody) {
    given.checkReplaces(stored, comparison);
    dependencies_.checkSources(given.sources, batch);
  } else if (stored.awaited > 0) {
    dependencies_.checkSources(store_.dependencies.awaitedBy(stored.seq), batch);
  }
  if (!comparison.filesKept && given.needsFolder() && !given.stagedFolder) return stage(submission);
  return plan;
}

void Intake::keepValues(Plan& plan) {
  const Submission& given = *plan.submission;
  if (!given.pattern) return;
  auto& [content, parts] = plan.filled.emplace(given.content, given.parts);
  std::vector<Splice> sameAsStored;
  auto filled = inputs_.fillIn(plan.stored.seq, *given.pattern, content, parts, sameAsStored);
  plan.event.terms.route.origin = std::move(filled.origin);
  plan.event.terms.totalBytes = filled.totalBytes;
}

void Intake::decide(Plan& plan) {
  const auto& id = plan.submission->id;
  plan.isNamed = id && store_.dependencies.isNamed(*id);
  plan.event.followed = id && plan.isNamed && !store_.dependencies.dependants(*id, Dependency::kAwaited, 0, 1).empty();
  plan.transition = writer_.decide(plan.stored, plan.event);
}

/// Looking for a cycle costs as much as there are requests that wait for this one, so it is done only where needed.
bool Intake::bringsNewWaits(const Plan& plan) {
  const Record& stored = plan.stored;
  const auto& lane = plan.event.terms.lane;
  if (plan.comparison.sameBody) return lane != stored.lane;
  if (stored.awaited == 0 || !stored.live() || lane) return true;
  return !std::ranges::includes(store_.dependencies.awaitedBy(stored.seq), plan.submission->sources);
}

Record Intake::write(Plan& plan) {
  const std::shared_ptr<Submission>& submission = plan.submission;
  Submission& given = *submission;
  const Record& stored = plan.stored;
  const Submission::Comparison& comparison = plan.comparison;
  const Record& next = plan.transition.next;
  const bool repeatsResult = plan.transition.results == Transition::Results::RepeatOwn;

  Content& content = plan.filled ? plan.filled->first : given.content;
  content.ownsFiles = next.folder && !content.files.empty();
  if (comparison.stored && next.generation == stored.generation) {
    // Its attempts so far carried this key.
    content.request.idempotencyKey = comparison.stored->request.idempotencyKey;
    content.request.omitIdempotencyKey = comparison.stored->request.omitIdempotencyKey;
  }
  ContentChange change{&content, &given.vars, &given.data, !comparison.sameBody && next.seq == stored.seq};
  for (const Part& part : plan.filled ? plan.filled->second : given.parts) {
    change.parts.emplace_back(static_cast<int>(change.parts.size()), &part);
  }
  if (given.pattern && !comparison.sameBody) change.pattern = &*given.pattern;
  if (given.id && store_.keptResponses.erase(*given.id)) store_.markForScrub();
  if (plan.isNamed && next.seq != stored.seq) store_.dependencies.disown(next.id, next.seq);
  Record record = writer_.carryOut(stored, std::move(plan.transition), change);
  if (change.pattern != nullptr) dependencies_.markSources(given.sources);
  if (const auto warning = content.request.complete ? warningAboutParts(given.parts) : std::nullopt) {
    writer_.warn("warn", "request " + inQuotes(record.id) + ": " + *warning);
  }

  if (!record.folder || (repeatsResult && !comparison.filesKept)) return record;
  if (record.folder == given.stagedFolder) turn_.effects.emplace_back(effect::KeepStagedFolder{submission});
  if (content.request.fileMode == FileMode::Move) {
    turn_.effects.emplace_back(effect::RemoveSources{*record.folder, content.files});
  }
  return record;
}

std::optional<Content> Intake::contentOf(const Record& record) try {
  return record.seq != 0 ? std::optional(store_.contents.load(record.seq)) : std::nullopt;
} catch (const DamagedRow&) {
  return std::nullopt;  // Nothing equals it, so the submission replaces it.
}

Submission::Comparison Intake::compare(Submission& given, const Record& stored) {
  Submission::Comparison comparison{contentOf(stored)};
  const bool samePattern = given.pattern
                               ? stored.dependent && store_.dependencies.hasPattern(stored.seq, *given.pattern)
                               : !stored.dependent;
  if (!compareWithV9Blob(given, stored, store_.contents, comparison) &&
      !compareWithV10File(given, stored, store_.contents, comparison)) {
    // Once the files are copied, the copies are what counts.
    if (!given.stagedFolder) comparison.missing = given.examineFiles(comparison.stored);
    given.compare(stored, store_.contents, comparison);
  }
  comparison.sameBody = comparison.sameBody && samePattern;
  return comparison;
}

RecordTerms Intake::termsOf(const Submission& given) {
  const Request& request = given.content.request;
  RecordTerms terms;
  terms.id = given.id ? *given.id : random_.uuid(turn_.now.wall);
  terms.key = given.key;
  terms.lane = request.lane;
  terms.group = request.group.value_or("");
  terms.continueOnError = request.continueOnError;
  terms.sharedHeaders = request.sharedHeaders;
  terms.noNotification = request.noNotification;
  terms.dependent = given.pattern.has_value();
  terms.saves = request.saveTo.has_value();
  terms.keepResponse = request.keepResponse;
  terms.lifetime =
      request.expiresAt > turn_.now.wall ? request.expiresAt.value_or(Time()) - turn_.now.wall : given.defaultLifetime;
  terms.deadline = request.expiresAt ? Deadline{*request.expiresAt} : Deadline::after(terms.lifetime, turn_.now);
  terms.totalBytes = payloadBytes(given.content, files_);
  terms.route.origin = Url::parse(given.parts.empty() ? request.url : given.parts[0].url).origin;
  terms.route.service = terms.key;
  terms.route.credential = request.credential.value_or("");
  if (request.wifiOnly) terms.route.wifi = *request.wifiOnly ? WifiRule::WifiOnly : WifiRule::AnyNetwork;
  if (request.priority == Priority::High) {
    terms.route.rank = terms.large() ? Rank::HighAndLarge : Rank::High;
  }
  return terms;
}

std::nullopt_t Intake::stage(const std::shared_ptr<Submission>& submission) {
  inbox_.offload(notice::StageFiles{submission, files_.newName()});
  submission->staging = true;
  return std::nullopt;
}

}  // namespace outbox
