// The HTTP API client. Credentials are sent only in the Authorization header.
/** @import { Query } from "./routes.js" */
import { buildQueryString } from "./routes.js";

const REQUEST_TIMEOUT_MS = 30_000;

/** @typedef {{query?: Query, body?: unknown, headers?: Record<string, string>}} RequestOptions */

/** An error response, or a network error or timeout if status is 0. */
export class ApiError extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error @param {number} status */
export function hasStatus(error, status) {
  return error instanceof ApiError && error.status === status;
}

/** @param {unknown} error */
export function isUnauthorized(error) {
  return hasStatus(error, 401);
}

/** @param {string} method @param {string} path @param {RequestOptions} options */
async function sendRequest(method, path, { query = {}, body, headers }) {
  const response = await fetch(`/api/v1/${path}${buildQueryString(query)}`, {
    method,
    headers: { ...(body === undefined ? {} : { "Content-Type": "application/json" }), ...headers },
    body: JSON.stringify(body),
    cache: "no-store",
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  }).catch(() => {
    throw new ApiError(0, "The server did not answer. Check that it is running and that you are online.");
  });
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(response.status, problem.detail ?? `The server answered ${response.status}.`);
}

/** @param {string} code */
function buildLinkPath(code) {
  return `links/${encodeURIComponent(code)}`;
}

/** @param {string} credential an API key or a session token */
function buildAuthorizationHeader(credential) {
  return { Authorization: `Bearer ${credential}` };
}

/** Makes a request fail with 412 if the link has changed since it was read. @param {Api.Link} link */
function buildIfMatchHeader({ version }) {
  return { "If-Match": `"${version}"` };
}

/** @param {string} token the one-time token in the URL that `serve` prints @returns {Promise<Api.SessionToken>} */
export async function exchangeSignInToken(token) {
  return (await sendRequest("POST", "signin", { body: { token } })).json();
}

/** @param {string} apiKey @returns {Promise<Api.SessionToken>} */
export async function exchangeKey(apiKey) {
  return (await sendRequest("POST", "session", { headers: buildAuthorizationHeader(apiKey) })).json();
}

export class ApiClient {
  #sessionToken;
  #workspace;
  #onUnauthorized;

  /**
   * @param {string} sessionToken
   * @param {string | undefined} workspace undefined selects the key's own workspace
   * @param {() => void} onUnauthorized called when the server rejects sessionToken
   */
  constructor(sessionToken, workspace, onUnauthorized) {
    this.#sessionToken = sessionToken;
    this.#workspace = workspace;
    this.#onUnauthorized = onUnauthorized;
  }

  /** @param {string} method @param {string} path @param {RequestOptions} options */
  async #sendAuthorizedRequest(method, path, { query, body, headers }) {
    try {
      return await sendRequest(method, path, {
        query: { workspace: this.#workspace, ...query },
        body,
        headers: { ...buildAuthorizationHeader(this.#sessionToken), ...headers },
      });
    } catch (error) {
      if (isUnauthorized(error)) this.#onUnauthorized();
      throw error;
    }
  }

  /** @param {string} method @param {string} path @param {RequestOptions} [options] */
  async #requestJson(method, path, options = {}) {
    const response = await this.#sendAuthorizedRequest(method, path, options);
    return response.status === 204 ? undefined : response.json();
  }

  /**
   * Omits the workspace parameter, so that the request covers all workspaces.
   * @param {string} method @param {string} path @param {RequestOptions} [options]
   */
  #requestUnscoped(method, path, options = {}) {
    return this.#requestJson(method, path, { ...options, query: { ...options.query, workspace: undefined } });
  }

