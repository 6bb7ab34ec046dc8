<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>ticklease</groupId>
    <artifactId>ticklease-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>ticklease</artifactId>
  <name>ticklease</name>
  <description>Run a periodic job once per tick across replicas</description>

  <properties>
    <module.name>ticklease</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>net.java.dev.jna</groupId>
      <artifactId>jna</artifactId>
      <version>5.17.0</version>
    </dependency>
    <dependency>
      <groupId>com.grack</groupId>
      <artifactId>nanojson</artifactId>
      <version>1.10</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.1.0</version>
        <executions>
          <execution>
            <id>native-library</id>
            <phase>process-classes</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <target>
                <available property="found" file="${ticklease.library}" type="file"/>
                <fail unless="found"
                      message="${ticklease.library} is missing. Run `make install PREFIX=target/prefix` in the checkout, or pass -Dticklease.library=FILE."/>
                <copy file="${ticklease.library}" overwrite="true"
                      tofile="${project.build.outputDirectory}/ticklease/native/${os.name}-${os.arch}/libticklease.so.1"/>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
