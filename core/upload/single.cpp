#include "text/headers.h"
#include "upload/multipart.h"
#include "upload/protocols.h"

namespace outbox {
namespace {

class Single final : public Upload {
 public:
  explicit Single(const Subject& subject) : of_(subject) {}

  std::vector<int> due(const std::vector<int>& busy) override {
    return busy.empty() ? std::vector{0} : std::vector<int>();
  }

  Exchange exchange(int /*step*/) override { return {methodOf(of_.content.request), of_.content.request.url}; }

  Step begin(int /*step*/) override {
    const Content& content = of_.content;
    Step step;
    step.method = methodOf(content.request);
    step.url = content.request.url;
    step.callerHeaders = content.request.headers;
    if (content.request.form) {
      step.ownHeaders = {{"Content-Type", multipartContentType(of_.record)}};
      step.body = multipartBody(*content.request.form, of_.record, content, of_.files);
    } else if (content.dataBytes) {
      setHeaderIfAbsent(step.callerHeaders, {"Content-Type", "application/json"});
      step.body.push_back(content.dataInFile() ? Segment(of_.files.dataFile(of_.record, content))
                                               : Segment(of_.table.inlineData(of_.record.seq)));
    } else if (content.request.file) {
      step.body.emplace_back(of_.files.file(of_.record, content, 0));
    }
    return step;
  }

  Verdict answered(int /*step*/, const std::string& /*url*/, const Response& /*response*/, Verdict verdict) override {
    accepted_ = verdict.kind == Verdict::Kind::Accept;
    return verdict;
  }

  bool finished() override { return accepted_; }

 private:
  Subject of_;
  bool accepted_ = false;
};

}  // namespace

std::unique_ptr<Upload> singleUpload(const Upload::Subject& subject) { return std::make_unique<Single>(subject); }

}  // namespace outbox