  /**
   * Reads every page of a list. Without a workspace, the list covers all workspaces.
   * @param {"tags" | "keys" | "domains" | "blocks" | "workspaces"} collection @param {string} [workspace]
   */
  async #listAll(collection, workspace) {
    const items = [];
    /** @type {string | undefined} */
    let cursor;
    do {
      const page = await this.#requestJson("GET", collection, { query: { workspace, cursor, limit: 1000 } });
      items.push(...page[collection]);
      cursor = page.next_cursor;
    } while (cursor);
    return items;
  }

  /** @param {string} [workspace] @returns {Promise<Api.Session>} */
  getSession(workspace = this.#workspace) {
    return this.#requestJson("GET", "session", { query: { workspace } });
  }

  /** @param {Api.NewLink} body @param {string} idempotencyKey @returns {Promise<Api.Link>} */
  createLink(body, idempotencyKey) {
    return this.#requestJson("POST", "links", { body, headers: { "Idempotency-Key": idempotencyKey } });
  }

  /** @param {{tag?: string, cursor?: string, limit: number}} query @returns {Promise<Api.LinkPage>} */
  listLinks(query) {
    return this.#requestJson("GET", "links", { query: { ...query, include: "clicks" } });
  }

  /** @param {Api.LinkName} name @returns {Promise<Api.Link>} */
  getLink({ code, domain }) {
    return this.#requestJson("GET", buildLinkPath(code), { query: { domain } });
  }

  /** @param {Api.Link} link @param {Api.LinkPatch} patch */
  async editLink(link, patch) {
    await this.#requestJson("PATCH", buildLinkPath(link.code), { query: { domain: link.domain }, body: patch, headers: buildIfMatchHeader(link) });
  }

  /** @param {Api.Link} link */
  async deleteLink(link) {
    await this.#requestJson("DELETE", buildLinkPath(link.code), { query: { domain: link.domain }, headers: buildIfMatchHeader(link) });
  }

  /** @param {Api.LinkName} name @param {"png" | "svg"} format */
  async getQrCode({ code, domain }, format) {
    return (await this.#sendAuthorizedRequest("GET", `${buildLinkPath(code)}/qr`, { query: { domain, format } })).blob();
  }

  /**
   * @param {{link?: Api.LinkName, tag?: string}} filter selects the whole workspace if empty
   * @param {{from: string, interval: string, tz: string}} range
   * @returns {Promise<Api.Stats>}
   */
  getStats({ link, tag }, range) {
    const path = link ? `${buildLinkPath(link.code)}/stats` : "stats";
    return this.#requestJson("GET", path, { query: { domain: link?.domain, tag, ...range } });
  }

  /** @returns {Promise<Api.Override[]>} */
  listOverrides() {
    return this.#listAll("tags", this.#workspace);
  }

  /** @param {string} tag in Unicode NFC, as the server stores it */
  async getOverride(tag) {
    return (await this.listOverrides()).find((override) => override.tag === tag);
  }

  /**
   * Unless force is set, fails with 422 if no link has the tag.
   * @param {string} tag @param {Api.NewOverride} body @param {boolean} force
   */
  async putOverride(tag, body, force) {
    await this.#requestJson("PUT", `tags/${encodeURIComponent(tag)}`, { query: { require_links: force ? undefined : "true" }, body });
  }

  /** @param {string} tag */
  async deleteOverride(tag) {
    await this.#requestJson("DELETE", `tags/${encodeURIComponent(tag)}`);
  }

  /** @returns {Promise<string[]>} */
  listWorkspaces() {
    return this.#listAll("workspaces");
  }

  /** @param {string} name @returns {Promise<Api.Workspace>} */
  getWorkspace(name) {
    return this.#requestUnscoped("GET", `workspaces/${encodeURIComponent(name)}`);
  }

  /** @param {string} name */
  async hasWorkspace(name) {
    try {
      await this.getWorkspace(name);
      return true;
    } catch (error) {
      if (hasStatus(error, 404)) return false;
      throw error;
    }
  }

  /** @returns {Promise<Api.Key[]>} */
  listKeys() {
    return this.#listAll("keys");
  }

  /** @param {Partial<Api.NewKey>} body @returns {Promise<Api.Key>} */
  createKey(body) {
    return this.#requestUnscoped("POST", "keys", { body });
  }

  /** @returns {Promise<Api.Domain[]>} */
  listDomains() {
    return this.#listAll("domains");
  }

  /** @param {Api.NewDomain} body */
  async createDomain(body) {
    await this.#requestUnscoped("POST", "domains", { body });
  }

  /** @param {string} domain @param {Api.DomainPatch} body */
  async editDomain(domain, body) {
    await this.#requestUnscoped("PATCH", `domains/${encodeURIComponent(domain)}`, { body });
  }

  /** @returns {Promise<Api.Block[]>} */
  listBlocks() {
    return this.#listAll("blocks");
  }

  /** @param {Api.NewBlock} body */
  async createBlock(body) {
    await this.#requestUnscoped("POST", "blocks", { body });
  }

  /** @param {string} [cursor] @returns {Promise<Api.ReportPage>} */
  listReports(cursor) {
    return this.#requestUnscoped("GET", "reports", { query: { cursor } });
  }

  /** @param {string} id @param {Api.BlockKind} kind */
  async blockReported(id, kind) {
    await this.#requestUnscoped("POST", `reports/${encodeURIComponent(id)}/block`, { body: { block: kind } });
  }

  /** @param {"keys" | "domains" | "blocks" | "reports"} collection @param {string} id */
  async deleteResource(collection, id) {
    await this.#requestUnscoped("DELETE", `${collection}/${encodeURIComponent(id)}`);
  }

  /** @param {string} shortUrl @returns {Promise<Api.Inspection>} */
  inspectLink(shortUrl) {
    return this.#requestUnscoped("GET", "inspect", { query: { link: shortUrl } });
  }
}
