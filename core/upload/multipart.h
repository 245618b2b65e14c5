#pragma once

#include <string>
#include <vector>

#include "store/body_files.h"

namespace outbox {

/// The boundary comes from the generation, so every attempt sends the same bytes.
std::string multipartContentType(const Record& record);

std::vector<Segment> multipartBody(const std::vector<FormField>& form, const Record& record, const Content& content,
                                   const BodyFiles& files);

}  // namespace outbox
