<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>ticklease</groupId>
    <artifactId>ticklease-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>ticklease-shedlock</artifactId>
  <name>ticklease for ShedLock</name>
  <description>A ShedLock lock provider for every store of ticklease</description>

  <properties>
    <module.name>ticklease.shedlock</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>ticklease</groupId>
      <artifactId>ticklease</artifactId>
      <version>${project.version}</version>
    </dependency>
    <!-- The application has ShedLock already, and its version must win. -->
    <dependency>
      <groupId>net.javacrumbs.shedlock</groupId>
      <artifactId>shedlock-core</artifactId>
      <version>${shedlock.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
