// Short global names for the generated types in openapi.d.ts, for use in JSDoc.
declare namespace Api {
  type Schemas = import("./openapi").components["schemas"];

  type Link = Schemas["Link"];
  type LinkName = Pick<Link, "code" | "domain">;
  type LinkPage = Schemas["Page"];
  type LinkPatch = Schemas["Edit"];
  type NewLink = Schemas["NewLink"];
  type Rule = Schemas["Rule"];

  type Stats = Schemas["Stats"];
  type SeriesPoint = Schemas["Point"];
  type BreakdownEntry = Schemas["Count"];

  type Override = Schemas["Override"];
  type NewOverride = Schemas["NewOverride"];

  type Key = Schemas["Key"];
  type NewKey = Schemas["NewKey"];
  type Scope = Schemas["Scope"];

  type Domain = Schemas["Domain"];
  type DomainPatch = Schemas["DomainEdit"];
  type NewDomain = Schemas["NewDomain"];

  type Block = Schemas["Block"];
  type BlockKind = Schemas["Verdict"]["block"];
  type NewBlock = Schemas["NewBlock"];
  type Report = Schemas["Report"];
  type ReportPage = Schemas["Reports"];
  type Inspection = Schemas["Inspection"];

  type Workspace = Schemas["Workspace"];
  type Session = Schemas["Session"];
  type SessionToken = Schemas["SessionToken"];
}
