package ticklease;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** It is in the binding's package, to stand on platforms that this machine is not. */
class PlatformTest {
  @ParameterizedTest
  @CsvSource({
    "Linux, amd64, /usr/lib/x86_64-linux-gnu/libc.so.6, linux-x86_64-gnu/libticklease.so.1",
    "Linux, aarch64, /usr/lib64/libc-2.17.so, linux-aarch64-gnu/libticklease.so.1",
    "Linux, amd64, /lib/ld-musl-x86_64.so.1, linux-x86_64-musl/libticklease.so.1",
    "Linux, aarch64, /lib/ld-musl-aarch64.so.1 (deleted), linux-aarch64-musl/libticklease.so.1",
    "Linux, amd64, /usr/lib/x86_64-linux-musl/libc.so, linux-x86_64-musl/libticklease.so.1",
    "Linux, amd64, /opt/app-musl/lib/app.jar, linux-x86_64-gnu/libticklease.so.1",
    "Linux, riscv64, /usr/lib/libc.so.6, linux-riscv64-gnu/libticklease.so.1",
    "Mac OS X, x86_64, '', macos-x86_64/libticklease.1.dylib",
    "Mac OS X, aarch64, '', macos-aarch64/libticklease.1.dylib"
  })
  void each_platform_gets_its_own_library(String os, String arch, String mapped, String library) {
    String map = "7f5c0dd4f000-7f5c0dd63000 r--p 00000000 00:3a 1234    " + mapped + "\n";
    assertEquals(library, new Platform(os, arch, map).path());
  }
}
