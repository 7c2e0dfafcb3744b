<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>shortfleet</groupId>
  <artifactId>jars</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
  {{- range .}}
    <dependency><groupId>{{.Group}}</groupId><artifactId>{{.Name}}</artifactId><version>{{.Version}}</version></dependency>
  {{- end}}
  </dependencies>
</project>
