// Stands in for a store that never answers one kind of call.
#include <ticklease.h>

// It waits for a tick that is years away, and so blocks or not as the canceller says.
ticklease_status ticklease_doctor(ticklease_client client, ticklease_cancel cancel, ticklease_text *json,
                                  ticklease_error *error) {
  ticklease_job job = 0;
  ticklease_options options = ticklease_options_new();
  ticklease_options_set_text(options, "every", "3000d", NULL);
  ticklease_job_new(client, "never", options, &job, NULL);
  return ticklease_job_wait_tick(job, cancel, json, error);
}
