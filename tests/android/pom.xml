<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars that scripts/suites/android compiles and runs with. Apps build android/ with Gradle. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.outbox</groupId>
  <artifactId>android-tests</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <repositories>
    <repository>
      <id>central</id>
      <url>https://repo.maven.apache.org/maven2</url>
    </repository>
    <!-- For R8, and for androidx.test, which Robolectric needs. -->
    <repository>
      <id>google</id>
      <url>https://maven.google.com</url>
    </repository>
  </repositories>

  <dependencies>
    <dependency>
      <groupId>org.jetbrains.kotlin</groupId>
      <artifactId>kotlin-compiler</artifactId>
      <version>2.1.20</version>
    </dependency>
    <dependency>
      <groupId>com.squareup.okhttp3</groupId>
      <artifactId>okhttp</artifactId>
      <!-- The suite reads it from android/build.gradle. -->
      <version>${okhttp.version}</version>
    </dependency>
    <dependency>
      <groupId>junit</groupId>
      <artifactId>junit</artifactId>
      <version>4.13.2</version>
    </dependency>
    <dependency>
      <groupId>org.robolectric</groupId>
      <artifactId>robolectric</artifactId>
      <version>4.14.1</version>
      <exclusions>
        <!-- 150 MB of native graphics and SQLite, which the tests do not use. -->
        <exclusion>
          <groupId>org.robolectric</groupId>
          <artifactId>nativeruntime-dist-compat</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
        <executions>
          <execution>
            <id>libraries</id>
            <configuration>
              <outputDirectory>${out}</outputDirectory>
            </configuration>
          </execution>
          <execution>
            <id>android</id>
            <configuration>
              <outputDirectory>${out}/android</outputDirectory>
              <artifactItems>
                <artifactItem>
                  <groupId>org.robolectric</groupId>
                  <artifactId>android-all</artifactId>
                  <version>${android.version}</version>
                </artifactItem>
                <artifactItem>
                  <groupId>org.robolectric</groupId>
                  <artifactId>android-all</artifactId>
                  <version>7.0.0_r1-robolectric-r1</version>
                </artifactItem>
                <artifactItem>
                  <groupId>com.android.tools</groupId>
                  <artifactId>r8</artifactId>
                  <version>8.12.14</version>
                </artifactItem>
              </artifactItems>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
