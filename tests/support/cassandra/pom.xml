<?xml version="1.0" encoding="UTF-8"?>
<!-- The Cassandra server of the tests. scripts/install-tools copies its jars to .tools/cassandra. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>ticklease</groupId>
  <artifactId>cassandra-server</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.cassandra</groupId>
      <artifactId>cassandra-all</artifactId>
      <version>5.0.9</version>
    </dependency>
  </dependencies>
</project>
