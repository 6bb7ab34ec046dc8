<?xml version="1.0" encoding="UTF-8"?>
<!-- Lets Maven fetch japicmp and what it needs. compat.mk gives the version. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>ticklease</groupId>
  <artifactId>ticklease-compat-tools</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>com.github.siom79.japicmp</groupId>
      <artifactId>japicmp</artifactId>
      <version>${japicmp.version}</version>
    </dependency>
  </dependencies>
</project>
