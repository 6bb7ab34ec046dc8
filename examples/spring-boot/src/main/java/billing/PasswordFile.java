package billing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import org.postgresql.plugin.AuthenticationPlugin;
import org.postgresql.plugin.AuthenticationRequestType;
import org.postgresql.util.PSQLException;
import org.postgresql.util.PSQLState;

/** Gives the driver the password that is in the file now. ticklease knows nothing of it. */
public class PasswordFile implements AuthenticationPlugin {
  private final Path file;

  public PasswordFile(Properties connection) {
    file = Path.of(connection.getProperty("passwordFile"));
  }

  @Override
  public char[] getPassword(AuthenticationRequestType type) throws PSQLException {
    try {
      return Files.readString(file).strip().toCharArray();
    } catch (IOException failure) {
      throw new PSQLException("cannot read " + file, PSQLState.CONNECTION_REJECTED, failure);
    }
  }
}
