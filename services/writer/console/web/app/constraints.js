// Code generated from proto/openapi.yaml by `make generate`. DO NOT EDIT.

export const LINK_CONSTRAINTS = /** @type {const} */ ({
  url: {"minLength":1,"maxLength":32768},
  title: {"maxLength":1000},
  tags: {"maxItems":10,"items":{"minLength":1}},
  ref: {"maxLength":1000},
  expires_in: {"minimum":1,"maximum":6307200000},
  redirect: {"enum":[0,301,302,307,308,null]},
  cache_seconds: {"minimum":0,"maximum":31536000},
  max_clicks: {"minimum":1},
  rules: {"maxItems":20},
  password: {"minLength":1,"maxLength":1000},
});

export const RULE_CONSTRAINTS = /** @type {const} */ ({
  url: {"minLength":1,"maxLength":32768},
  countries: {"minItems":1,"maxItems":250},
  languages: {"minItems":1,"maxItems":250},
  systems: {"minItems":1,"maxItems":250,"items":{"enum":["android","ios","windows","macos","linux","chromeos","other"]}},
  percent: {"minimum":1,"maximum":100},
});

export const KEY_CONSTRAINTS = /** @type {const} */ ({
  name: {"maxLength":1000},
  scopes: {"minItems":1,"items":{"enum":["create","read","write","manage","admin"]}},
  links_per_second: {"minimum":0},
});
