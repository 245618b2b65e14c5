#pragma once

#include "codec/field.h"
#include "outbox/request.h"

// A request as one JSON object: the form that users write, and the form that the store keeps. Readers check
// shapes and types; rules/validation.h checks the values.

namespace outbox {

void read(const Field& field, Request& request);
void write(JsonWriter& json, const Request& request);

void read(const Field& field, Defaults& defaults);
void read(const Field& field, UrlUpdate& update);

}  // namespace outbox
