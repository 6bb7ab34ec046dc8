<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>ticklease</groupId>
    <artifactId>ticklease-parent</artifactId>
    <version>0.2.0</version>
    <relativePath>../..</relativePath>
  </parent>

  <artifactId>ticklease-spring-boot-tests</artifactId>
  <name>ticklease tests for Spring Boot</name>
  <description>Tests of the starter. They run on the libraries of each fat jar of examples/spring-boot.</description>

  <properties>
    <module.name>ticklease.spring.tests</module.name>
    <ticklease.checkout>${project.basedir}/../../../..</ticklease.checkout>
    <out>${ticklease.checkout}/target/java/spring-boot</out>
    <example>${ticklease.checkout}/examples/spring-boot</example>
    <maven.compiler.release>17</maven.compiler.release>
    <maven.compiler.parameters>true</maven.compiler.parameters>
    <maven.javadoc.skip>true</maven.javadoc.skip>
    <maven.source.skip>true</maven.source.skip>
    <maven.install.skip>true</maven.install.skip>
  </properties>

  <!-- What is provided comes from a fat jar. The rest is copied beside the tests. -->
  <dependencies>
    <dependency>
      <groupId>ticklease</groupId>
      <artifactId>billing-boot3</artifactId>
      <version>1</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>ticklease</groupId>
      <artifactId>billing-boot4</artifactId>
      <version>1</version>
      <scope>provided</scope>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>com.google.code.findbugs</groupId>
      <artifactId>jsr305</artifactId>
      <version>3.0.2</version>
    </dependency>
    <dependency>
      <groupId>com.mysql</groupId>
      <artifactId>mysql-connector-j</artifactId>
      <version>9.7.0</version>
    </dependency>
    <dependency>
      <groupId>com.h2database</groupId>
      <artifactId>h2</artifactId>
      <version>2.3.232</version>
    </dependency>
    <dependency>
      <groupId>net.javacrumbs.shedlock</groupId>
      <artifactId>shedlock-spring</artifactId>
      <version>${shedlock.version}</version>
      <exclusions>
        <exclusion>
          <groupId>org.springframework</groupId>
          <artifactId>*</artifactId>
        </exclusion>
        <exclusion>
          <groupId>org.slf4j</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>5.13.4</version>
    </dependency>
    <dependency>
      <groupId>org.junit.platform</groupId>
      <artifactId>junit-platform-console</artifactId>
      <version>1.13.4</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <!-- The tests run without Maven: see `launch`. -->
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <skip>true</skip>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>copy-dependencies</goal>
            </goals>
            <configuration>
              <includeScope>runtime</includeScope>
              <outputDirectory>${out}/lib</outputDirectory>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.1.0</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <target>
                <copy todir="${out}/classes">
                  <fileset dir="${project.build.testOutputDirectory}"/>
                </copy>
                <copy file="${example}/target/billing.jar" todir="${out}/boot3"/>
                <copy file="${example}/boot4/target/billing.jar" todir="${out}/boot4"/>
                <unzip src="${out}/boot3/billing.jar" dest="${out}/boot3"/>
                <unzip src="${out}/boot4/billing.jar" dest="${out}/boot4"/>
                <copy file="${project.basedir}/launch" tofile="${out}/../test-spring-boot"/>
                <chmod file="${out}/../test-spring-boot" perm="+x"/>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
