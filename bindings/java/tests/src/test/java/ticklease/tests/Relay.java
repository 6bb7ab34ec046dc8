package ticklease.tests;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.postgresql.ds.PGSimpleDataSource;
import ticklease.tests.Support.Background;

/** A TCP proxy in front of the tests' Postgres. While it is silent it drops all that is sent. */
final class Relay implements AutoCloseable {
  volatile boolean isSilent;

  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();

  Relay() throws IOException {
    Background.start(this::accept);
  }

  PGSimpleDataSource inFrontOf(PGSimpleDataSource driver) {
    driver.setServerNames(new String[] {listener.getInetAddress().getHostAddress()});
    driver.setPortNumbers(new int[] {listener.getLocalPort()});
    return driver;
  }

  private Void accept() throws IOException {
    while (true) {
      Socket client = listener.accept();
      URI url = URI.create(Postgres.url());
      Socket server = new Socket(url.getHost(), url.getPort());
      sockets.addAll(List.of(client, server));
      Background.start(() -> copy(client, server));
      Background.start(() -> copy(server, client));
    }
  }

  private Void copy(Socket from, Socket to) throws IOException {
    try (from;
        to) {
      byte[] buffer = new byte[8192];
      for (int length; (length = from.getInputStream().read(buffer)) > 0; ) {
        if (!isSilent) {
          to.getOutputStream().write(buffer, 0, length);
        }
      }
      return null;
    }
  }

  /** Ends the silence, and the connections that it has spoilt. */
  void reset() throws IOException {
    isSilent = false;
    for (Socket socket : sockets) {
      socket.close();
    }
  }

  @Override
  public void close() throws IOException {
    listener.close();
    reset();
  }
}
