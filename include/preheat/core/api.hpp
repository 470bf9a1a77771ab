#pragma once

/// Marks what the shared library exports: the API, and the few internals that its inline code or
/// `preheat::remote` calls. All other symbols are hidden.
#define PREHEAT_API __attribute__((visibility("default")))
