openapi: 3.0.3
info:
  title: shortfleet
  version: "1"
  description: |
    Create, edit and measure short links. Each operation's summary names the scope that it requires; `admin` includes every scope.

    A request body is at most 16 MiB, and one link or other object in it at most 1 MiB.
    In a request body, `null` is the same as an absent field, except in a merge patch, where it clears the field.
    An unknown query parameter gets 400, and so does a repeated one other than `include`.

    Every response has an `X-Request-Id` header. Every error is a `Problem`, whose `code` is stable.

    CORS is off by default. For an origin in the server's `--cors-origins`, responses have `Access-Control-Allow-Origin`,
    and a preflight (`OPTIONS` with `Origin` and `Access-Control-Request-Method`) gets 204 and requires no key.
  license: {name: MIT}
security:
  - key: []
tags:
  - {name: links, description: Links and their QR codes.}
  - {name: stats, description: Click statistics.}
  - {name: events, description: "The log of clicks, changes and abuse reports."}
  - {name: overrides, description: Changes that apply to every link with a tag.}
  - {name: webhooks, description: Delivery of events to a receiver.}
  - {name: keys, description: API keys.}
  - {name: domains, description: Custom domains.}
  - {name: abuse, description: Blocks and abuse reports.}
  - {name: workspaces, description: Workspaces.}
  - {name: sessions, description: The caller and its session tokens.}
  - {name: server, description: "Backups, the permutation key and this document."}

