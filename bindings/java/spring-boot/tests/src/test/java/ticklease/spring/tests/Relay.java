package ticklease.spring.tests;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;

/** A TCP proxy in front of Postgres. While it is down, it ends every connection. */
final class Relay implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getByName("127.0.0.1"));
  private final List<Socket> sockets = new ArrayList<>();
  private final URI server;
  private boolean isDown;

  private interface Transfer {
    void run() throws IOException;
  }

  Relay(URI server) throws IOException {
    this.server = server;
    inBackground(
        () -> {
          while (true) {
            serve(listener.accept());
          }
        });
  }

  int port() {
    return listener.getLocalPort();
  }

  synchronized void setDown(boolean down) throws IOException {
    isDown = down;
    while (down && !sockets.isEmpty()) {
      sockets.remove(0).close();
    }
  }

  private synchronized void serve(Socket client) throws IOException {
    if (isDown) {
      client.close();
      return;
    }
    Socket upstream = new Socket(server.getHost(), server.getPort());
    sockets.addAll(List.of(client, upstream));
    inBackground(() -> copy(client, upstream));
    inBackground(() -> copy(upstream, client));
  }

  private static void copy(Socket from, Socket to) throws IOException {
    try (from;
        to) {
      to.setTcpNoDelay(true);
      from.getInputStream().transferTo(to.getOutputStream());
    }
  }

  private static void inBackground(Transfer transfer) {
    Thread thread =
        new Thread(
            () -> {
              try {
                transfer.run();
              } catch (IOException closed) {
                return;
              }
            });
    thread.setDaemon(true);
    thread.start();
  }

  @Override
  public void close() throws IOException {
    listener.close();
    setDown(true);
  }
}
