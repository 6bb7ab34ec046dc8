// Stands in for a later library, which has words and numbers that the package does not know.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
#include <ticklease.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

enum { LATER_STATUS = 77, LATER_LEVEL = 50 };

// Each word is replaced by one as long, in place.
static const char *reworded(const char *text) {
  static const char *const words[][2] = {
      {"\"already_ran\"", "\"in_blackout\""},
      {"\"idle\"", "\"lazy\""},
      {"\"success\"", "\"partial\""},
      {"\"ok\"", "\"hm\""},
      {"\"warning\"", "\"caution\""},
  };
  for (size_t i = 0; text && i < sizeof words / sizeof *words; i++) {
    for (char *found; (found = strstr(text, words[i][0]));) memcpy(found, words[i][1], strlen(words[i][1]));
  }
  return text;
}

const char *ticklease_text_data(ticklease_text text) { return reworded(REAL(ticklease_text_data)(text)); }

const char *ticklease_error_details(ticklease_error error) { return reworded(REAL(ticklease_error_details)(error)); }

const char *ticklease_error_kind_name(ticklease_error error) {
  const char *kind = REAL(ticklease_error_kind_name)(error);
  return strcmp(kind, "invalid_argument") ? kind : "over_quota";
}

ticklease_status ticklease_log_next_json(double wait, int32_t *level, ticklease_text *json) {
  ticklease_status status = REAL(ticklease_log_next_json)(wait, level, json);
  *level = LATER_LEVEL;
  return status;
}

// A task's end becomes an answer of a new kind.
ticklease_status ticklease_queue_next(ticklease_queue queue, double wait, uint64_t *tag, ticklease_status *status,
                                      ticklease_handle *result, ticklease_error *error) {
  ticklease_status taken = REAL(ticklease_queue_next)(queue, wait, tag, status, result, error);
  if (taken == TICKLEASE_OK && *status == TICKLEASE_DONE) *status = LATER_STATUS;
  return taken;
}

// So does a wait that runs out.
ticklease_status ticklease_acquire(ticklease_client client, const ticklease_string *keys, size_t key_count,
                                   ticklease_options options, ticklease_cancel cancel, ticklease_lease *lease,
                                   ticklease_error *error) {
  ticklease_status status = REAL(ticklease_acquire)(client, keys, key_count, options, cancel, lease, error);
  return status == TICKLEASE_BUSY ? LATER_STATUS : status;
}
