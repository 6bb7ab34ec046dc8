<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>ticklease</groupId>
  <artifactId>ticklease-parent</artifactId>
  <version>0.2.0</version>
  <packaging>pom</packaging>
  <name>ticklease parent</name>
  <description>The shared build settings of ticklease's Java artifacts</description>

  <licenses>
    <license>
      <name>MIT</name>
      <comments>MIT or Apache-2.0, at your choice</comments>
    </license>
    <license>
      <name>Apache-2.0</name>
      <comments>MIT or Apache-2.0, at your choice</comments>
    </license>
  </licenses>

  <modules>
    <module>core</module>
    <module>shedlock</module>
    <module>spring-boot</module>
  </modules>

  <properties>
    <!-- As the modules see it. -->
    <ticklease.checkout>${project.basedir}/../../..</ticklease.checkout>
    <!-- What goes into the jar: a library for this machine, or a folder of PLATFORM/LIBRARY. -->
    <ticklease.library>${ticklease.checkout}/target/prefix/lib/libticklease.so.1</ticklease.library>
    <maven.compiler.release>11</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2026-01-01T00:00:00Z</project.build.outputTimestamp>
    <shedlock.version>6.9.2</shedlock.version>
  </properties>

  <build>
    <resources>
      <resource>
        <directory>${ticklease.checkout}</directory>
        <targetPath>META-INF</targetPath>
        <includes>
          <include>LICENSE-MIT</include>
          <include>LICENSE-APACHE</include>
        </includes>
      </resource>
    </resources>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-clean-plugin</artifactId>
          <version>3.4.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.3.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.14.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.5.3</version>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.1.4</version>
        </plugin>
        <plugin>
          <artifactId>maven-deploy-plugin</artifactId>
          <version>3.1.4</version>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.4.2</version>
          <configuration>
            <archive>
              <manifest>
                <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
              </manifest>
              <manifestEntries>
                <Automatic-Module-Name>${module.name}</Automatic-Module-Name>
                <Bundle-License>MIT OR Apache-2.0</Bundle-License>
              </manifestEntries>
            </archive>
          </configuration>
        </plugin>
      </plugins>
    </pluginManagement>
    <plugins>
      <plugin>
        <artifactId>maven-source-plugin</artifactId>
        <version>3.3.1</version>
        <executions>
          <execution>
            <goals>
              <goal>jar-no-fork</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>macos</id>
      <activation>
        <os>
          <family>mac</family>
        </os>
      </activation>
      <properties>
        <ticklease.library>${ticklease.checkout}/target/prefix/lib/libticklease.1.dylib</ticklease.library>
      </properties>
    </profile>
    <!-- What `make java-build` adds: the linters, Javadoc, the example and the tests. -->
    <profile>
      <id>checks</id>
      <modules>
        <module>../../examples/java</module>
        <module>tests</module>
        <module>../../examples/spring-boot</module>
        <module>../../examples/spring-boot/boot4</module>
        <module>spring-boot/tests</module>
      </modules>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <compilerArgs>
                <arg>-Xlint:all</arg>
                <arg>-Werror</arg>
              </compilerArgs>
            </configuration>
          </plugin>
          <plugin>
            <artifactId>maven-javadoc-plugin</artifactId>
            <version>3.11.2</version>
            <configuration>
              <!-- Summaries name the parameters and the result, so no tags repeat them. -->
              <doclint>all,-missing</doclint>
              <failOnWarnings>true</failOnWarnings>
              <detectOfflineLinks>false</detectOfflineLinks>
              <quiet>true</quiet>
              <additionalJOption>-J-XX:TieredStopAtLevel=1</additionalJOption>
            </configuration>
            <executions>
              <execution>
                <goals>
                  <goal>jar</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