paths:
  /api/v1/links:
    parameters: &workspaceParameters
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/requestId"
    post:
      operationId: createLink
      tags: [links]
      summary: Create a link (create)
      parameters: &createParameters
        - $ref: "#/components/parameters/idempotencyKey"
      requestBody: {$ref: "#/components/requestBodies/NewLink"}
      responses: &createResponses
        "200": {$ref: "#/components/responses/Link"}
        "201": {$ref: "#/components/responses/Link"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listLinks
      tags: [links]
      summary: List links, newest first (read)
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/tag"
        - {name: clicked, in: query, description: "Only the links that have, or do not have, a click. Bots do not count.", schema: {type: boolean}}
        - $ref: "#/components/parameters/include"
      responses:
        "200":
          description: A page. It may be short, or empty, and still have a cursor.
          headers: &commonHeaders
            X-Request-Id: {$ref: "#/components/headers/RequestId"}
          content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/shorten:
    parameters: *workspaceParameters
    post:
      operationId: shorten
      tags: [links]
      summary: Create a link, with reuse on by default (create)
      parameters: *createParameters
      requestBody: {$ref: "#/components/requestBodies/NewLink"}
      responses: *createResponses
  /shorten:
    parameters: *workspaceParameters
    post:
      operationId: shortenAtRoot
      tags: [links]
      summary: The same as /api/v1/shorten (create)
      parameters: *createParameters
      requestBody: {$ref: "#/components/requestBodies/NewLink"}
      responses: *createResponses
  /api/v1/links/batch:
    parameters: *workspaceParameters
    post: &createLinks
      operationId: createLinks
      tags: [links]
      summary: Create up to 10,000 links, each of which succeeds or fails independently (create)
      parameters:
        - $ref: "#/components/parameters/idempotencyKey"
        - &omitCreated {name: omit_created, in: query, description: A result with status 201 has no link., schema: {type: boolean}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewLinks"}}}
      responses:
        "200":
          description: One result for each row, in order. Send the same body and Idempotency-Key again to retry rows with 429 or 503.
          headers: &retryHeaders
            X-Request-Id: {$ref: "#/components/headers/RequestId"}
            Retry-After: {$ref: "#/components/headers/RetryAfter"}
          content: {application/json: {schema: {$ref: "#/components/schemas/Results"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/links/batch/get:
    parameters: *workspaceParameters
    post:
      operationId: getLinks
      tags: [links]
      summary: Get up to 10,000 links (read)
      parameters:
        - $ref: "#/components/parameters/include"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/LinkNames"}}}
      responses: &bulkResponses
        "200":
          description: >-
            One result for each item, in order, with the status that a request for that link alone would get. The items of one link
            are applied in order. An item with 429 was not applied and can be sent again, as when the request has reached its limit
            of 20 seconds or of 16 MiB of links. An item with 503 may or may not have been applied.
          headers: *retryHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Results"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/links/batch/update:
    parameters: *workspaceParameters
    post:
      operationId: editLinks
      tags: [links]
      summary: Edit up to 10,000 links, each of which succeeds or fails independently (write)
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/LinkUpdates"}}}
      responses: *bulkResponses
  /api/v1/links/batch/delete:
    parameters: *workspaceParameters
    post:
      operationId: deleteLinks
      tags: [links]
      summary: Delete up to 10,000 links, each of which succeeds or fails independently (write)
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/LinkDeletions"}}}
      responses: *bulkResponses
  /api/v1/links/{code}:
    parameters: &linkParameters
      - {name: code, in: path, required: true, schema: {type: string}}
      - {name: domain, in: query, allowEmptyValue: true, description: The link's domain if not the default one., schema: {type: string}}
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/requestId"
    get:
      operationId: getLink
      tags: [links]
      summary: Get a link (read)
      parameters:
        - $ref: "#/components/parameters/include"
      responses: &linkResponses
        "200": {$ref: "#/components/responses/Link"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: editLink
      tags: [links]
      summary: Edit a link with a merge patch, in which null clears a field (write)
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Edit"}}
          application/merge-patch+json: {schema: {$ref: "#/components/schemas/Edit"}}
      responses: *linkResponses
    delete:
      operationId: deleteLink
      tags: [links]
      summary: Delete a link, erasing its target, title and ref (write)
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      responses: &noContentResponses
        "204": {description: The change is applied., headers: *commonHeaders}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/links/{code}/qr:
    parameters: *linkParameters
    get:
      operationId: getLinkQR
      tags: [links]
      summary: Get the link's QR code (read)
      parameters:
        - {name: format, in: query, allowEmptyValue: true, schema: {type: string, enum: [png, svg], default: png}}
      responses:
        "200":
          description: >-
            The image, with the Content-Type image/png or image/svg+xml.
            application/octet-stream is listed only for client generators that decode no other binary type.
          headers: *commonHeaders
          content:
            image/png: &binary {schema: {type: string, format: binary}}
            image/svg+xml: *binary
            application/octet-stream: *binary
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/links/{code}/stats:
    parameters: *linkParameters
    get:
      operationId: getLinkStats
      tags: [stats]
      summary: Get a link's statistics (read)
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/interval"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/statsFormat"
      responses: &statsResponses
        "200":
          description: The statistics.
          headers: *commonHeaders
          content:
            application/json: {schema: {$ref: "#/components/schemas/Stats"}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/stats:
    parameters: *workspaceParameters
    get:
      operationId: getStats
      tags: [stats]
      summary: Get the statistics of a tag or of the workspace (read)
      parameters:
        - $ref: "#/components/parameters/tag"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/interval"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/statsFormat"
      responses: *statsResponses

  /api/v1/events:
    parameters: *workspaceParameters
    get:
      operationId: listEvents
      tags: [events]
      summary: Read the workspace's event log, oldest first (read)
      parameters:
        - {name: limit, in: query, allowEmptyValue: true, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
        - name: cursor
          in: query
          allowEmptyValue: true
          description: >-
            A next_cursor of this workspace. Without one, the page starts at the oldest retained event.
            Any other value gets 400, and a cursor whose next event is past retention gets 410.
          schema: {type: string}
        - $ref: "#/components/parameters/tag"
      responses:
        "200":
          description: A page of events.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/EventPage"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/tags:
    parameters: *workspaceParameters
    get:
      operationId: listOverrides
      tags: [overrides]
      summary: List the tags that have an override, in the order in which they were set (read)
      parameters: &listParameters
        - $ref: "#/components/parameters/optionalLimit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: The overrides.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Overrides"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/tags/{tag}:
    parameters: &tagParameters
      - {name: tag, in: path, required: true, schema: {type: string}}
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/requestId"
    put: &putOverride
      operationId: putOverride
      tags: [overrides]
      summary: Disable, or replace the target of, every link of the workspace that has the tag (write)
      parameters:
        - {name: require_links, in: query, description: Return 422 and change nothing if no link has the tag., schema: {type: boolean}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewOverride"}}}
      responses:
        "200":
          description: The override.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Override"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteOverride
      tags: [overrides]
      summary: Remove the override (write)
      responses: *noContentResponses

  /api/v1/webhooks:
    parameters: *workspaceParameters
    post:
      operationId: createWebhook
      tags: [webhooks]
      summary: Create a webhook, up to 20 in a workspace (manage)
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewWebhook"}}}
      responses:
        "201":
          description: The webhook, with its secret, which no later response contains.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Webhook"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listWebhooks
      tags: [webhooks]
      summary: List the workspace's webhooks (manage)
      responses:
        "200":
          description: All of them, oldest first.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Webhooks"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/webhooks/{id}:
    parameters: &webhookParameters
      - {name: id, in: path, required: true, schema: {type: string}}
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/requestId"
    get:
      operationId: getWebhook
      tags: [webhooks]
      summary: Get a webhook, with its lag and last error (manage)
      responses: &webhookResponses
        "200":
          description: The webhook.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Webhook"}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: editWebhook
      tags: [webhooks]
      summary: Pause, resume or change a webhook with a merge patch (manage)
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/WebhookEdit"}}}
      responses: *webhookResponses
    delete:
      operationId: deleteWebhook
      tags: [webhooks]
      summary: Delete a webhook (manage)
      responses: *noContentResponses
  /api/v1/webhooks/{id}/test:
    parameters: *webhookParameters
    post:
      operationId: testWebhook
      tags: [webhooks]
      summary: Send one event of type webhook.test (manage)
      responses:
        "200":
          description: The result, also if the receiver failed.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/WebhookTestResult"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/webhooks/{id}/replay:
    parameters: *webhookParameters
    post:
      operationId: replayWebhook
      tags: [webhooks]
      summary: Deliver the retained events from a time on again (manage)
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/WebhookReplay"}}}
      responses: *webhookResponses
  /api/v1/webhooks/{id}/rotate:
    parameters: *webhookParameters
    post:
      operationId: rotateWebhookSecret
      tags: [webhooks]
      summary: Replace the secret, with 409 if 10 are valid (manage)
      responses:
        "200":
          description: The webhook, with its new secret. The previous one also signs for 24 hours.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Webhook"}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/keys:
    parameters: *workspaceParameters
    post:
      operationId: createKey
      tags: [keys]
      summary: Create an API key (admin)
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewKey"}}}
      responses:
        "201":
          description: The key, with its secret, which no other response contains.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listKeys
      tags: [keys]
      summary: List the keys of every workspace, or of the one named (admin)
      parameters: *listParameters
      responses:
        "200":
          description: The keys.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Keys"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/keys/{id}:
    parameters: &idParameters
      - {name: id, in: path, required: true, schema: {type: string}}
      - $ref: "#/components/parameters/requestId"
    delete:
      operationId: deleteKey
      tags: [keys]
      summary: Revoke a key (admin)
      responses: *noContentResponses

  /api/v1/domains:
    parameters: *workspaceParameters
    post: &createDomain
      operationId: createDomain
      tags: [domains]
      summary: Register a domain (admin)
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewDomain"}}}
      responses:
        "201": {$ref: "#/components/responses/Domain"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listDomains
      tags: [domains]
      summary: List the workspace's domains (read), or all (admin)
      parameters: *listParameters
      responses:
        "200":
          description: The domains.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Domains"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/domains/{domain}:
    parameters: &domainParameters
      - {name: domain, in: path, required: true, description: Its slash may be escaped or not., schema: {type: string}}
      - $ref: "#/components/parameters/requestId"
    get:
      operationId: getDomain
      tags: [domains]
      summary: Get a domain (read)
      responses: &domainResponses
        "200": {$ref: "#/components/responses/Domain"}
        default: {$ref: "#/components/responses/Problem"}
    patch: &editDomain
      operationId: editDomain
      tags: [domains]
      summary: Change a domain's home_url or gone_url with a merge patch (admin)
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DomainEdit"}}}
      responses: *domainResponses
    delete:
      operationId: deleteDomain
      tags: [domains]
      summary: Remove a domain, with 409 while it has links (admin)
      responses: *noContentResponses

  /api/v1/blocks:
    parameters: &commonParameters
      - $ref: "#/components/parameters/requestId"
    post: &createBlock
      operationId: createBlock
      tags: [abuse]
      summary: Block one link, host or workspace (admin)
      parameters:
        - {name: force, in: query, description: Accept a link or a workspace that does not exist yet., schema: {type: boolean}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewBlock"}}}
      responses: &blockResponses
        "201":
          description: The block.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Block"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listBlocks
      tags: [abuse]
      summary: List the blocks (admin)
      parameters: *listParameters
      responses:
        "200":
          description: The blocks, newest first.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Blocks"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/blocks/{id}:
    parameters: *idParameters
    delete:
      operationId: deleteBlock
      tags: [abuse]
      summary: Remove a block (admin)
      responses: *noContentResponses
  /api/v1/dry-run/links/batch:
    parameters: *workspaceParameters
    post:
      <<: *createLinks
      operationId: checkLinks
      summary: Return the results of createLinks for aliases and imported codes, and change nothing (create)
      parameters:
        - *omitCreated
        - name: new_domains
          in: query
          allowEmptyValue: true
          description: For an admin key. Domains, separated by commas, that are treated as the workspace's.
          schema: {type: string}
  /api/v1/dry-run/tags/{tag}:
    parameters: *tagParameters
    put:
      <<: *putOverride
      operationId: checkOverride
      summary: Return the result of putOverride, and change nothing (write)
  /api/v1/dry-run/domains:
    parameters: *workspaceParameters
    post:
      <<: *createDomain
      operationId: checkDomain
      summary: Return the result of createDomain, and change nothing (admin)
  /api/v1/dry-run/domains/{domain}:
    parameters: *domainParameters
    patch:
      <<: *editDomain
      operationId: checkDomainEdit
      summary: Return the result of editDomain, and change nothing (admin)
  /api/v1/dry-run/blocks:
    parameters: *commonParameters
    post:
      <<: *createBlock
      operationId: checkBlock
      summary: Return the result of createBlock, and change nothing (admin)
  /api/v1/reports:
    parameters: *commonParameters
    get:
      operationId: listReports
      tags: [abuse]
      summary: List the open abuse reports, newest first (admin)
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of reports.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Reports"}}}
          links:
            dismissReport: {operationId: dismissReport, parameters: {id: "$response.body#/reports/0/id"}}
            blockReported: {operationId: blockReported, parameters: {id: "$response.body#/reports/0/id"}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/reports/{id}:
    parameters: *idParameters
    delete:
      operationId: dismissReport
      tags: [abuse]
      summary: Close a report without a block (admin)
      responses: *noContentResponses
  /api/v1/reports/{id}/block:
    parameters: *idParameters
    post:
      operationId: blockReported
      tags: [abuse]
      summary: Close a report by blocking its link, host or workspace (admin)
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}
      responses: *blockResponses
  /api/v1/inspect:
    parameters: *commonParameters
    get:
      operationId: inspect
      tags: [abuse]
      summary: Find the link of a short URL in any workspace, and the key that created it (admin)
      parameters:
        - {name: link, in: query, required: true, description: A short URL., schema: {type: string, minLength: 1}}
      responses:
        "200":
          description: The link, the key unless it is revoked, and the blocks that apply to the link.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Inspection"}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/workspaces:
    parameters: *commonParameters
    get:
      operationId: listWorkspaces
      tags: [workspaces]
      summary: List the workspaces that have had a link (admin)
      parameters: *listParameters
      responses:
        "200":
          description: Their names.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Workspaces"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/workspaces/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
      - $ref: "#/components/parameters/requestId"
    get:
      operationId: getWorkspace
      tags: [workspaces]
      summary: Get the key's own workspace (any key), or any other (admin)
      responses: &workspaceResponses
        "200":
          description: The workspace. It exists if it is `default`, or has a key, a domain or a link.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Workspace"}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: editWorkspace
      tags: [workspaces]
      summary: Change the settings of the key's own workspace (manage), or of any other (admin)
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/WorkspaceEdit"}}}
      responses: *workspaceResponses
  /api/v1/backup:
    parameters: *commonParameters
    get:
      operationId: backup
      tags: [server]
      summary: Download the whole store of a serve, with its code key; 404 in a fleet (admin)
      responses:
        "200":
          description: >-
            A .tar.gz for `shortfleet restore`, with the Content-Type application/gzip. It is complete only if the gzip stream has its trailer.
            application/octet-stream is listed only for client generators that decode no other binary type.
          headers: *commonHeaders
          content:
            application/gzip: *binary
            application/octet-stream: *binary
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/keyring:
    parameters: *commonParameters
    get:
      operationId: getKeyring
      tags: [server]
      summary: Get the generation of the permutation key that mints (admin)
      responses:
        "200": &keyringResponse
          description: The state of the permutation key.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Keyring"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/keyring/rotate:
    parameters: *commonParameters
    post:
      operationId: rotateKey
      tags: [server]
      summary: Start a rotation of the permutation key, unless one is in progress (admin)
      description: Existing links keep their codes. The first rotation gets 409 while a process of an earlier release is connected.
      parameters:
        - {name: force, in: query, description: Start the first rotation even if the writer cannot tell whether such a process remains., schema: {type: boolean}}
      responses:
        "202": *keyringResponse
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/session:
    parameters: *commonParameters
    get:
      operationId: getSession
      tags: [sessions]
      summary: Describe the caller and the service (any key)
      parameters:
        - $ref: "#/components/parameters/workspace"
      responses:
        "200":
          description: The session.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createSession
      tags: [sessions]
      summary: Exchange an API key for a session token (any key, but not a session token)
      responses: &sessionTokenResponses
        "200":
          description: A bearer token that has the key's scopes for 12 hours, or until the key is revoked.
          headers: *commonHeaders
          content: {application/json: {schema: {$ref: "#/components/schemas/SessionToken"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/signin:
    parameters: *commonParameters
    post:
      operationId: signIn
      tags: [sessions]
      summary: Exchange the token that a local serve prints for an admin session token, once and within an hour
      security: []
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SignIn"}}}
      responses: *sessionTokenResponses
  /api/v1/openapi.yaml:
    parameters: *commonParameters
    get:
      operationId: getSpecification
      tags: [server]
      summary: Get this document
      security: []
      responses:
        "200":
          description: >-
            The specification, with the Content-Type application/yaml.
            application/octet-stream is listed only for client generators that do not decode that type.
          headers: *commonHeaders
          content:
            application/yaml: {}
            application/octet-stream: *binary
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    key: {type: http, scheme: bearer, description: An API key or a session token.}
  headers:
    RetryAfter: {description: Seconds to wait before a retry., schema: {type: integer}}
    RequestId: {description: Identifies the request in the server's log., required: true, schema: {type: string}}
  parameters:
    workspace:
      name: workspace
      in: query
      allowEmptyValue: true
      description: The workspace that an admin key acts in. By default the key's own.
      schema: {type: string, pattern: &workspacePattern "^([A-Za-z0-9][A-Za-z0-9._-]{0,63})?$"}
    requestId:
      name: X-Request-Id
      in: header
      description: The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one.
      schema: {type: string}
    idempotencyKey:
      name: Idempotency-Key
      in: header
      description: For 24 hours, the same key and body return the same links. The same key with another body gets 422.
      schema: {type: string, maxLength: 1024}
    ifMatch: {name: If-Match, in: header, description: The link's ETag. Any other value gets 412., schema: {type: string}}
    limit: {name: limit, in: query, allowEmptyValue: true, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    optionalLimit:
      name: limit
      in: query
      allowEmptyValue: true
      description: Without it, the response has all remaining items.
      schema: {type: integer, minimum: 1, maximum: 1000}
    cursor:
      name: cursor
      in: query
      allowEmptyValue: true
      description: The next_cursor of the previous page. Any other value may get 422.
      schema: {type: string}
    tag: {name: tag, in: query, allowEmptyValue: true, description: Only the links with this tag., schema: {type: string}}
    statsFormat:
      name: format
      in: query
      description: "`csv` returns the same figures, one per row, in the columns figure, name, count, from and to."
      schema: {type: string, enum: [json, csv], default: json}
    include:
      name: include
      in: query
      allowEmptyValue: true
      description: >-
        `clicks` adds lifetime clicks. `gates` adds password_hash and used, and requires the write scope too.
        `deleted` makes a listing include the reserved codes of deleted and erased links.
      explode: false
      schema: {type: array, items: {type: string, enum: [clicks, gates, deleted]}}
    from:
      name: from
      in: query
      allowEmptyValue: true
      description: An RFC 3339 time, or a date in tz, in the years 1980 to 2200. By default the range is 30 days.
      schema: &timeOrDate {type: string, pattern: "^([0-9]{4}-[0-9]{2}-[0-9]{2}(T.+)?)?$"}
    to: {name: to, in: query, allowEmptyValue: true, description: The exclusive end in the format of from. By default now., schema: *timeOrDate}
    interval: {name: interval, in: query, allowEmptyValue: true, schema: {type: string, enum: [hour, day], default: day}}
    tz: {name: tz, in: query, allowEmptyValue: true, description: An IANA time zone. By default the workspace's., schema: {type: string}}
  requestBodies:
    NewLink:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/NewLink"}}}
  responses:
    Link:
      description: The link. A create returns 201, or 200 if the link already existed.
      headers:
        X-Request-Id: {$ref: "#/components/headers/RequestId"}
        ETag: {description: The quoted version., required: true, schema: {type: string}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Link"}}}
    Domain:
      description: The domain.
      headers: *commonHeaders
      content: {application/json: {schema: {$ref: "#/components/schemas/Domain"}}}
    Problem:
      description: |
        An error.

        - 400: malformed JSON, an unknown field, or an unknown or repeated query parameter.
        - 401: no valid key. 403: a missing scope.
        - 404: no such resource in this workspace. 405: a method that the path does not support.
        - 408: the request took too long to arrive.
        - 409: a name that is taken, or a domain that has links. 412: If-Match is not the current ETag.
        - 413: a body, a batch or one object is over its limit. 431: the headers are.
        - 422: an invalid value, including one that matches its schema but breaks a rule in its description.
        - 429: a rate limit. Retry after Retry-After.
        - 500: an internal error, which a retry will not fix.
        - 503: an outage. Retry after Retry-After; a write may or may not have been applied.
      headers: *retryHeaders
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  # Requests and responses have separate schemas, because a request may contain null or a zero value where a response omits the field.
  schemas:
    Names: {type: array, items: {type: string}}
    Problem:
      type: object
      description: An error in the format of RFC 9457.
      additionalProperties: false
      required: [status, title, detail, code]
      properties:
        status: {type: integer}
        title: {type: string}
        detail: {type: string, description: Names the field and the cause. Its wording may change.}
        code: {type: string, description: A stable identifier of the cause such as alias_taken. A later release may add values.}
        field: {type: string, description: A JSON pointer such as /rules/1/url if one field of the request is the cause.}

    NewRule:
      type: object
      description: >-
        Redirects the visitors who meet all of its conditions to url. It has at most 250 condition values in total,
        and gets 422 if earlier rules match all of its visitors.
      additionalProperties: false
      required: [url]
      properties:
        url: &target
          type: string
          minLength: 1
          maxLength: 32768
          description: >-
            The target, of at most 32 KiB. `https://` is added if it has no scheme.
            It must not be blocked, or under one of the service's own domains.
          example: https://example.com/sale
        countries:
          type: array
          nullable: true
          description: ISO 3166 codes. They require an edge that has a source of countries.
          minItems: 1
          maxItems: 250
          items: {type: string, pattern: "^[A-Za-z]{2}$"}
        languages:
          type: array
          nullable: true
          description: BCP 47 tags such as pt-BR.
          minItems: 1
          maxItems: 250
          items: {type: string, pattern: "^[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8}){0,4}$"}
        systems:
          type: array
          nullable: true
          description: Operating systems. Letter case is ignored.
          minItems: 1
          maxItems: 250
          items: {$ref: "#/components/schemas/System"}
        percent: {type: integer, nullable: true, minimum: 1, maximum: 100}
    Rule:
      type: object
      additionalProperties: false
      required: [url]
      properties:
        url: {type: string}
        countries: {type: array, minItems: 1, items: {type: string}}
        languages: {type: array, minItems: 1, items: {type: string}}
        systems: {type: array, minItems: 1, items: {$ref: "#/components/schemas/System"}}
        percent: {type: integer, minimum: 1, maximum: 100}
    System: {type: string, enum: [android, ios, windows, macos, linux, chromeos, other]}
    Edit:
      type: object
      additionalProperties: false
      properties:
        url: *target
        <<: &editableFields
          title: {type: string, nullable: true, maxLength: 1000}
          tags:
            type: array
            nullable: true
            description: Each has 1 to 100 characters once trimmed, and no control character.
            maxItems: 10
            items: {type: string, minLength: 1}
          ref: {type: string, nullable: true, maxLength: 1000, description: Your own ID for the link.}
          starts_at: {type: string, format: date-time, nullable: true, description: From 1970 and before expires_at.}
          expires_at: {type: string, format: date-time, nullable: true, description: In the future for a new link that is not imported.}
          expires_in: {type: integer, format: int64, nullable: true, minimum: 1, maximum: 6307200000, description: Seconds. An alternative to expires_at.}
          disabled: {type: boolean, nullable: true}
          redirect: {type: integer, nullable: true, enum: [0, 301, 302, 307, 308, null], description: The status of the redirect. 0 means 302.}
          cache_seconds: {type: integer, nullable: true, minimum: 0, maximum: 31536000}
          forward_query: {type: boolean, nullable: true}
          max_clicks: {type: integer, format: int64, nullable: true, minimum: 1}
          rules: {type: array, nullable: true, maxItems: 20, items: {$ref: "#/components/schemas/NewRule"}}
          password: {type: string, nullable: true, minLength: 1, maxLength: 1000}
        code: &immutable {type: string, nullable: true, description: Immutable. Any value but the current one gets 422.}
        alias: *immutable
        domain: *immutable
      example: {url: "https://example.com/sale/extended", expires_at: null}
    NewLink:
      type: object
      additionalProperties: false
      properties:
        url:
          type: string
          nullable: true
          maxLength: 32768
          description: >-
            The target, of at most 32 KiB, which is required unless deleted is true. `https://` is added if it has no scheme.
            It must not be blocked, or under one of the service's own domains.
          example: https://example.com/sale
        <<: *editableFields
        domain: {type: string, nullable: true, description: One of the workspace's domains.}
        alias:
          type: string
          nullable: true
          maxLength: 64
          description: >-
            A chosen code, whose length is counted in NFC: letters, digits, emoji, - and _. It may have `.` between other characters,
            and `/` on the workspace's own domain. If it repeats `code`, the rules of `code` apply instead.
        code_length:
          type: integer
          nullable: true
          description: The length of a minted code, from 8 to 20, or 0 for the default. It excludes alias and code.
          minimum: 0
          maximum: 20
          not: {type: integer, minimum: 1, maximum: 7}
        reuse: {type: boolean, nullable: true, description: Return an unedited link that was created with reuse and the same fields.}
        code:
          type: string
          nullable: true
          maxLength: 200
          description: >-
            An imported code, without whitespace, control characters or any of `\ ? # %`.
            With an alias of the same text, it is imported as an alias, which matches in any letter case.
        created_at: {type: string, format: date-time, nullable: true, description: Only with code.}
        clicks: {type: integer, format: int64, nullable: true, minimum: 0, maximum: 4503599627370496, description: Only with code.}
        password_hash: {type: string, nullable: true, minLength: 1, description: Only with code. A bcrypt hash as an alternative to password.}
        used: {type: integer, format: int64, nullable: true, minimum: 0, maximum: 4503599627370496, description: Only with code. The consumed part of max_clicks.}
        blocked: {type: boolean, nullable: true, description: Only with code and the admin scope. Creates a link that an existing block covers.}
        deleted: {type: boolean, nullable: true, description: Only with code and no url. Reserves the code for the workspace and ignores the editable fields.}
      example: {url: "https://example.com/sale", tags: [spring], expires_in: 86400}
    NewLinks:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        links:
          type: array
          maxItems: 10000
          items:
            anyOf:
              - $ref: "#/components/schemas/NewLink"
              - &invalidItem {nullable: true, description: Any other value gets an error in its own result and does not fail the request.}
    LinkName:
      type: object
      additionalProperties: false
      required: [code]
      properties:
        code: &itemCode {type: string, minLength: 1}
        domain: &itemDomain {type: string, nullable: true, description: The link's domain if not the default one.}
    LinkUpdate:
      type: object
      additionalProperties: false
      required: [code, patch]
      properties:
        code: *itemCode
        domain: *itemDomain
        version: &itemVersion {type: integer, format: int64, nullable: true, description: The item gets 412 if the link has another version.}
        patch: {$ref: "#/components/schemas/Edit"}
    LinkDeletion:
      type: object
      additionalProperties: false
      required: [code]
      properties:
        code: *itemCode
        domain: *itemDomain
        version: *itemVersion
    LinkNames:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        links: {type: array, maxItems: 10000, items: {anyOf: [{$ref: "#/components/schemas/LinkName"}, *invalidItem]}}
    LinkUpdates:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        links: {type: array, maxItems: 10000, items: {anyOf: [{$ref: "#/components/schemas/LinkUpdate"}, *invalidItem]}}
    LinkDeletions:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        links: {type: array, maxItems: 10000, items: {anyOf: [{$ref: "#/components/schemas/LinkDeletion"}, *invalidItem]}}
    Link:
      type: object
      additionalProperties: false
      required: [code, short_url, url, state, workspace, created_at, created_by, updated_at, version]
      properties:
        code: {type: string}
        short_url: {type: string}
        domain: {type: string}
        alias: {type: string, description: Repeats a chosen code.}
        url: {type: string, description: The target. Empty for a deleted link.}
        title: {type: string}
        tags: {type: array, items: {type: string, minLength: 1, maxLength: 100}}
        ref: {type: string, description: Your own ID for the link.}
        starts_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
        disabled: {type: boolean}
        redirect: {type: integer, enum: [301, 302, 307, 308]}
        cache_seconds: {type: integer}
        forward_query: {type: boolean}
        max_clicks: {type: integer, format: int64}
        rules: {type: array, items: {$ref: "#/components/schemas/Rule"}}
        state:
          type: string
          description: The first value that applies. A tag override causes `stopped`, and max_clicks causes `exhausted`.
          enum: [deleted, blocked, disabled, stopped, expired, scheduled, exhausted, active]
        effective_url: {type: string, description: The URL of the tag override that replaces url and rules.}
        has_password: {type: boolean}
        blocked: {type: boolean}
        workspace: {type: string}
        created_at: {type: string, format: date-time}
        created_by: {type: string, description: The ID of the key that created the link.}
        updated_at: {type: string, format: date-time}
        version: {type: integer, format: int64}
        clicks: {type: integer, format: int64, description: Only with include=clicks.}
        first_clicked_at: {type: string, format: date-time, description: "Only with include=clicks, and if known. Bots do not count."}
        last_clicked_at: {type: string, format: date-time, description: "Only with include=clicks, and if known. Bots do not count."}
        password_hash: {type: string, description: Only with include=gates.}
        used: {type: integer, format: int64, description: Only with include=gates.}
    Page:
      type: object
      additionalProperties: false
      required: [links]
      properties:
        links: {type: array, items: {$ref: "#/components/schemas/Link"}}
        next_cursor: {type: string, description: Absent on the last page.}
    Result:
      type: object
      description: The status that a request for this link alone would get, with link or error unless it is 204.
      additionalProperties: false
      required: [status]
      properties:
        status: {type: integer}
        link: {$ref: "#/components/schemas/Link"}
        error: {$ref: "#/components/schemas/Problem"}
    Results:
      type: object
      additionalProperties: false
      required: [results]
      properties:
        results: {type: array, items: {$ref: "#/components/schemas/Result"}}

    Count:
      type: object
      additionalProperties: false
      required: [name, clicks]
      properties:
        name: {type: string}
        clicks: {type: integer, format: int64}
    Breakdown:
      type: array
      description: Largest first. The names after the largest ones are summed as "other".
      items: {$ref: "#/components/schemas/Count"}
    Point:
      type: object
      additionalProperties: false
      required: [start, clicks]
      properties:
        start: {type: string, format: date-time}
        clicks: {type: integer, format: int64}
    TopLink:
      type: object
      additionalProperties: false
      required: [name, code, short_url, clicks]
      properties:
        name: {type: string}
        code: {type: string}
        domain: {type: string}
        short_url: {type: string}
        clicks: {type: integer, format: int64}
    Stats:
      type: object
      additionalProperties: false
      required: [clicks, bot_clicks, visitors, series, countries, referrers, devices, browsers, systems]
      properties:
        clicks: {type: integer, format: int64}
        bot_clicks: {type: integer, format: int64}
        visitors: {type: integer, format: int64}
        series: {type: array, items: {$ref: "#/components/schemas/Point"}}
        countries: {$ref: "#/components/schemas/Breakdown"}
        referrers: {$ref: "#/components/schemas/Breakdown"}
        devices: {$ref: "#/components/schemas/Breakdown"}
        browsers: {$ref: "#/components/schemas/Breakdown"}
        systems: {$ref: "#/components/schemas/Breakdown"}
        rules: {$ref: "#/components/schemas/Breakdown"}
        top_links: {type: array, items: {$ref: "#/components/schemas/TopLink"}}
        clicks_range: {$ref: "#/components/schemas/TimeRange"}
        breakdown_range: {$ref: "#/components/schemas/TimeRange"}
    TimeRange:
      description: >-
        What some figures cover, if that is not the requested range. clicks_range is for clicks, bot_clicks and series,
        and breakdown_range for all others. `to` is exclusive.
      type: object
      additionalProperties: false
      required: [from, to]
      properties:
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}

    Event:
      type: object
      additionalProperties: false
      required: [id, type, time, link]
      properties:
        id: {type: string, description: The same in every response and delivery.}
        type: {type: string, description: "link.clicked, link.updated, link.deleted or link.reported. A later release may add values."}
        time: {type: string, format: date-time}
        link: {$ref: "#/components/schemas/EventLink"}
        click: {$ref: "#/components/schemas/EventClick"}
        report: {$ref: "#/components/schemas/EventReport"}
    EventLink:
      type: object
      additionalProperties: false
      required: [code, short_url]
      properties:
        code: {type: string}
        domain: {type: string}
        short_url: {type: string}
        ref: {type: string, description: The current value. Absent once the link is deleted.}
        tags: {type: array, items: {type: string}, description: The tags at the time of the event. Absent once the link is deleted.}
        version: {type: integer, format: int64, description: The version that an update or a delete stored.}
    EventClick:
      type: object
      additionalProperties: false
      required: [first, bot]
      properties:
        first: {type: boolean, description: Marks the link's first click that is not by a bot.}
        bot: {type: boolean}
        country: {type: string}
        referrer: {type: string}
        device: {type: string}
        browser: {type: string}
        system: {type: string}
    EventReport:
      type: object
      additionalProperties: false
      required: [reason]
      properties:
        reason: {type: string}
    EventPage:
      type: object
      additionalProperties: false
      required: [events, next_cursor, has_more]
      properties:
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        next_cursor: {type: string, description: At the end of the log it is the cursor to poll with.}
        has_more: {type: boolean, description: False at the end of the log. A page that is filtered by tag may be empty before then.}
    NewOverride:
      type: object
      description: Replaces the tag's override, or removes it if it sets neither field. An empty url without disabled gets 422.
      additionalProperties: false
      properties:
        disabled: {type: boolean, nullable: true}
        url: &optionalTarget {type: string, nullable: true, maxLength: 32768, description: A URL with the rules of a link's url.}
    Override:
      type: object
      additionalProperties: false
      required: [tag]
      properties:
        tag: {type: string}
        has_links: {type: boolean, description: Whether any link has the tag. Only in the response to PUT.}
        disabled: {type: boolean}
        url: {type: string}
    Overrides:
      type: object
      additionalProperties: false
      required: [tags]
      properties:
        tags: {type: array, items: {$ref: "#/components/schemas/Override"}}
        next_cursor: {type: string, description: Absent on the last page.}

    WebhookEventType: {type: string, enum: [link.clicked, link.updated, link.deleted, link.reported]}
    NewWebhook:
      type: object
      additionalProperties: false
      required: [url]
      properties: &webhookSettings
        url:
          type: string
          minLength: 1
          maxLength: 2048
          description: An http or https URL without credentials, at a public address or in the server's --webhook-networks.
          example: https://example.com/events
        types: {type: array, nullable: true, description: By default every type., items: {$ref: "#/components/schemas/WebhookEventType"}}
        tag: {type: string, nullable: true, description: Only the events of links with this tag.}
        first_only: {type: boolean, nullable: true, description: Omits every click but a link's first that is not by a bot.}
        include_bots: {type: boolean, nullable: true, description: Also delivers the clicks of bots. It excludes first_only.}
        paused: {type: boolean, nullable: true, description: A webhook resumes with its first undelivered event.}
    WebhookEdit:
      type: object
      additionalProperties: false
      properties: *webhookSettings
    Webhook:
      type: object
      additionalProperties: false
      required: [id, url, created_at, lag_seconds, failure_count]
      properties:
        id: {type: string}
        secret: {type: string, description: A secret of Standard Webhooks. Only in the response to a create or a rotation.}
        url: {type: string}
        types: {type: array, description: Absent for every type., items: {$ref: "#/components/schemas/WebhookEventType"}}
        tag: {type: string}
        first_only: {type: boolean}
        include_bots: {type: boolean}
        paused: {type: boolean}
        created_at: {type: string, format: date-time}
        lag_seconds: {type: number, minimum: 0, description: The age of the next event to deliver. It is 0 if there is none.}
        last_delivered_at: {type: string, format: date-time}
        failure_count: {type: integer, description: The attempts that have failed since the last successful one.}
        last_error: {type: string, description: The cause of the most recent failed attempt. It remains after a later success.}
        last_error_at: {type: string, format: date-time}
        events_expired_at: {type: string, format: date-time, description: When the webhook last skipped events that were past retention.}
    Webhooks:
      type: object
      additionalProperties: false
      required: [webhooks]
      properties:
        webhooks: {type: array, items: {$ref: "#/components/schemas/Webhook"}}
    WebhookReplay:
      type: object
      additionalProperties: false
      required: [since]
      properties:
        since: {type: string, format: date-time, description: A time in the past.}
    WebhookTestResult:
      type: object
      additionalProperties: false
      required: [delivered]
      properties:
        delivered: {type: boolean, description: Whether the receiver responded with a 2xx status.}
        status: {type: integer, description: Absent if the receiver did not respond.}
        error: {type: string}

    Scope: {type: string, enum: [create, read, write, manage, admin]}
    NewKey:
      type: object
      additionalProperties: false
      required: [scopes]
      properties:
        workspace: &optionalWorkspace {type: string, nullable: true, pattern: *workspacePattern}
        name: {type: string, nullable: true, maxLength: 1000}
        scopes: {type: array, description: admin is valid only in the default workspace., minItems: 1, items: {$ref: "#/components/schemas/Scope"}}
        links_per_second: {type: number, nullable: true, minimum: 0, description: The limit on each writer. At least one link a day or 0 for no limit.}
    Key:
      type: object
      additionalProperties: false
      required: [id, scopes]
      properties:
        id: {type: string}
        key: {type: string, description: The secret. Only in the response to POST.}
        workspace: {type: string}
        name: {type: string}
        scopes: {type: array, minItems: 1, items: {$ref: "#/components/schemas/Scope"}}
        links_per_second: {type: number, minimum: 0, description: The limit on each writer.}
        created_at: {type: string, format: date-time}
    Keys:
      type: object
      additionalProperties: false
      required: [keys]
      properties:
        keys: {type: array, items: {$ref: "#/components/schemas/Key"}}
        next_cursor: {type: string, description: Absent on the last page.}

    NewDomain:
      type: object
      additionalProperties: false
      required: [domain]
      properties:
        domain: {type: string, minLength: 1, description: A host with an optional first path segment., example: go.example.org}
        workspace: *optionalWorkspace
        home_url: *optionalTarget
        gone_url: *optionalTarget
    DomainEdit:
      type: object
      additionalProperties: false
      properties:
        domain: {type: string, description: Immutable. Any value but the current one gets 422.}
        workspace: {type: string, description: Immutable. Any value but the current one gets 422.}
        home_url: *optionalTarget
        gone_url: *optionalTarget
    Domain:
      type: object
      additionalProperties: false
      required: [domain]
      properties:
        domain: {type: string, description: A host with an optional first path segment.}
        workspace: {type: string}
        home_url: {type: string}
        gone_url: {type: string}
    Domains:
      type: object
      additionalProperties: false
      required: [domains]
      properties:
        domains: {type: array, items: {$ref: "#/components/schemas/Domain"}}
        next_cursor: {type: string, description: Absent on the last page.}

    NewBlock:
      type: object
      description: Exactly one of link, host and workspace must be non-empty.
      additionalProperties: false
      minProperties: 1
      properties:
        link: {type: string, nullable: true, description: A short URL.}
        host: {type: string, nullable: true, description: Covers its subdomains.}
        workspace: *optionalWorkspace
        reason: {type: string, nullable: true, maxLength: 1000}
      example: {host: malware.example, reason: Distributes malware}
    Block:
      type: object
      additionalProperties: false
      required: [id, created_at]
      properties:
        id: {type: string}
        link: {type: string, description: A short URL.}
        host: {type: string, description: Covers its subdomains.}
        workspace: {type: string}
        reason: {type: string}
        created_at: {type: string, format: date-time}
    Blocks:
      type: object
      additionalProperties: false
      required: [blocks]
      properties:
        blocks: {type: array, items: {$ref: "#/components/schemas/Block"}}
        next_cursor: {type: string, description: Absent on the last page.}
    Report:
      type: object
      additionalProperties: false
      required: [id, short_url, url, workspace, reason, created_at]
      properties:
        id: {type: string}
        short_url: {type: string}
        url: {type: string}
        host: {type: string}
        workspace: {type: string}
        reason: {type: string, enum: [phishing, malware, spam, other]}
        comment: {type: string}
        created_at: {type: string, format: date-time}
    Reports:
      type: object
      additionalProperties: false
      required: [reports]
      properties:
        reports: {type: array, items: {$ref: "#/components/schemas/Report"}}
        next_cursor: {type: string, description: Absent on the last page.}
    Verdict:
      type: object
      additionalProperties: false
      required: [block]
      properties:
        block: {type: string, enum: [link, host, workspace], description: host gets 422 if the reported target has no host.}
    Inspection:
      type: object
      additionalProperties: false
      required: [link, blocks]
      properties:
        link: {$ref: "#/components/schemas/Link"}
        deleted: {type: boolean}
        key: {$ref: "#/components/schemas/Key"}
        blocks: {type: array, items: {$ref: "#/components/schemas/Block"}}

    Workspace:
      type: object
      additionalProperties: false
      required: [name, timezone, events]
      properties:
        name: {type: string}
        timezone: {type: string, description: The IANA name of the zone whose dates are the days of statistics.}
        events: {type: boolean, description: Whether the event log is enabled.}
    WorkspaceEdit:
      description: A JSON merge patch. null restores a setting's default.
      type: object
      additionalProperties: false
      properties:
        name: {type: string, description: Immutable. Any value but the current one gets 422.}
        timezone: {type: string, nullable: true, minLength: 1, description: An IANA name. The default is UTC., example: Asia/Kolkata}
        events: {type: boolean, nullable: true, description: The default is true.}
    Workspaces:
      type: object
      additionalProperties: false
      required: [workspaces]
      properties:
        workspaces: {$ref: "#/components/schemas/Names"}
        next_cursor: {type: string, description: Absent on the last page.}
    Keyring:
      type: object
      additionalProperties: false
      required: [generation, rotating]
      properties:
        generation: {type: integer, description: The generation that mints.}
        rotating: {type: boolean, description: Whether the next generation is being prepared.}
    Session:
      type: object
      additionalProperties: false
      required: [workspace, scopes, base_url, domains, version]
      properties:
        workspace: {type: string}
        scopes: {$ref: "#/components/schemas/Names"}
        base_url: {type: string}
        domains: {$ref: "#/components/schemas/Names"}
        version: {type: string}
    SessionToken:
      type: object
      additionalProperties: false
      required: [key, expires_at]
      properties:
        key: {type: string}
        expires_at: {type: string, format: date-time}
    SignIn:
      type: object
      additionalProperties: false
      required: [token]
      properties:
        token: {type: string}
