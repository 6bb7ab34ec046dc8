<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>ticklease</groupId>
    <artifactId>ticklease-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>ticklease-spring-boot-starter</artifactId>
  <name>ticklease for Spring Boot</name>
  <description>Runs a scheduled method of a Spring Boot application once per tick across its replicas</description>

  <properties>
    <module.name>ticklease.spring</module.name>
    <maven.compiler.release>17</maven.compiler.release>
    <!-- Spring binds properties and the endpoint's arguments by name. -->
    <maven.compiler.parameters>true</maven.compiler.parameters>
    <boot3.version>3.5.16</boot3.version>
    <boot4.version>4.2.0</boot4.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>ticklease</groupId>
      <artifactId>ticklease</artifactId>
      <version>${project.version}</version>
    </dependency>
    <!-- The application has Boot already, and its version must win. Actuator and Micrometer are optional. -->
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-actuator</artifactId>
      <version>${boot3.version}</version>
      <scope>provided</scope>
    </dependency>
    <!-- Boot 4 has its health classes in another package, and one jar serves both versions. -->
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-health</artifactId>
      <version>${boot4.version}</version>
      <scope>provided</scope>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <!-- Spring's annotations refer to it, and the compiler warns without it. -->
    <dependency>
      <groupId>com.google.code.findbugs</groupId>
      <artifactId>jsr305</artifactId>
      <version>3.0.2</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <!-- This list replaces the parent's. -->
    <resources>
      <resource>
        <directory>src/main/resources</directory>
      </resource>
      <resource>
        <directory>${ticklease.checkout}</directory>
        <targetPath>META-INF</targetPath>
        <includes>
          <include>LICENSE-MIT</include>
          <include>LICENSE-APACHE</include>
        </includes>
      </resource>
    </resources>
    <plugins>
      <!-- Writes the metadata from which editors complete the properties. -->
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <annotationProcessorPaths>
            <path>
              <groupId>org.springframework.boot</groupId>
              <artifactId>spring-boot-configuration-processor</artifactId>
              <version>${boot3.version}</version>
            </path>
          </annotationProcessorPaths>
          <compilerArgs combine.children="append">
            <arg>-Xlint:-processing</arg>
          </compilerArgs>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
