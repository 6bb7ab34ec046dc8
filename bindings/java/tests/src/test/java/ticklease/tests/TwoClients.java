package ticklease.tests;

import static ticklease.tests.Support.connect;
import static ticklease.tests.Support.unique;

import org.junit.jupiter.api.AfterEach;
import ticklease.Client;

/** Two clients, with the owners a and b, in a new namespace of the store under test. */
abstract class TwoClients {
  final String namespace = unique();
  final Client a = connect(namespace, "a");
  final Client b = connect(namespace, "b");

  @AfterEach
  void closeClients() {
    try {
      a.close();
    } finally {
      b.close();
    }
  }
}
