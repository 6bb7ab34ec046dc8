package repair;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import ticklease.Attempt;
import ticklease.Client;
import ticklease.Holder;
import ticklease.Lease;
import ticklease.LeaseOptions;

/** A segment needs all its nodes at once. Segments of one run may not share a node. */
public final class SegmentLocks {
  private final Client client;
  private final LeaseOptions options;

  /** The caller renews each lease within {@code ttl}, so a repair that stalls loses its nodes. */
  public SegmentLocks(Client client, Duration ttl) {
    this.client = client;
    this.options = LeaseOptions.defaults().ttl(ttl).autoRenew(false);
  }

  /** Takes all the nodes, or none. */
  public Attempt<Lease> tryLock(String run, String segment, Collection<String> nodes) {
    List<String> keys = nodes.stream().map(node -> run + "/" + node).collect(toList());
    return client.tryAcquire(keys, options.label(segment));
  }

  /** The run's live segments, each with its nodes. */
  public Map<String, Set<String>> running(String run) {
    String prefix = run + "/";
    return client.holders(prefix).stream()
        .collect(
            groupingBy(
                Holder::label,
                mapping(holder -> holder.key().substring(prefix.length()), toSet())));
  }
}
