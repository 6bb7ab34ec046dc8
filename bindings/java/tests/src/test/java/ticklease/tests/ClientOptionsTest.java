package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.assertFails;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.sqlite.SQLiteDataSource;
import ticklease.Client;
import ticklease.ClientOptions;
import ticklease.ErrorKind;
import ticklease.Ticklease;
import ticklease.TickleaseException;

class ClientOptionsTest {
  private static final ClientOptions DEFAULTS = ClientOptions.defaults().timeout(Support.LIMIT);

  private static void assertRefused(String words, Executable connect) {
    String message = assertFails(ErrorKind.INVALID_ARGUMENT, connect).getMessage();
    assertTrue(message.contains(words) && !message.contains("secret"), message);
  }

  @Test
  void a_password_and_a_password_file_exclude_each_other() {
    ClientOptions both = DEFAULTS.password("secret").passwordFile(Path.of("file"));
    assertRefused("not both", () -> Ticklease.connect("memory://", both));
  }

  @Test
  void a_pool_takes_no_credentials_and_a_url_no_schema() {
    for (ClientOptions options :
        List.of(
            DEFAULTS.user("app"),
            DEFAULTS.password("secret"),
            DEFAULTS.passwordFile(Path.of("file")))) {
      assertRefused(
          "logs in by itself", () -> Ticklease.connectPool(new SQLiteDataSource(), options));
    }
    assertRefused("?schema=", () -> Ticklease.connect("memory://", DEFAULTS.schema("jobs")));
  }

  @Test
  void a_pool_that_is_null_or_leads_to_another_database_is_refused() {
    assertThrows(NullPointerException.class, () -> Ticklease.connectPool(null, "n"));
    assertFails(
        ErrorKind.UNSUPPORTED, () -> Ticklease.connectPool(new SQLiteDataSource(), DEFAULTS));
  }

  @Test
  void the_options_do_not_show_the_password() {
    assertEquals(
        "ClientOptions{password=***, user=app}",
        ClientOptions.defaults().user("app").password("secret").toString());
  }

  @Test
  void a_lazy_client_checks_its_url_and_connects_when_the_store_is_there(@TempDir Path folder)
      throws Exception {
    assertThrows(TickleaseException.class, () -> Ticklease.connect("none://", DEFAULTS.lazy(true)));
    Path later = Files.createFile(folder.resolve("later"));
    String url = "sqlite://" + later.resolve("store.db");
    assertThrows(TickleaseException.class, () -> Ticklease.connect(url, DEFAULTS.lazy(false)));
    try (Client client = Ticklease.connect(url, DEFAULTS.lazy(true))) {
      assertThrows(TickleaseException.class, () -> client.tryAcquire("k"));
      Files.delete(later);
      Files.createDirectory(later);
      assertTrue(client.tryAcquire("k").isGranted());
    }
  }
}
