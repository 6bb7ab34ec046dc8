// Stands in for a store that never answers one kind of call.
#include <ticklease.h>
#include <unistd.h>

ticklease_status ticklease_doctor(ticklease_client client, ticklease_cancel cancel, ticklease_text *json,
                                  ticklease_error *error) {
  for (;;) pause();
}
