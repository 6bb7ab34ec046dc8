package ticklease.spring;

import java.util.LinkedHashMap;
import java.util.Map;
import ticklease.Client;
import ticklease.JobStatus;
import ticklease.TickleaseException;

/**
 * A health check in no Boot version's types. It is up if the store answers. A job that fails or is
 * overdue is only a detail, since it is no fault of this replica's.
 */
record StoreHealth(String status, Map<String, Object> details) {
  static StoreHealth check(Client client, DeclaredJobs jobs) {
    Map<String, Object> details = new LinkedHashMap<>();
    details.put("store", client.store());
    details.put("namespace", client.namespace());
    try {
      if (jobs.names().isEmpty()) {
        client.jobsPage("", null, 1);
      }
      Map<String, String> states = new LinkedHashMap<>();
      for (String name : jobs.names()) {
        states.put(name, client.jobStatus(name).map(JobStatus::stateName).orElse("new"));
      }
      details.put("jobs", states);
      return new StoreHealth("UP", details);
    } catch (TickleaseException failure) {
      details.put("error", failure.kindName() + ": " + failure.getMessage());
      return new StoreHealth("DOWN", details);
    }
  }
}
