<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <!-- Only for the build settings. A project of your own needs just the dependency. -->
  <parent>
    <groupId>ticklease</groupId>
    <artifactId>ticklease-parent</artifactId>
    <version>0.2.0</version>
    <relativePath>../../bindings/java</relativePath>
  </parent>

  <artifactId>ticklease-example</artifactId>
  <name>ticklease example</name>
  <description>Repairs segments, each under a lease on all its nodes</description>

  <properties>
    <module.name>repair</module.name>
    <ticklease.checkout>${project.basedir}/../..</ticklease.checkout>
    <maven.javadoc.skip>true</maven.javadoc.skip>
  </properties>

  <dependencies>
    <dependency>
      <groupId>ticklease</groupId>
      <artifactId>ticklease</artifactId>
      <version>0.2.0</version>
    </dependency>
  </dependencies>
</project>
