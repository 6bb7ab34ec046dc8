# What every node of the tests has. stores/cassandra.rs adds its addresses and its other settings.
cluster_name: tests
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
num_tokens: 1
auto_bootstrap: false
auto_snapshot: false
paxos_variant: v2
crypto_provider:
  - class_name: org.apache.cassandra.security.JREProvider
# Hints and saved caches would only slow a restart.
hinted_handoff_enabled: false
key_cache_size: 0MiB
counter_cache_size: 0MiB
