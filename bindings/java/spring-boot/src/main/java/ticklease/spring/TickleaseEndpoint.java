package ticklease.spring;

import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.Map;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.InvalidEndpointRequestException;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.lang.Nullable;
import ticklease.Client;
import ticklease.ErrorKind;
import ticklease.PauseOptions;
import ticklease.TickleaseException;
import ticklease.TriggerOptions;

/** Shows the namespace's jobs. If the application allows it, it also triggers and pauses them. */
@Endpoint(id = "ticklease", defaultAccess = Access.READ_ONLY)
class TickleaseEndpoint {
  private final Client client;

  TickleaseEndpoint(Client client) {
    this.client = client;
  }

  @ReadOperation
  public Map<String, Object> jobs() {
    return Map.of(
        "namespace", client.namespace(), "owner", client.owner(), "jobs", client.jobs(""));
  }

  /** Null, which is a 404, if the store does not know the job. */
  @ReadOperation
  public Map<String, Object> job(@Selector String name) {
    return client
        .jobStatus(name)
        .map(status -> Map.of("status", status, "history", client.history(name)))
        .orElse(null);
  }

  @WriteOperation
  public Object act(
      @Selector String name,
      String action,
      @Nullable String at,
      @Nullable String until,
      @Nullable String reason) {
    try {
      if (client.jobStatus(name).isEmpty()) {
        throw badRequest("the store knows no job \"" + name + "\"");
      }
      if (!action.equals("trigger") && (at != null || until != null)) {
        throw badRequest("only a trigger takes at and until");
      }
      switch (action) {
        case "trigger" -> {
          return client.trigger(name, ticks(at, until));
        }
        case "pause" -> {
          PauseOptions pause = PauseOptions.defaults();
          client.pause(name, reason == null ? pause : pause.reason(reason));
        }
        case "resume" -> client.resume(name);
        default -> throw badRequest("the action must be trigger, pause or resume");
      }
      return client.jobStatus(name).orElse(null);
    } catch (TickleaseException failure) {
      throw failure.kind() == ErrorKind.INVALID_ARGUMENT
          ? badRequest(failure.getMessage())
          : failure;
    }
  }

  private static TriggerOptions ticks(String at, String until) {
    TriggerOptions options = TriggerOptions.defaults();
    options = at == null ? options : options.at(time("at", at));
    return until == null ? options : options.until(time("until", until));
  }

  private static Instant time(String name, String text) {
    try {
      return OffsetDateTime.parse(text).toInstant();
    } catch (DateTimeParseException unreadable) {
      throw badRequest(name + " must be a time with its offset, such as 2027-01-01T03:00:00Z");
    }
  }

  private static InvalidEndpointRequestException badRequest(String reason) {
    return new InvalidEndpointRequestException(reason, reason);
  }
}
