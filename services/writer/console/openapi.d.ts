// Code generated from proto/openapi.yaml by `make generate`. DO NOT EDIT.
export interface paths {
    "/api/v1/links": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        /** List links, newest first (read) */
        get: operations["listLinks"];
        put?: never;
        /** Create a link (create) */
        post: operations["createLink"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/shorten": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Create a link, with reuse on by default (create) */
        post: operations["shorten"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/shorten": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** The same as /api/v1/shorten (create) */
        post: operations["shortenAtRoot"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/links/batch": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Create up to 10,000 links, each of which succeeds or fails independently (create) */
        post: operations["createLinks"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/links/batch/get": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Get up to 10,000 links (read) */
        post: operations["getLinks"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/links/batch/update": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Edit up to 10,000 links, each of which succeeds or fails independently (write) */
        post: operations["editLinks"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/links/batch/delete": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Delete up to 10,000 links, each of which succeeds or fails independently (write) */
        post: operations["deleteLinks"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/links/{code}": {
        parameters: {
            query?: {
                /** @description The link's domain if not the default one. */
                domain?: string;
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                code: string;
            };
            cookie?: never;
        };
        /** Get a link (read) */
        get: operations["getLink"];
        put?: never;
        post?: never;
        /** Delete a link, erasing its target, title and ref (write) */
        delete: operations["deleteLink"];
        options?: never;
        head?: never;
        /** Edit a link with a merge patch, in which null clears a field (write) */
        patch: operations["editLink"];
        trace?: never;
    };
    "/api/v1/links/{code}/qr": {
        parameters: {
            query?: {
                /** @description The link's domain if not the default one. */
                domain?: string;
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                code: string;
            };
            cookie?: never;
        };
        /** Get the link's QR code (read) */
        get: operations["getLinkQR"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/links/{code}/stats": {
        parameters: {
            query?: {
                /** @description The link's domain if not the default one. */
                domain?: string;
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                code: string;
            };
            cookie?: never;
        };
        /** Get a link's statistics (read) */
        get: operations["getLinkStats"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/stats": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        /** Get the statistics of a tag or of the workspace (read) */
        get: operations["getStats"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/events": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        /** Read the workspace's event log, oldest first (read) */
        get: operations["listEvents"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/tags": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        /** List the tags that have an override, in the order in which they were set (read) */
        get: operations["listOverrides"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/tags/{tag}": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                tag: string;
            };
            cookie?: never;
        };
        get?: never;
        /** Disable, or replace the target of, every link of the workspace that has the tag (write) */
        put: operations["putOverride"];
        post?: never;
        /** Remove the override (write) */
        delete: operations["deleteOverride"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/webhooks": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        /** List the workspace's webhooks (manage) */
        get: operations["listWebhooks"];
        put?: never;
        /** Create a webhook, up to 20 in a workspace (manage) */
        post: operations["createWebhook"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/webhooks/{id}": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        /** Get a webhook, with its lag and last error (manage) */
        get: operations["getWebhook"];
        put?: never;
        post?: never;
        /** Delete a webhook (manage) */
        delete: operations["deleteWebhook"];
        options?: never;
        head?: never;
        /** Pause, resume or change a webhook with a merge patch (manage) */
        patch: operations["editWebhook"];
        trace?: never;
    };
    "/api/v1/webhooks/{id}/test": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Send one event of type webhook.test (manage) */
        post: operations["testWebhook"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/webhooks/{id}/replay": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Deliver the retained events from a time on again (manage) */
        post: operations["replayWebhook"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/webhooks/{id}/rotate": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Replace the secret, with 409 if 10 are valid (manage) */
        post: operations["rotateWebhookSecret"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/keys": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        /** List the keys of every workspace, or of the one named (admin) */
        get: operations["listKeys"];
        put?: never;
        /** Create an API key (admin) */
        post: operations["createKey"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/keys/{id}": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** Revoke a key (admin) */
        delete: operations["deleteKey"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/domains": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        /** List the workspace's domains (read), or all (admin) */
        get: operations["listDomains"];
        put?: never;
        /** Register a domain (admin) */
        post: operations["createDomain"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/domains/{domain}": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                /** @description Its slash may be escaped or not. */
                domain: string;
            };
            cookie?: never;
        };
        /** Get a domain (read) */
        get: operations["getDomain"];
        put?: never;
        post?: never;
        /** Remove a domain, with 409 while it has links (admin) */
        delete: operations["deleteDomain"];
        options?: never;
        head?: never;
        /** Change a domain's home_url or gone_url with a merge patch (admin) */
        patch: operations["editDomain"];
        trace?: never;
    };
    "/api/v1/blocks": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        /** List the blocks (admin) */
        get: operations["listBlocks"];
        put?: never;
        /** Block one link, host or workspace (admin) */
        post: operations["createBlock"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/blocks/{id}": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** Remove a block (admin) */
        delete: operations["deleteBlock"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/dry-run/links/batch": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Return the results of createLinks for aliases and imported codes, and change nothing (create) */
        post: operations["checkLinks"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/dry-run/tags/{tag}": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                tag: string;
            };
            cookie?: never;
        };
        get?: never;
        /** Return the result of putOverride, and change nothing (write) */
        put: operations["checkOverride"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/dry-run/domains": {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Return the result of createDomain, and change nothing (admin) */
        post: operations["checkDomain"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/dry-run/domains/{domain}": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                /** @description Its slash may be escaped or not. */
                domain: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        /** Return the result of editDomain, and change nothing (admin) */
        patch: operations["checkDomainEdit"];
        trace?: never;
    };
    "/api/v1/dry-run/blocks": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Return the result of createBlock, and change nothing (admin) */
        post: operations["checkBlock"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/reports": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        /** List the open abuse reports, newest first (admin) */
        get: operations["listReports"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/reports/{id}": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** Close a report without a block (admin) */
        delete: operations["dismissReport"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/reports/{id}/block": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Close a report by blocking its link, host or workspace (admin) */
        post: operations["blockReported"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/inspect": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        /** Find the link of a short URL in any workspace, and the key that created it (admin) */
        get: operations["inspect"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/workspaces": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        /** List the workspaces that have had a link (admin) */
        get: operations["listWorkspaces"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/workspaces/{name}": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                name: string;
            };
            cookie?: never;
        };
        /** Get the key's own workspace (any key), or any other (admin) */
        get: operations["getWorkspace"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        /** Change the settings of the key's own workspace (manage), or of any other (admin) */
        patch: operations["editWorkspace"];
        trace?: never;
    };
    "/api/v1/backup": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        /** Download the whole store of a serve, with its code key; 404 in a fleet (admin) */
        get: operations["backup"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/keyring": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        /** Get the generation of the permutation key that mints (admin) */
        get: operations["getKeyring"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/keyring/rotate": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Start a rotation of the permutation key, unless one is in progress (admin)
         * @description Existing links keep their codes. The first rotation gets 409 while a process of an earlier release is connected.
         */
        post: operations["rotateKey"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/session": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        /** Describe the caller and the service (any key) */
        get: operations["getSession"];
        put?: never;
        /** Exchange an API key for a session token (any key, but not a session token) */
        post: operations["createSession"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/signin": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Exchange the token that a local serve prints for an admin session token, once and within an hour */
        post: operations["signIn"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/openapi.yaml": {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        /** Get this document */
        get: operations["getSpecification"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
}
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        Names: string[];
        /** @description An error in the format of RFC 9457. */
        Problem: {
            status: number;
            title: string;
            /** @description Names the field and the cause. Its wording may change. */
            detail: string;
            /** @description A stable identifier of the cause such as alias_taken. A later release may add values. */
            code: string;
            /** @description A JSON pointer such as /rules/1/url if one field of the request is the cause. */
            field?: string;
        };
        /** @description Redirects the visitors who meet all of its conditions to url. It has at most 250 condition values in total, and gets 422 if earlier rules match all of its visitors. */
        NewRule: {
            /**
             * @description The target, of at most 32 KiB. `https://` is added if it has no scheme. It must not be blocked, or under one of the service's own domains.
             * @example https://example.com/sale
             */
            url: string;
            /** @description ISO 3166 codes. They require an edge that has a source of countries. */
            countries?: string[] | null;
            /** @description BCP 47 tags such as pt-BR. */
            languages?: string[] | null;
            /** @description Operating systems. Letter case is ignored. */
            systems?: components["schemas"]["System"][] | null;
            percent?: number | null;
        };
        Rule: {
            url: string;
            countries?: string[];
            languages?: string[];
            systems?: components["schemas"]["System"][];
            percent?: number;
        };
        /** @enum {string} */
        System: "android" | "ios" | "windows" | "macos" | "linux" | "chromeos" | "other";
        /**
         * @example {
         *       "url": "https://example.com/sale/extended",
         *       "expires_at": null
         *     }
         */
        Edit: {
            /**
             * @description The target, of at most 32 KiB. `https://` is added if it has no scheme. It must not be blocked, or under one of the service's own domains.
             * @example https://example.com/sale
             */
            url?: string;
            title?: string | null;
            /** @description Each has 1 to 100 characters once trimmed, and no control character. */
            tags?: string[] | null;
            /** @description Your own ID for the link. */
            ref?: string | null;
            /**
             * Format: date-time
             * @description From 1970 and before expires_at.
             */
            starts_at?: string | null;
            /**
             * Format: date-time
             * @description In the future for a new link that is not imported.
             */
            expires_at?: string | null;
            /**
             * Format: int64
             * @description Seconds. An alternative to expires_at.
             */
            expires_in?: number | null;
            disabled?: boolean | null;
            /**
             * @description The status of the redirect. 0 means 302.
             * @enum {integer|null}
             */
            redirect?: 0 | 301 | 302 | 307 | 308 | null;
            cache_seconds?: number | null;
            forward_query?: boolean | null;
            /** Format: int64 */
            max_clicks?: number | null;
            rules?: components["schemas"]["NewRule"][] | null;
            password?: string | null;
            /** @description Immutable. Any value but the current one gets 422. */
            code?: string | null;
            /** @description Immutable. Any value but the current one gets 422. */
            alias?: string | null;
            /** @description Immutable. Any value but the current one gets 422. */
            domain?: string | null;
        };
        /**
         * @example {
         *       "url": "https://example.com/sale",
         *       "tags": [
         *         "spring"
         *       ],
         *       "expires_in": 86400
         *     }
         */
        NewLink: {
            /**
             * @description The target, of at most 32 KiB, which is required unless deleted is true. `https://` is added if it has no scheme. It must not be blocked, or under one of the service's own domains.
             * @example https://example.com/sale
             */
            url?: string | null;
            title?: string | null;
            /** @description Each has 1 to 100 characters once trimmed, and no control character. */
            tags?: string[] | null;
            /** @description Your own ID for the link. */
            ref?: string | null;
            /**
             * Format: date-time
             * @description From 1970 and before expires_at.
             */
            starts_at?: string | null;
            /**
             * Format: date-time
             * @description In the future for a new link that is not imported.
             */
            expires_at?: string | null;
            /**
             * Format: int64
             * @description Seconds. An alternative to expires_at.
             */
            expires_in?: number | null;
            disabled?: boolean | null;
            /**
             * @description The status of the redirect. 0 means 302.
             * @enum {integer|null}
             */
            redirect?: 0 | 301 | 302 | 307 | 308 | null;
            cache_seconds?: number | null;
            forward_query?: boolean | null;
            /** Format: int64 */
            max_clicks?: number | null;
            rules?: components["schemas"]["NewRule"][] | null;
            password?: string | null;
            /** @description One of the workspace's domains. */
            domain?: string | null;
            /** @description A chosen code, whose length is counted in NFC: letters, digits, emoji, - and _. It may have `.` between other characters, and `/` on the workspace's own domain. If it repeats `code`, the rules of `code` apply instead. */
            alias?: string | null;
            /** @description The length of a minted code, from 8 to 20, or 0 for the default. It excludes alias and code. */
            code_length?: number | null;
            /** @description Return an unedited link that was created with reuse and the same fields. */
            reuse?: boolean | null;
            /** @description An imported code, without whitespace, control characters or any of `\ ? # %`. With an alias of the same text, it is imported as an alias, which matches in any letter case. */
            code?: string | null;
            /**
             * Format: date-time
             * @description Only with code.
             */
            created_at?: string | null;
            /**
             * Format: int64
             * @description Only with code.
             */
            clicks?: number | null;
            /** @description Only with code. A bcrypt hash as an alternative to password. */
            password_hash?: string | null;
            /**
             * Format: int64
             * @description Only with code. The consumed part of max_clicks.
             */
            used?: number | null;
            /** @description Only with code and the admin scope. Creates a link that an existing block covers. */
            blocked?: boolean | null;
            /** @description Only with code and no url. Reserves the code for the workspace and ignores the editable fields. */
            deleted?: boolean | null;
        };
        NewLinks: {
            links: (components["schemas"]["NewLink"] | unknown)[];
        };
        LinkName: {
            code: string;
            /** @description The link's domain if not the default one. */
            domain?: string | null;
        };
        LinkUpdate: {
            code: string;
            /** @description The link's domain if not the default one. */
            domain?: string | null;
            /**
             * Format: int64
             * @description The item gets 412 if the link has another version.
             */
            version?: number | null;
            patch: components["schemas"]["Edit"];
        };
        LinkDeletion: {
            code: string;
            /** @description The link's domain if not the default one. */
            domain?: string | null;
            /**
             * Format: int64
             * @description The item gets 412 if the link has another version.
             */
            version?: number | null;
        };
        LinkNames: {
            links: (components["schemas"]["LinkName"] | unknown)[];
        };
        LinkUpdates: {
            links: (components["schemas"]["LinkUpdate"] | unknown)[];
        };
        LinkDeletions: {
            links: (components["schemas"]["LinkDeletion"] | unknown)[];
        };
        Link: {
            code: string;
            short_url: string;
            domain?: string;
            /** @description Repeats a chosen code. */
            alias?: string;
            /** @description The target. Empty for a deleted link. */
            url: string;
            title?: string;
            tags?: string[];
            /** @description Your own ID for the link. */
            ref?: string;
            /** Format: date-time */
            starts_at?: string;
            /** Format: date-time */
            expires_at?: string;
            disabled?: boolean;
            /** @enum {integer} */
            redirect?: 301 | 302 | 307 | 308;
            cache_seconds?: number;
            forward_query?: boolean;
            /** Format: int64 */
            max_clicks?: number;
            rules?: components["schemas"]["Rule"][];
            /**
             * @description The first value that applies. A tag override causes `stopped`, and max_clicks causes `exhausted`.
             * @enum {string}
             */
            state: "deleted" | "blocked" | "disabled" | "stopped" | "expired" | "scheduled" | "exhausted" | "active";
            /** @description The URL of the tag override that replaces url and rules. */
            effective_url?: string;
            has_password?: boolean;
            blocked?: boolean;
            workspace: string;
            /** Format: date-time */
            created_at: string;
            /** @description The ID of the key that created the link. */
            created_by: string;
            /** Format: date-time */
            updated_at: string;
            /** Format: int64 */
            version: number;
            /**
             * Format: int64
             * @description Only with include=clicks.
             */
            clicks?: number;
            /**
             * Format: date-time
             * @description Only with include=clicks, and if known. Bots do not count.
             */
            first_clicked_at?: string;
            /**
             * Format: date-time
             * @description Only with include=clicks, and if known. Bots do not count.
             */
            last_clicked_at?: string;
            /** @description Only with include=gates. */
            password_hash?: string;
            /**
             * Format: int64
             * @description Only with include=gates.
             */
            used?: number;
        };
        Page: {
            links: components["schemas"]["Link"][];
            /** @description Absent on the last page. */
            next_cursor?: string;
        };
        /** @description The status that a request for this link alone would get, with link or error unless it is 204. */
        Result: {
            status: number;
            link?: components["schemas"]["Link"];
            error?: components["schemas"]["Problem"];
        };
        Results: {
            results: components["schemas"]["Result"][];
        };
        Count: {
            name: string;
            /** Format: int64 */
            clicks: number;
        };
        /** @description Largest first. The names after the largest ones are summed as "other". */
        Breakdown: components["schemas"]["Count"][];
        Point: {
            /** Format: date-time */
            start: string;
            /** Format: int64 */
            clicks: number;
        };
        TopLink: {
            name: string;
            code: string;
            domain?: string;
            short_url: string;
            /** Format: int64 */
            clicks: number;
        };
        Stats: {
            /** Format: int64 */
            clicks: number;
            /** Format: int64 */
            bot_clicks: number;
            /** Format: int64 */
            visitors: number;
            series: components["schemas"]["Point"][];
            countries: components["schemas"]["Breakdown"];
            referrers: components["schemas"]["Breakdown"];
            devices: components["schemas"]["Breakdown"];
            browsers: components["schemas"]["Breakdown"];
            systems: components["schemas"]["Breakdown"];
            rules?: components["schemas"]["Breakdown"];
            top_links?: components["schemas"]["TopLink"][];
            clicks_range?: components["schemas"]["TimeRange"];
            breakdown_range?: components["schemas"]["TimeRange"];
        };
        /** @description What some figures cover, if that is not the requested range. clicks_range is for clicks, bot_clicks and series, and breakdown_range for all others. `to` is exclusive. */
        TimeRange: {
            /** Format: date-time */
            from: string;
            /** Format: date-time */
            to: string;
        };
        Event: {
            /** @description The same in every response and delivery. */
            id: string;
            /** @description link.clicked, link.updated, link.deleted or link.reported. A later release may add values. */
            type: string;
            /** Format: date-time */
            time: string;
            link: components["schemas"]["EventLink"];
            click?: components["schemas"]["EventClick"];
            report?: components["schemas"]["EventReport"];
        };
        EventLink: {
            code: string;
            domain?: string;
            short_url: string;
            /** @description The current value. Absent once the link is deleted. */
            ref?: string;
            /** @description The tags at the time of the event. Absent once the link is deleted. */
            tags?: string[];
            /**
             * Format: int64
             * @description The version that an update or a delete stored.
             */
            version?: number;
        };
        EventClick: {
            /** @description Marks the link's first click that is not by a bot. */
            first: boolean;
            bot: boolean;
            country?: string;
            referrer?: string;
            device?: string;
            browser?: string;
            system?: string;
        };
        EventReport: {
            reason: string;
        };
        EventPage: {
            events: components["schemas"]["Event"][];
            /** @description At the end of the log it is the cursor to poll with. */
            next_cursor: string;
            /** @description False at the end of the log. A page that is filtered by tag may be empty before then. */
            has_more: boolean;
        };
        /** @description Replaces the tag's override, or removes it if it sets neither field. An empty url without disabled gets 422. */
        NewOverride: {
            disabled?: boolean | null;
            /** @description A URL with the rules of a link's url. */
            url?: string | null;
        };
        Override: {
            tag: string;
            /** @description Whether any link has the tag. Only in the response to PUT. */
            has_links?: boolean;
            disabled?: boolean;
            url?: string;
        };
        Overrides: {
            tags: components["schemas"]["Override"][];
            /** @description Absent on the last page. */
            next_cursor?: string;
        };
        /** @enum {string} */
        WebhookEventType: "link.clicked" | "link.updated" | "link.deleted" | "link.reported";
        NewWebhook: {
            /**
             * @description An http or https URL without credentials, at a public address or in the server's --webhook-networks.
             * @example https://example.com/events
             */
            url: string;
            /** @description By default every type. */
            types?: components["schemas"]["WebhookEventType"][] | null;
            /** @description Only the events of links with this tag. */
            tag?: string | null;
            /** @description Omits every click but a link's first that is not by a bot. */
            first_only?: boolean | null;
            /** @description Also delivers the clicks of bots. It excludes first_only. */
            include_bots?: boolean | null;
            /** @description A webhook resumes with its first undelivered event. */
            paused?: boolean | null;
        };
        WebhookEdit: {
            /**
             * @description An http or https URL without credentials, at a public address or in the server's --webhook-networks.
             * @example https://example.com/events
             */
            url?: string;
            /** @description By default every type. */
            types?: components["schemas"]["WebhookEventType"][] | null;
            /** @description Only the events of links with this tag. */
            tag?: string | null;
            /** @description Omits every click but a link's first that is not by a bot. */
            first_only?: boolean | null;
            /** @description Also delivers the clicks of bots. It excludes first_only. */
            include_bots?: boolean | null;
            /** @description A webhook resumes with its first undelivered event. */
            paused?: boolean | null;
        };
        Webhook: {
            id: string;
            /** @description A secret of Standard Webhooks. Only in the response to a create or a rotation. */
            secret?: string;
            url: string;
            /** @description Absent for every type. */
            types?: components["schemas"]["WebhookEventType"][];
            tag?: string;
            first_only?: boolean;
            include_bots?: boolean;
            paused?: boolean;
            /** Format: date-time */
            created_at: string;
            /** @description The age of the next event to deliver. It is 0 if there is none. */
            lag_seconds: number;
            /** Format: date-time */
            last_delivered_at?: string;
            /** @description The attempts that have failed since the last successful one. */
            failure_count: number;
            /** @description The cause of the most recent failed attempt. It remains after a later success. */
            last_error?: string;
            /** Format: date-time */
            last_error_at?: string;
            /**
             * Format: date-time
             * @description When the webhook last skipped events that were past retention.
             */
            events_expired_at?: string;
        };
        Webhooks: {
            webhooks: components["schemas"]["Webhook"][];
        };
        WebhookReplay: {
            /**
             * Format: date-time
             * @description A time in the past.
             */
            since: string;
        };
        WebhookTestResult: {
            /** @description Whether the receiver responded with a 2xx status. */
            delivered: boolean;
            /** @description Absent if the receiver did not respond. */
            status?: number;
            error?: string;
        };
        /** @enum {string} */
        Scope: "create" | "read" | "write" | "manage" | "admin";
        NewKey: {
            workspace?: string | null;
            name?: string | null;
            /** @description admin is valid only in the default workspace. */
            scopes: components["schemas"]["Scope"][];
            /** @description The limit on each writer. At least one link a day or 0 for no limit. */
            links_per_second?: number | null;
        };
        Key: {
            id: string;
            /** @description The secret. Only in the response to POST. */
            key?: string;
            workspace?: string;
            name?: string;
            scopes: components["schemas"]["Scope"][];
            /** @description The limit on each writer. */
            links_per_second?: number;
            /** Format: date-time */
            created_at?: string;
        };
        Keys: {
            keys: components["schemas"]["Key"][];
            /** @description Absent on the last page. */
            next_cursor?: string;
        };
        NewDomain: {
            /**
             * @description A host with an optional first path segment.
             * @example go.example.org
             */
            domain: string;
            workspace?: string | null;
            /** @description A URL with the rules of a link's url. */
            home_url?: string | null;
            /** @description A URL with the rules of a link's url. */
            gone_url?: string | null;
        };
        DomainEdit: {
            /** @description Immutable. Any value but the current one gets 422. */
            domain?: string;
            /** @description Immutable. Any value but the current one gets 422. */
            workspace?: string;
            /** @description A URL with the rules of a link's url. */
            home_url?: string | null;
            /** @description A URL with the rules of a link's url. */
            gone_url?: string | null;
        };
        Domain: {
            /** @description A host with an optional first path segment. */
            domain: string;
            workspace?: string;
            home_url?: string;
            gone_url?: string;
        };
        Domains: {
            domains: components["schemas"]["Domain"][];
            /** @description Absent on the last page. */
            next_cursor?: string;
        };
        /**
         * @description Exactly one of link, host and workspace must be non-empty.
         * @example {
         *       "host": "malware.example",
         *       "reason": "Distributes malware"
         *     }
         */
        NewBlock: {
            /** @description A short URL. */
            link?: string | null;
            /** @description Covers its subdomains. */
            host?: string | null;
            workspace?: string | null;
            reason?: string | null;
        };
        Block: {
            id: string;
            /** @description A short URL. */
            link?: string;
            /** @description Covers its subdomains. */
            host?: string;
            workspace?: string;
            reason?: string;
            /** Format: date-time */
            created_at: string;
        };
        Blocks: {
            blocks: components["schemas"]["Block"][];
            /** @description Absent on the last page. */
            next_cursor?: string;
        };
        Report: {
            id: string;
            short_url: string;
            url: string;
            host?: string;
            workspace: string;
            /** @enum {string} */
            reason: "phishing" | "malware" | "spam" | "other";
            comment?: string;
            /** Format: date-time */
            created_at: string;
        };
        Reports: {
            reports: components["schemas"]["Report"][];
            /** @description Absent on the last page. */
            next_cursor?: string;
        };
        Verdict: {
            /**
             * @description host gets 422 if the reported target has no host.
             * @enum {string}
             */
            block: "link" | "host" | "workspace";
        };
        Inspection: {
            link: components["schemas"]["Link"];
            deleted?: boolean;
            key?: components["schemas"]["Key"];
            blocks: components["schemas"]["Block"][];
        };
        Workspace: {
            name: string;
            /** @description The IANA name of the zone whose dates are the days of statistics. */
            timezone: string;
            /** @description Whether the event log is enabled. */
            events: boolean;
        };
        /** @description A JSON merge patch. null restores a setting's default. */
        WorkspaceEdit: {
            /** @description Immutable. Any value but the current one gets 422. */
            name?: string;
            /**
             * @description An IANA name. The default is UTC.
             * @example Asia/Kolkata
             */
            timezone?: string | null;
            /** @description The default is true. */
            events?: boolean | null;
        };
        Workspaces: {
            workspaces: components["schemas"]["Names"];
            /** @description Absent on the last page. */
            next_cursor?: string;
        };
        Keyring: {
            /** @description The generation that mints. */
            generation: number;
            /** @description Whether the next generation is being prepared. */
            rotating: boolean;
        };
        Session: {
            workspace: string;
            scopes: components["schemas"]["Names"];
            base_url: string;
            domains: components["schemas"]["Names"];
            version: string;
        };
        SessionToken: {
            key: string;
            /** Format: date-time */
            expires_at: string;
        };
        SignIn: {
            token: string;
        };
    };
    responses: {
        /** @description The link. A create returns 201, or 200 if the link already existed. */
        Link: {
            headers: {
                "X-Request-Id": components["headers"]["RequestId"];
                /** @description The quoted version. */
                ETag: string;
                [name: string]: unknown;
            };
            content: {
                "application/json": components["schemas"]["Link"];
            };
        };
        /** @description The domain. */
        Domain: {
            headers: {
                "X-Request-Id": components["headers"]["RequestId"];
                [name: string]: unknown;
            };
            content: {
                "application/json": components["schemas"]["Domain"];
            };
        };
        /**
         * @description An error.
         *
         *     - 400: malformed JSON, an unknown field, or an unknown or repeated query parameter.
         *     - 401: no valid key. 403: a missing scope.
         *     - 404: no such resource in this workspace. 405: a method that the path does not support.
         *     - 408: the request took too long to arrive.
         *     - 409: a name that is taken, or a domain that has links. 412: If-Match is not the current ETag.
         *     - 413: a body, a batch or one object is over its limit. 431: the headers are.
         *     - 422: an invalid value, including one that matches its schema but breaks a rule in its description.
         *     - 429: a rate limit. Retry after Retry-After.
         *     - 500: an internal error, which a retry will not fix.
         *     - 503: an outage. Retry after Retry-After; a write may or may not have been applied.
         */
        Problem: {
            headers: {
                "X-Request-Id": components["headers"]["RequestId"];
                "Retry-After": components["headers"]["RetryAfter"];
                [name: string]: unknown;
            };
            content: {
                "application/problem+json": components["schemas"]["Problem"];
            };
        };
    };
    parameters: {
        /** @description The workspace that an admin key acts in. By default the key's own. */
        workspace: string;
        /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
        requestId: string;
        /** @description For 24 hours, the same key and body return the same links. The same key with another body gets 422. */
        idempotencyKey: string;
        /** @description The link's ETag. Any other value gets 412. */
        ifMatch: string;
        limit: number;
        /** @description Without it, the response has all remaining items. */
        optionalLimit: number;
        /** @description The next_cursor of the previous page. Any other value may get 422. */
        cursor: string;
        /** @description Only the links with this tag. */
        tag: string;
        /** @description `csv` returns the same figures, one per row, in the columns figure, name, count, from and to. */
        statsFormat: "json" | "csv";
        /** @description `clicks` adds lifetime clicks. `gates` adds password_hash and used, and requires the write scope too. `deleted` makes a listing include the reserved codes of deleted and erased links. */
        include: ("clicks" | "gates" | "deleted")[];
        /** @description An RFC 3339 time, or a date in tz, in the years 1980 to 2200. By default the range is 30 days. */
        from: string;
        /** @description The exclusive end in the format of from. By default now. */
        to: string;
        interval: "hour" | "day";
        /** @description An IANA time zone. By default the workspace's. */
        tz: string;
    };
    requestBodies: {
        NewLink: {
            content: {
                "application/json": components["schemas"]["NewLink"];
            };
        };
    };
    headers: {
        /** @description Seconds to wait before a retry. */
        RetryAfter: number;
        /** @description Identifies the request in the server's log. */
        RequestId: string;
    };
    pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
    listLinks: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
                limit?: components["parameters"]["limit"];
                /** @description The next_cursor of the previous page. Any other value may get 422. */
                cursor?: components["parameters"]["cursor"];
                /** @description Only the links with this tag. */
                tag?: components["parameters"]["tag"];
                /** @description Only the links that have, or do not have, a click. Bots do not count. */
                clicked?: boolean;
                /** @description `clicks` adds lifetime clicks. `gates` adds password_hash and used, and requires the write scope too. `deleted` makes a listing include the reserved codes of deleted and erased links. */
                include?: components["parameters"]["include"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description A page. It may be short, or empty, and still have a cursor. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    createLink: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
                /** @description For 24 hours, the same key and body return the same links. The same key with another body gets 422. */
                "Idempotency-Key"?: components["parameters"]["idempotencyKey"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: components["requestBodies"]["NewLink"];
        responses: {
            200: components["responses"]["Link"];
            201: components["responses"]["Link"];
            default: components["responses"]["Problem"];
        };
    };
    shorten: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
                /** @description For 24 hours, the same key and body return the same links. The same key with another body gets 422. */
                "Idempotency-Key"?: components["parameters"]["idempotencyKey"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: components["requestBodies"]["NewLink"];
        responses: {
            200: components["responses"]["Link"];
            201: components["responses"]["Link"];
            default: components["responses"]["Problem"];
        };
    };
    shortenAtRoot: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
                /** @description For 24 hours, the same key and body return the same links. The same key with another body gets 422. */
                "Idempotency-Key"?: components["parameters"]["idempotencyKey"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: components["requestBodies"]["NewLink"];
        responses: {
            200: components["responses"]["Link"];
            201: components["responses"]["Link"];
            default: components["responses"]["Problem"];
        };
    };
    createLinks: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
                /** @description A result with status 201 has no link. */
                omit_created?: boolean;
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
                /** @description For 24 hours, the same key and body return the same links. The same key with another body gets 422. */
                "Idempotency-Key"?: components["parameters"]["idempotencyKey"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewLinks"];
            };
        };
        responses: {
            /** @description One result for each row, in order. Send the same body and Idempotency-Key again to retry rows with 429 or 503. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    "Retry-After": components["headers"]["RetryAfter"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Results"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getLinks: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
                /** @description `clicks` adds lifetime clicks. `gates` adds password_hash and used, and requires the write scope too. `deleted` makes a listing include the reserved codes of deleted and erased links. */
                include?: components["parameters"]["include"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["LinkNames"];
            };
        };
        responses: {
            /** @description One result for each item, in order, with the status that a request for that link alone would get. The items of one link are applied in order. An item with 429 was not applied and can be sent again, as when the request has reached its limit of 20 seconds or of 16 MiB of links. An item with 503 may or may not have been applied. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    "Retry-After": components["headers"]["RetryAfter"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Results"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    editLinks: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["LinkUpdates"];
            };
        };
        responses: {
            /** @description One result for each item, in order, with the status that a request for that link alone would get. The items of one link are applied in order. An item with 429 was not applied and can be sent again, as when the request has reached its limit of 20 seconds or of 16 MiB of links. An item with 503 may or may not have been applied. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    "Retry-After": components["headers"]["RetryAfter"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Results"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    deleteLinks: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["LinkDeletions"];
            };
        };
        responses: {
            /** @description One result for each item, in order, with the status that a request for that link alone would get. The items of one link are applied in order. An item with 429 was not applied and can be sent again, as when the request has reached its limit of 20 seconds or of 16 MiB of links. An item with 503 may or may not have been applied. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    "Retry-After": components["headers"]["RetryAfter"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Results"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getLink: {
        parameters: {
            query?: {
                /** @description The link's domain if not the default one. */
                domain?: string;
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
                /** @description `clicks` adds lifetime clicks. `gates` adds password_hash and used, and requires the write scope too. `deleted` makes a listing include the reserved codes of deleted and erased links. */
                include?: components["parameters"]["include"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                code: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: components["responses"]["Link"];
            default: components["responses"]["Problem"];
        };
    };
    deleteLink: {
        parameters: {
            query?: {
                /** @description The link's domain if not the default one. */
                domain?: string;
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
                /** @description The link's ETag. Any other value gets 412. */
                "If-Match"?: components["parameters"]["ifMatch"];
            };
            path: {
                code: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The change is applied. */
            204: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: components["responses"]["Problem"];
        };
    };
    editLink: {
        parameters: {
            query?: {
                /** @description The link's domain if not the default one. */
                domain?: string;
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
                /** @description The link's ETag. Any other value gets 412. */
                "If-Match"?: components["parameters"]["ifMatch"];
            };
            path: {
                code: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Edit"];
                "application/merge-patch+json": components["schemas"]["Edit"];
            };
        };
        responses: {
            200: components["responses"]["Link"];
            default: components["responses"]["Problem"];
        };
    };
    getLinkQR: {
        parameters: {
            query?: {
                /** @description The link's domain if not the default one. */
                domain?: string;
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
                format?: "png" | "svg";
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                code: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The image, with the Content-Type image/png or image/svg+xml. application/octet-stream is listed only for client generators that decode no other binary type. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "image/png": string;
                    "image/svg+xml": string;
                    "application/octet-stream": string;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getLinkStats: {
        parameters: {
            query?: {
                /** @description The link's domain if not the default one. */
                domain?: string;
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
                /** @description An RFC 3339 time, or a date in tz, in the years 1980 to 2200. By default the range is 30 days. */
                from?: components["parameters"]["from"];
                /** @description The exclusive end in the format of from. By default now. */
                to?: components["parameters"]["to"];
                interval?: components["parameters"]["interval"];
                /** @description An IANA time zone. By default the workspace's. */
                tz?: components["parameters"]["tz"];
                /** @description `csv` returns the same figures, one per row, in the columns figure, name, count, from and to. */
                format?: components["parameters"]["statsFormat"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                code: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The statistics. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Stats"];
                    "text/csv": string;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getStats: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
                /** @description Only the links with this tag. */
                tag?: components["parameters"]["tag"];
                /** @description An RFC 3339 time, or a date in tz, in the years 1980 to 2200. By default the range is 30 days. */
                from?: components["parameters"]["from"];
                /** @description The exclusive end in the format of from. By default now. */
                to?: components["parameters"]["to"];
                interval?: components["parameters"]["interval"];
                /** @description An IANA time zone. By default the workspace's. */
                tz?: components["parameters"]["tz"];
                /** @description `csv` returns the same figures, one per row, in the columns figure, name, count, from and to. */
                format?: components["parameters"]["statsFormat"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The statistics. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Stats"];
                    "text/csv": string;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listEvents: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
                limit?: number;
                /** @description A next_cursor of this workspace. Without one, the page starts at the oldest retained event. Any other value gets 400, and a cursor whose next event is past retention gets 410. */
                cursor?: string;
                /** @description Only the links with this tag. */
                tag?: components["parameters"]["tag"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description A page of events. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["EventPage"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listOverrides: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
                /** @description Without it, the response has all remaining items. */
                limit?: components["parameters"]["optionalLimit"];
                /** @description The next_cursor of the previous page. Any other value may get 422. */
                cursor?: components["parameters"]["cursor"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The overrides. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Overrides"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    putOverride: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
                /** @description Return 422 and change nothing if no link has the tag. */
                require_links?: boolean;
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                tag: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewOverride"];
            };
        };
        responses: {
            /** @description The override. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Override"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    deleteOverride: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                tag: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The change is applied. */
            204: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: components["responses"]["Problem"];
        };
    };
    listWebhooks: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description All of them, oldest first. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Webhooks"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    createWebhook: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewWebhook"];
            };
        };
        responses: {
            /** @description The webhook, with its secret, which no later response contains. */
            201: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Webhook"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getWebhook: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The webhook. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Webhook"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    deleteWebhook: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The change is applied. */
            204: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: components["responses"]["Problem"];
        };
    };
    editWebhook: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["WebhookEdit"];
            };
        };
        responses: {
            /** @description The webhook. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Webhook"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    testWebhook: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The result, also if the receiver failed. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["WebhookTestResult"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    replayWebhook: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["WebhookReplay"];
            };
        };
        responses: {
            /** @description The webhook. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Webhook"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    rotateWebhookSecret: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The webhook, with its new secret. The previous one also signs for 24 hours. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Webhook"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listKeys: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
                /** @description Without it, the response has all remaining items. */
                limit?: components["parameters"]["optionalLimit"];
                /** @description The next_cursor of the previous page. Any other value may get 422. */
                cursor?: components["parameters"]["cursor"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The keys. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Keys"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    createKey: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewKey"];
            };
        };
        responses: {
            /** @description The key, with its secret, which no other response contains. */
            201: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Key"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    deleteKey: {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The change is applied. */
            204: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: components["responses"]["Problem"];
        };
    };
    listDomains: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
                /** @description Without it, the response has all remaining items. */
                limit?: components["parameters"]["optionalLimit"];
                /** @description The next_cursor of the previous page. Any other value may get 422. */
                cursor?: components["parameters"]["cursor"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The domains. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Domains"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    createDomain: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewDomain"];
            };
        };
        responses: {
            201: components["responses"]["Domain"];
            default: components["responses"]["Problem"];
        };
    };
    getDomain: {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                /** @description Its slash may be escaped or not. */
                domain: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: components["responses"]["Domain"];
            default: components["responses"]["Problem"];
        };
    };
    deleteDomain: {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                /** @description Its slash may be escaped or not. */
                domain: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The change is applied. */
            204: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: components["responses"]["Problem"];
        };
    };
    editDomain: {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                /** @description Its slash may be escaped or not. */
                domain: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DomainEdit"];
            };
        };
        responses: {
            200: components["responses"]["Domain"];
            default: components["responses"]["Problem"];
        };
    };
    listBlocks: {
        parameters: {
            query?: {
                /** @description Without it, the response has all remaining items. */
                limit?: components["parameters"]["optionalLimit"];
                /** @description The next_cursor of the previous page. Any other value may get 422. */
                cursor?: components["parameters"]["cursor"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The blocks, newest first. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Blocks"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    createBlock: {
        parameters: {
            query?: {
                /** @description Accept a link or a workspace that does not exist yet. */
                force?: boolean;
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewBlock"];
            };
        };
        responses: {
            /** @description The block. */
            201: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Block"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    deleteBlock: {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The change is applied. */
            204: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: components["responses"]["Problem"];
        };
    };
    checkLinks: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
                /** @description A result with status 201 has no link. */
                omit_created?: boolean;
                /** @description For an admin key. Domains, separated by commas, that are treated as the workspace's. */
                new_domains?: string;
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewLinks"];
            };
        };
        responses: {
            /** @description One result for each row, in order. Send the same body and Idempotency-Key again to retry rows with 429 or 503. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    "Retry-After": components["headers"]["RetryAfter"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Results"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    checkOverride: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
                /** @description Return 422 and change nothing if no link has the tag. */
                require_links?: boolean;
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                tag: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewOverride"];
            };
        };
        responses: {
            /** @description The override. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Override"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    checkDomain: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewDomain"];
            };
        };
        responses: {
            201: components["responses"]["Domain"];
            default: components["responses"]["Problem"];
        };
    };
    checkDomainEdit: {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                /** @description Its slash may be escaped or not. */
                domain: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DomainEdit"];
            };
        };
        responses: {
            200: components["responses"]["Domain"];
            default: components["responses"]["Problem"];
        };
    };
    checkBlock: {
        parameters: {
            query?: {
                /** @description Accept a link or a workspace that does not exist yet. */
                force?: boolean;
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewBlock"];
            };
        };
        responses: {
            /** @description The block. */
            201: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Block"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listReports: {
        parameters: {
            query?: {
                limit?: components["parameters"]["limit"];
                /** @description The next_cursor of the previous page. Any other value may get 422. */
                cursor?: components["parameters"]["cursor"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description A page of reports. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Reports"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    dismissReport: {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The change is applied. */
            204: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: components["responses"]["Problem"];
        };
    };
    blockReported: {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Verdict"];
            };
        };
        responses: {
            /** @description The block. */
            201: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Block"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    inspect: {
        parameters: {
            query: {
                /** @description A short URL. */
                link: string;
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The link, the key unless it is revoked, and the blocks that apply to the link. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Inspection"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listWorkspaces: {
        parameters: {
            query?: {
                /** @description Without it, the response has all remaining items. */
                limit?: components["parameters"]["optionalLimit"];
                /** @description The next_cursor of the previous page. Any other value may get 422. */
                cursor?: components["parameters"]["cursor"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Their names. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Workspaces"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getWorkspace: {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The workspace. It exists if it is `default`, or has a key, a domain or a link. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Workspace"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    editWorkspace: {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["WorkspaceEdit"];
            };
        };
        responses: {
            /** @description The workspace. It exists if it is `default`, or has a key, a domain or a link. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Workspace"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    backup: {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description A .tar.gz for `shortfleet restore`, with the Content-Type application/gzip. It is complete only if the gzip stream has its trailer. application/octet-stream is listed only for client generators that decode no other binary type. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/gzip": string;
                    "application/octet-stream": string;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getKeyring: {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The state of the permutation key. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Keyring"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    rotateKey: {
        parameters: {
            query?: {
                /** @description Start the first rotation even if the writer cannot tell whether such a process remains. */
                force?: boolean;
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The state of the permutation key. */
            202: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Keyring"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getSession: {
        parameters: {
            query?: {
                /** @description The workspace that an admin key acts in. By default the key's own. */
                workspace?: components["parameters"]["workspace"];
            };
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The session. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Session"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    createSession: {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description A bearer token that has the key's scopes for 12 hours, or until the key is revoked. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SessionToken"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    signIn: {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SignIn"];
            };
        };
        responses: {
            /** @description A bearer token that has the key's scopes for 12 hours, or until the key is revoked. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SessionToken"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getSpecification: {
        parameters: {
            query?: never;
            header?: {
                /** @description The response repeats an ID of 1 to 128 ASCII letters, digits and `._:/+=-`. For any other value, the server generates one. */
                "X-Request-Id"?: components["parameters"]["requestId"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The specification, with the Content-Type application/yaml. application/octet-stream is listed only for client generators that do not decode that type. */
            200: {
                headers: {
                    "X-Request-Id": components["headers"]["RequestId"];
                    [name: string]: unknown;
                };
                content: {
                    "application/yaml": unknown;
                    "application/octet-stream": string;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
}
