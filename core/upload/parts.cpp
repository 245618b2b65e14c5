#include <algorithm>

#include "text/headers.h"
#include "upload/protocols.h"

namespace outbox {
namespace {

/// A step's number is its part's.
class Parts final : public Upload {
 public:
  explicit Parts(const Subject& subject) : of_(subject) {}

  std::vector<int> due(const std::vector<int>& busy) override {
    const auto pending = of_.table.pendingParts(of_.record.seq, of_.window.steps + static_cast<int>(busy.size()));
    const auto isBusy = [&](int number) { return std::ranges::find(busy, number) != busy.end(); };
    std::int64_t bytes = 0;
    for (const auto& part : pending) bytes += isBusy(part.number) ? part.bytes : 0;

    std::vector<int> steps;
    for (const auto& part : pending) {
      if (isBusy(part.number)) continue;
      const auto taken = static_cast<int>(busy.size() + steps.size());
      if (taken > 0 && (taken >= of_.window.steps || part.bytes > of_.window.bytes - bytes)) break;
      steps.push_back(part.number);
      bytes += part.bytes;
    }
    return steps;
  }

  Exchange exchange(int step) override { return {methodOf(of_.content.request), part(step).url}; }
  std::optional<int> partIndex(int step) override { return step; }

  Step begin(int number) override {
    const Part stored = part(number);
    FileRange range = of_.files.file(of_.record, of_.content, 0);
    range.offset = stored.range.start;
    range.length = stored.range.end - stored.range.start;
    Step step;
    step.method = methodOf(of_.content.request);
    step.url = stored.url;
    step.callerHeaders = merged(of_.content.request.headers, stored.headers);
    step.body = {range};
    step.keySuffix = '-' + std::to_string(number);
    return step;
  }

  Verdict answered(int step, const std::string& /*url*/, const Response& response, Verdict verdict) override {
    if (verdict.kind != Verdict::Kind::Accept || !of_.table.isPending(of_.record.seq, step)) return verdict;
    const std::string* etag = findHeader(response, "etag");
    of_.progress.acceptedPart = {step, {response.status, etag != nullptr ? std::optional(*etag) : std::nullopt}};
    const Range range = part(step).range;
    of_.progress.acceptedBytes += range.end - range.start;
    return verdict;
  }

  bool finished() override {
    // The table has not heard yet of a part that was accepted just now.
    return of_.progress.acceptedBytes == of_.record.totalBytes &&
           of_.table.pendingParts(of_.record.seq, 2).size() == (of_.progress.acceptedPart ? 1U : 0U);
  }

 private:
  Part part(int number) { return of_.table.part(of_.record.seq, number); }

  Subject of_;
};

}  // namespace

std::unique_ptr<Upload> partsUpload(const Upload::Subject& subject) { return std::make_unique<Parts>(subject); }

}  // namespace outbox
