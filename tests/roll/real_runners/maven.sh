# Makes a Maven project whose plugins and JUnit are Debian's, so that it needs no registry.
repository=/usr/share/maven-repo

# The newest version that Debian has.
plugin() {
  version=$(find "$repository/org/apache/maven/plugins/$1" -name '*.jar' | sort -V | tail -n 1)
  echo "<plugin><artifactId>$1</artifactId><version>$(basename "$(dirname "$version")")</version></plugin>"
}

cat >debian.xml <<END
<settings><mirrors>
  <mirror><id>debian</id><mirrorOf>*</mirrorOf><url>file://$repository</url></mirror>
</mirrors></settings>
END
cat >pom.xml <<END
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
  <properties><maven.compiler.release>11</maven.compiler.release></properties>
  <dependencies>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
  </dependencies>
  <build><plugins>
    $(plugin maven-resources-plugin) $(plugin maven-compiler-plugin) $(plugin maven-surefire-plugin)
  </plugins></build>
</project>
END
