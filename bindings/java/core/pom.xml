<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>ticklease</groupId>
    <artifactId>ticklease-parent</artifactId>
    <version>0.2.0</version>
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
    <!-- Only to compile: it tells Jackson 2 and 3 how to write a report. -->
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-annotations</artifactId>
      <version>2.23</version>
      <scope>provided</scope>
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
              <target xmlns:if="ant:if">
                <property name="native" location="${project.build.outputDirectory}/ticklease/native"/>
                <delete dir="${native}"/>
                <available property="isFile" file="${ticklease.library}" type="file"/>
                <available property="isFolder" file="${ticklease.library}" type="dir"/>
                <java if:set="isFile" classname="ticklease.Platform" classpath="${project.build.outputDirectory}"
                      fork="true" failonerror="true" outputproperty="here" logError="true"/>
                <copy if:set="isFile" file="${ticklease.library}" tofile="${native}/${here}"/>
                <copy if:set="isFolder" todir="${native}">
                  <fileset dir="${ticklease.library}" includes="*/libticklease.so.1 */libticklease.1.dylib"/>
                </copy>
                <available property="found" file="${native}"/>
                <fail unless="found"
                      message="There is no native library at ${ticklease.library}. Run `make install PREFIX=target/prefix` in the checkout, or pass -Dticklease.library=FILE, or a folder of PLATFORM/libticklease.so.1."/>
                <pathconvert property="platforms" pathsep=", ">
                  <sort>
                    <dirset dir="${native}" includes="*"/>
                  </sort>
                  <flattenmapper/>
                </pathconvert>
                <echo file="${native}/platforms" message="${platforms}"/>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
